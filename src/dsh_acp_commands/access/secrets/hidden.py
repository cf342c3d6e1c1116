"""Reads the lines of the files that the user has hidden, as far as a limit. Blocking."""

import contextlib
import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from dsh_acp_commands.access.secrets import values

MOST_VALUES = 10_000
MOST_BYTES = 1024 * 1024
MOST_FILES = 1000


class Hidden(NamedTuple):
    by_file: dict[Path, set[values.Value]]
    cut: list[Path]
    """Not all the lines of these are withheld from a command's output."""


def files_in(paths: Iterable[Path]) -> list[Path]:
    found: list[Path] = []
    for path in paths:
        inside = filter(Path.is_file, path.rglob("*")) if path.is_dir() else [path]
        found += itertools.islice(inside, MOST_FILES + 1)
    return found


def read(files: list[Path]) -> Hidden:
    """The smallest come first, so that one large file does not use up the room of all others."""
    sizes = {}
    for path in files:
        with contextlib.suppress(OSError):
            sizes[path] = path.stat().st_size if path.is_file() else 0
    hidden = Hidden({}, [])
    values_left, bytes_left = MOST_VALUES, MOST_BYTES
    for number, path in enumerate(sorted(filter(sizes.get, sizes), key=sizes.__getitem__)):
        text = ""
        with contextlib.suppress(OSError), path.open("rb") as file:
            text = values.decoded(file.read(bytes_left if number < MOST_FILES else 0))
        found = list(dict.fromkeys(values.in_lines(text)))
        if sizes[path] > bytes_left or len(found) > values_left or number >= MOST_FILES:
            hidden.cut.append(path)
        hidden.by_file[path] = set(found[:values_left])
        values_left -= len(hidden.by_file[path])
        bytes_left = max(0, bytes_left - sizes[path])
    return hidden
