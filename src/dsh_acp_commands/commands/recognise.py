"""Tells a command from a message, however a keyboard or an editor spelled it."""

import re
import unicodedata
from collections.abc import Container
from typing import NamedTuple

from dsh_acp_commands.dsh.values import TextPart
from dsh_acp_commands.view.prompt import Prompt

# A zero-width space or a byte-order mark comes along with pasted text.
_COMMAND = re.compile(r"[\s\u200b\ufeff]*[/／](\S+)(.*)", re.DOTALL)


class Invocation(NamedTuple):
    name: str
    argument: str


def recognise(prompt: Prompt, names: Container[str]) -> Invocation | None:
    """A prompt's line holds typed text and the names of attachments, never their contents."""
    return invocation_in(prompt.line, names)


def invocation_in(line: str, names: Container[str]) -> Invocation | None:
    found = _COMMAND.fullmatch(line)
    name = unicodedata.normalize("NFKC", found[1]).lower() if found else ""
    if found is None or name not in names:
        return None
    return Invocation(name, found[2].replace("\r\n", "\n").strip())


class NearMiss(NamedTuple):
    hint: str
    is_held: bool


def near_miss(prompt: Prompt, names: Container[str]) -> NearMiss | None:
    """For a line that a Chinese keyboard made of a command. It types 、 for the slash, and needs no spaces."""
    found = re.match(r"\s*([/／、])([A-Za-z][A-Za-z0-9:_-]*)(.?)", prompt.line, re.DOTALL)
    if not found or (name := found[2].lower()) not in names or (found[3].isascii() and found[3].strip()):
        return None
    advice = "start the line with `/`, not `、`" if found[1] == "、" else "put a space after its name"
    is_held = name == "plan"
    what = (
        "This was not sent, because the model could then edit files"
        if is_held
        else "This went to the model as a message"
    )
    return NearMiss(f"{what}. To run `/{name}`, {advice}.", is_held)


def respell(prompt: Prompt, name: str) -> None:
    """dsh finds a skill in a message only by its exact name."""
    first = next(part for part in prompt.parts if isinstance(part, TextPart) and part.text.strip())
    if found := _COMMAND.fullmatch(first.text):
        first.text = f"/{name}{found[2]}"
