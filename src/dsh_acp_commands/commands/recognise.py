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
    found = _COMMAND.fullmatch(prompt.line)
    name = unicodedata.normalize("NFKC", found[1]).lower() if found else ""
    if found is None or name not in names:
        return None
    return Invocation(name, found[2].replace("\r\n", "\n").strip())


def respell(prompt: Prompt, name: str) -> None:
    """dsh finds a skill in a message only by its exact name."""
    first = next(part for part in prompt.parts if isinstance(part, TextPart) and part.text.strip())
    if found := _COMMAND.fullmatch(first.text):
        first.text = f"/{name}{found[2]}"
