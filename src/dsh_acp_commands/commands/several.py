"""Splits a message that holds several commands, one to a line. No I/O.

All but the last are settings. Only what the user typed at the start of the message counts, so no attachment and no text
of the editor's can add a command.
"""

import dataclasses
import re
import unicodedata
from collections.abc import Container, Mapping

from dsh_acp_commands.commands.context import MenuEntry
from dsh_acp_commands.commands.recognise import invocation_in
from dsh_acp_commands.dsh.values import TextPart
from dsh_acp_commands.view.markdown import code, headline
from dsh_acp_commands.view.prompt import Prompt

GOAL_COMMANDS = ("goal", "away")
RELIED_ON = ("budget", "check", "linter", "access", "permission", "model", "effort", "plan", *GOAL_COMMANDS)
"""If one of these is mistyped, a night's work goes on without it."""
_LEAST_LIKENESS = 0.75

Menu = Mapping[str, MenuEntry]


class Misordered(Exception):
    """The message is in Markdown, and says how to write it."""


def split(prompt: Prompt, menu: Menu) -> list[Prompt]:
    """Returns a prompt for each command. The last has the attachments, and all the remaining text."""
    lines = re.findall(r"[^\n]*\n|[^\n]+", prompt.typed)
    texts: list[str] = []
    while lines and _is_setting(_name_in("".join(lines), menu), menu):
        length = _lines_of_the_setting(lines, menu)
        if length == len(lines):
            break
        texts.append("".join(lines[:length]))
        lines = lines[length:]
    if _name_in("".join(lines), menu) in GOAL_COMMANDS:
        _refuse_a_late_setting(lines, menu)
    settings = [Prompt([TextPart(text=text)], line=text, typed=text) for text in texts]
    return [*settings, _without_its_start(prompt, sum(map(len, texts)))]


def command_meant(line: str, menu: Container[str]) -> str | None:
    """For a line that is no command, but looks like one of those that unattended work relies on."""
    typed = re.match(r"\s*[/、]([a-z]+)(?![a-z/.])", unicodedata.normalize("NFKC", line[:100]).lower())
    if not typed or invocation_in(line, menu):
        return None
    import difflib  # Not for start-up to import.

    return next(iter(difflib.get_close_matches(typed[1], RELIED_ON, 1, _LEAST_LIKENESS)), None)


def _lines_of_the_setting(lines: list[str], menu: Menu) -> int:
    for index in range(_first_with_text(lines) + 1, len(lines)):
        if _name_in(lines[index], menu):
            return index
        if meant := command_meant(lines[index], menu):
            typed = code(headline(lines[index].split()[0], 40))
            raise Misordered(f"{typed} is no command. Did you mean `/{meant}`, and then a space? Nothing was changed.")
    return len(lines)


def _refuse_a_late_setting(lines: list[str], menu: Menu) -> None:
    first = _first_with_text(lines)
    for line in lines[first + 1 :]:
        if _is_setting(name := _name_in(line, menu), menu):
            raise Misordered(
                f"`/{name}` would become a part of the objective. Put it on a line before "
                f"`/{_name_in(lines[first], menu)}`, and send the message again. Nothing was changed."
            )


def _first_with_text(lines: list[str]) -> int:
    return next(index for index, line in enumerate(lines) if line.strip(" \t\r\n\u200b\ufeff\u3000"))


def _name_in(text: str, menu: Menu) -> str | None:
    invocation = invocation_in(text, menu)
    return invocation.name if invocation else None


def _is_setting(name: str | None, menu: Menu) -> bool:
    command = menu[name].command if name else None
    return bool(command and command.is_setting)


def _without_its_start(prompt: Prompt, length: int) -> Prompt:
    if not length:
        return prompt
    first = next(part for part in prompt.parts if isinstance(part, TextPart))
    parts = [TextPart(text=first.text[length:]) if part is first else part for part in prompt.parts]
    return dataclasses.replace(prompt, parts=parts, line=prompt.line[length:], typed=prompt.typed[length:])
