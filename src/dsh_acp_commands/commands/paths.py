"""A path as people type it after a command."""

import os
import re
from pathlib import Path

# No escapes: a backslash is part of a Windows path.
_PATH_THEN_REST = re.compile(r"""@?(?:"([^"]+)"|'([^']+)'|“([^”]+)”|`([^`]+)`|(\S+))\s*(.*)""", re.DOTALL)
_COMMA_AFTER_A_FILE = re.compile(r"(\.[A-Za-z]+)[，、]")


def split_path(argument: str) -> tuple[str, str]:
    """The argument's first word, or what it starts with in quotes, and the rest."""
    found = _PATH_THEN_REST.fullmatch(argument)
    return (next(filter(None, found.groups()[:-1])), found[6]) if found else ("", "")


def whole_path(argument: str) -> str:
    """For a command that takes nothing else, so that a path with spaces needs no quotes."""
    first, rest = split_path(argument)
    return argument if rest else first


def resolve(path: str, cwd: str) -> Path:
    home_relative = path == "~" or path.startswith(("~/", "~\\"))
    return Path.home() / path[2:] if home_relative else Path(cwd) / path


def all_paths(argument: str) -> list[str]:
    """People list files with commas. A Chinese one has no space after it, and is also common inside a name."""
    found = []
    while argument:
        first, rest = split_path(argument)
        is_quoted = not argument.removeprefix("@").startswith(first)
        found += [first] if is_quoted else _COMMA_AFTER_A_FILE.sub(r"\1 ", first).rstrip(",，。").split()
        argument = rest
    return found


def as_recorded(path: str, cwd: str) -> Path:
    """The snapshots have real paths, but a link to a file has its own name there."""
    typed = Path(os.path.normpath(resolve(path, cwd)))
    return typed.resolve() if typed.is_dir() else typed.parent.resolve() / typed.name
