"""Finds the slips that would let `run` work all night without the budget, check or permission that was meant. No I/O.

A shell changes what was typed before we see it, and a line that is no command goes to the model as a message.
"""

import difflib
import itertools
import re
import unicodedata
from collections.abc import Container, Sequence

from dsh_acp_commands.commands.recognise import invocation_in

_SETTINGS = ("budget", "check", "linter", "access", "permission", "model", "effort")
GUARDED = (*_SETTINGS, "goal", "plan")
_NAMES = "|".join(GUARDED)
_LEAST_LIKENESS = 0.75


def damage_by_the_shell(prompts: Sequence[str], *, is_git_bash: bool) -> str | None:
    """Returns the cause and the next step."""
    for prompt, following in itertools.pairwise([*prompts, "/"]):
        if is_git_bash and re.match(rf"[A-Za-z]:/.*?/({_NAMES})( |$)", prompt):
            return f"Git Bash has made a path of a command: {prompt}. Put MSYS_NO_PATHCONV=1 before the whole line."
        if re.match(rf"'/({_NAMES})\b", prompt):
            return f"The shell has kept the quote in {prompt}. In cmd.exe, put each prompt in double quotes."
        if re.match(r"/budget.*( $|  )", prompt):
            return f'"{prompt}" has a gap, as if the shell had taken $2 for a variable. Put it in single quotes.'
        if prompt in ("/goal", "/budget", "/linter") and not following.startswith("/"):
            return f"{prompt} and {following} came as two prompts. Put quotes around a command with all its words."
    return None


def command_meant(prompt: str, menu: Container[str]) -> str | None:
    """For a line that is no command, but looks like one of those that an unattended run relies on."""
    typed = re.match(r"\s*[/、]([a-z]+)(?![a-z/.])", unicodedata.normalize("NFKC", prompt[:100]).lower())
    if not typed or invocation_in(prompt, menu):
        return None
    return next(iter(difflib.get_close_matches(typed[1], GUARDED, 1, _LEAST_LIKENESS)), None)


def is_refused_setting(prompt: str, reply: str) -> bool:
    setting = invocation_in(prompt, _SETTINGS)
    return bool(setting and (reply.startswith(f"`/{setting.name}` failed") or "nothing was changed" in reply.lower()))
