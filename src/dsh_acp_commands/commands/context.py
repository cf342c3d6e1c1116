"""What our own commands are given, and what they give back."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from dsh_acp_commands.core.prompt import Prompt
from dsh_acp_commands.dsh.records import Command, McpStatus
from dsh_acp_commands.dsh.thread import Thread

# No escapes: a backslash is part of a Windows path.
_PATH_THEN_REST = re.compile(r"""@?(?:"([^"]+)"|'([^']+)'|“([^”]+)”|(\S+))\s*(.*)""", re.DOTALL)


@dataclass(frozen=True)
class Context:
    thread: Thread
    argument: str
    prompt: Prompt
    menu: list[Command]
    servers: list[McpStatus]

    def split_path(self) -> tuple[str, str]:
        """The argument's first word, or what it starts with in quotes, and the rest."""
        found = _PATH_THEN_REST.fullmatch(self.argument)
        return (found[1] or found[2] or found[3] or found[4], found[5]) if found else ("", "")

    def resolve(self, path: str) -> Path:
        home_relative = path.startswith(("~/", "~\\"))
        return Path.home() / path[2:] if home_relative else Path(self.thread.state.cwd) / path


@dataclass(frozen=True)
class OwnCommand:
    entry: Command
    run: Callable[[Context], Awaitable[str | Prompt]]
    """Returns a reply in Markdown, or a prompt for the model."""
    makes_prompt: bool = False
