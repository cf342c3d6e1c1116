"""A path as people type it after a command."""

import re
from pathlib import Path

# No escapes: a backslash is part of a Windows path.
_PATH_THEN_REST = re.compile(r"""@?(?:"([^"]+)"|'([^']+)'|“([^”]+)”|(\S+))\s*(.*)""", re.DOTALL)


def split_path(argument: str) -> tuple[str, str]:
    """The argument's first word, or what it starts with in quotes, and the rest."""
    found = _PATH_THEN_REST.fullmatch(argument)
    return (found[1] or found[2] or found[3] or found[4], found[5]) if found else ("", "")


def whole_path(argument: str) -> str:
    """For a command that takes nothing else, so that a path with spaces needs no quotes."""
    first, rest = split_path(argument)
    return argument if rest else first


def resolve(path: str, cwd: str) -> Path:
    home_relative = path == "~" or path.startswith(("~/", "~\\"))
    return Path.home() / path[2:] if home_relative else Path(cwd) / path
