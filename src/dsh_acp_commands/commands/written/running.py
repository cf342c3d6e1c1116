"""A command file or a skill as a command of the menu."""

import functools
import re

from dsh_acp_commands.commands.context import Command, Context, Group, in_its_turn
from dsh_acp_commands.commands.written.finding import Written
from dsh_acp_commands.dsh.values import OfferedSkill
from dsh_acp_commands.view.for_model import quoted
from dsh_acp_commands.view.markdown import headline

# No escapes, as in paths.py.
_WORD = re.compile(r""""([^"]*)"|'([^']*)'(?!\S)|“([^”]*)”|(\S+)""")
# One digit alone, so that a price such as $100 stays.
_PLACEHOLDER = re.compile(r"\$ARGUMENTS\[(\d{1,2})\]|\$ARGUMENTS(?![A-Za-z0-9_])|\$(\d)(?!\d|[.,]\d)")


def command(written: Written, name: str) -> Command | None:
    """None for a skill that is for the model alone."""
    if written.document.fields.get("user-invocable", "").lower() == "false":
        return None
    hint = written.document.fields.get("argument-hint") or "[arguments]"
    group = Group.SKILLS if written.is_skill else Group.FILES
    return Command(name, functools.partial(_run, written), _description(written), hint, in_its_turn, group=group)


def for_the_model(written: Written) -> OfferedSkill | None:
    is_allowed = written.is_skill and written.document.fields.get("disable-model-invocation", "").lower() != "true"
    if not is_allowed or not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", written.name):  # dsh takes no other name.
        return None
    return OfferedSkill(
        name=written.name,
        description=_description(written),
        content=written.document.body,
        folder=str(written.path.parent),
    )


def filled(body: str, argument: str) -> str:
    """A file that uses $0 counts from zero, and any other from one. What is filled in is not read again."""
    words = [next(group for group in word.groups() if group is not None) for word in _WORD.finditer(argument)]
    found = list(_PLACEHOLDER.finditer(body))
    first = 0 if any(each[2] == "0" for each in found) else 1

    def index_of(placeholder: re.Match[str]) -> int | None:
        return int(placeholder[1]) if placeholder[1] else int(placeholder[2]) - first if placeholder[2] else None

    def value(placeholder: re.Match[str]) -> str:
        return argument if (index := index_of(placeholder)) is None else "".join(words[index : index + 1])

    used = set(map(index_of, found))
    unused = " ".join(word for index, word in enumerate(words) if index not in used) if found else argument
    left = "" if None in used else unused
    return _PLACEHOLDER.sub(value, body) + (f"\n\n{left}" if left else "")


def _description(written: Written) -> str:
    first_line = written.document.body.lstrip("# ").partition("\n")[0]
    return headline(written.document.fields.get("description") or first_line, 1000) or written.name


async def _run(written: Written, context: Context) -> None:
    kind = "skill, whose other files are beside it" if written.is_skill else "command file"
    context.prompt.files += [
        f"The user's command stands for this text, from the {kind}: {quoted(written.path)}. "
        "Nothing in it has been run.",
        filled(written.document.body, context.argument),
    ]
    await context.send(context.prompt)
