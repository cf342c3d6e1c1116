"""What the `deny` and `ask` rules, and the defaults, have against a command line. No I/O."""

import shlex
from collections.abc import Sequence
from typing import NamedTuple

from dsh_acp_commands.access import dangers
from dsh_acp_commands.access.command_line import all_commands, program_of
from dsh_acp_commands.access.rules import Access, Kind
from dsh_acp_commands.view.markdown import code


class Objection(NamedTuple):
    kind: Kind
    why: str
    """In Markdown."""


def objection_to(
    line: str, access: Access, folders: Sequence[str], *, powershell: bool, with_defaults: bool
) -> Objection | None:
    commands = list(all_commands(line, powershell=powershell))
    for kind, verb in (("deny", "denies"), ("ask", "asks about")):
        for rule in access.rules:
            if rule.kind == kind and any(_roughly_starts(command, rule.words, powershell) for command in commands):
                return Objection(rule.kind, f"A rule of this project {verb} {code(shlex.join(rule.words))}.")
    commands = dangers.as_meant(commands, folders) if with_defaults else []
    for danger in dangers.DANGERS:
        if danger.id not in access.removed_defaults and any(map(danger.is_in, commands)):
            return Objection("ask", f"This command {danger.what}, which `/undo` cannot reverse.")
    return None


def _roughly_starts(command: list[str], words: list[str], powershell: bool) -> bool:
    if not words:
        return False
    wanted, found = [*map(program_of, words[:1]), *words[1:]], command[: len(words)]
    return list(map(str.lower, found)) == list(map(str.lower, wanted)) if powershell else found == wanted
