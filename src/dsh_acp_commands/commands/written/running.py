"""A command file or a skill as a command of the menu."""

import functools
import re

from dsh_acp_commands.commands.context import Command, Context, Group, in_its_turn
from dsh_acp_commands.commands.written.documents import Document
from dsh_acp_commands.commands.written.finding import Written
from dsh_acp_commands.commands.written.placeholders import filled
from dsh_acp_commands.dsh.place_values import OfferedSkill
from dsh_acp_commands.view.for_model import quoted
from dsh_acp_commands.view.markdown import headline


def command(written: Written, name: str) -> Command | None:
    """None for a skill that is for the model alone."""
    if written.document.flag("user-invocable") is False:
        return None
    hint = written.document.fields.get("argument-hint") or "[arguments]"
    group = Group.SKILLS if written.is_skill else Group.FILES
    return Command(name, functools.partial(_run, written), _description(written), hint, in_its_turn, group=group)


def for_the_model(written: Written) -> OfferedSkill | None:
    is_allowed = written.is_skill and not written.document.flag("disable-model-invocation")
    if not is_allowed or not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", written.name):  # dsh takes no other name.
        return None
    return OfferedSkill(
        name=written.name,
        description=_description(written),
        content=_with_its_folder(written).body,
        folder=str(written.path.parent),
    )


def _with_its_folder(written: Written) -> Document:
    return written.document._replace(
        body=written.document.body.replace("${CLAUDE_SKILL_DIR}", str(written.path.parent))
    )


def _description(written: Written) -> str:
    first_line = written.document.body.lstrip("# ").partition("\n")[0]
    return headline(written.document.fields.get("description") or first_line, 1000) or written.name


async def _run(written: Written, context: Context) -> None:
    kind = "skill, whose other files are beside it" if written.is_skill else "command file"
    context.prompt.files += [
        f"The user's command stands for this text, from the {kind}: {quoted(written.path)}. "
        "Nothing in it has been run.",
        filled(_with_its_folder(written), context.argument, written.dialect),
    ]
    await context.send(context.prompt)
