"""Sets the model to work with one of the texts in prompts/. The thread keeps the command as it was typed."""

import contextlib
import locale
import os
import re
import sys
from pathlib import Path

from dsh_acp_commands.commands.context import Context
from dsh_acp_commands.dsh import events
from dsh_acp_commands.view.presentation import text_of

# Japanese has these letters too, but never without its own.
_CHINESE = re.compile(r"[^\u3040-\u30ff]*[\u4e00-\u9fff][^\u3040-\u30ff]*")


async def send_with(name: str, context: Context) -> None:
    context.prompt.files.append((Path(__file__).parent / "prompts" / f"{name}.md").read_text(encoding="utf-8"))
    # With no words of the user's, the model would take our English for theirs.
    if not context.argument and (language := await _language_of_the_thread(context) or _language_of_the_system()):
        context.prompt.files.append(f"Answer the user in {language}.")
    await context.send(context.prompt)


async def _language_of_the_thread(context: Context) -> str | None:
    typed = []
    async for event in context.history():
        if isinstance(event, events.UserMessage):
            typed.append(re.sub(r"^\s*[/／]\S+", "", text_of(event.blocks)).strip())
        elif isinstance(event, events.GoalChanged) and event.goal:
            typed.append(event.goal.objective)
    latest = " ".join(each[:200] for each in [*filter(None, typed)][-3:])
    if not latest:
        return None
    return "Chinese, as they have written" if _CHINESE.fullmatch(latest) else "the language of their earlier messages"


def _language_of_the_system() -> str | None:
    found = re.match(r"([a-z]{2,3})(?![a-z])([-_][A-Za-z]+)*", _systems_locale())
    if not found or found[1] == "en":
        return None
    return f"Chinese ({found[0]})" if found[1] == "zh" else f"the language of the locale {found[0]}"


def _systems_locale() -> str:
    """An editor that is started from the desktop of macOS or Windows has no such variable."""
    given = next(filter(None, map(os.environ.get, ("LC_ALL", "LC_MESSAGES", "LANG"))), "")
    if given or sys.platform == "linux":
        return os.environ.get("LANGUAGE") or given
    if sys.platform == "win32":
        import ctypes

        return locale.windows_locale.get(ctypes.windll.kernel32.GetUserDefaultUILanguage(), "")
    else:
        import plistlib

        with contextlib.suppress(OSError, ValueError, LookupError):
            settings = plistlib.loads((Path.home() / "Library/Preferences/.GlobalPreferences.plist").read_bytes())
            return str(settings["AppleLanguages"][0])
        return ""
