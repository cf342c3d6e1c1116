"""Tells a command from a message, however a keyboard or an editor spelled it."""

import re
import unicodedata
from collections.abc import Container
from dataclasses import dataclass

from dsh_acp_commands.core.prompt import Prompt

# A zero-width space or a byte-order mark comes along with pasted text.
_COMMAND = re.compile(r"[\s\u200b\ufeff]*[/／](\S+)(.*)", re.DOTALL)


@dataclass(frozen=True)
class Invocation:
    name: str
    argument: str

    @property
    def line(self) -> str:
        return f"/{self.name} {self.argument}".rstrip()


def recognise(prompt: Prompt, names: Container[str]) -> Invocation | None:
    """A prompt's line holds typed text and the names of attachments, never their contents."""
    found = _COMMAND.fullmatch(prompt.line)
    name = unicodedata.normalize("NFKC", found[1]).lower() if found else ""
    if found is None or name not in names:
        return None
    argument = found[2].replace("\r\n", "\n").strip()
    # dsh would take "/plan OFF" for a message to plan.
    return Invocation(name, "off" if (name, argument.lower()) == ("plan", "off") else argument)


def respell(prompt: Prompt, invocation: Invocation) -> None:
    """dsh finds a skill in a message only by its exact name."""
    first = next(part for part in prompt.parts if part["type"] == "text" and part["text"].strip())
    if found := _COMMAND.fullmatch(first["text"]):
        first["text"] = f"/{invocation.name}{found[2]}"
