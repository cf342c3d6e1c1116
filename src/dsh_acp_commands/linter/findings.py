"""Splits a linter's output into findings, and tells which are new. No I/O.

It knows no linter's format, only their common shapes: a line that names a file, with any indented lines below it; a
message whose file follows after an arrow; and a file's name with a position at the start of each line below it.
"""

import collections
import re
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

_CONTINUES = re.compile(r"\s|\d+\s*[|│+-]|[|│^]|(help|note|info):")
_UNDER_ITS_FILE = re.compile(r"\s+\d+:\d+\s")
_POSITION = re.compile(r"(?:(?<=[:(])|^\s*|(?<=line ))(\d+)(?:[:,] ?\d+)?\b")


class Finding(NamedTuple):
    file: str
    message: str
    """Without its position, which any edit above it moves."""
    line: int
    text: str


def findings_in(output: str, names: Collection[str]) -> list[Finding]:
    """Leaves out whatever is about none of these files, such as the count at the end."""
    blocks: list[list[str]] = []
    heading = ""
    for line in filter(str.strip, output.splitlines()):
        if _UNDER_ITS_FILE.match(line) and _file_in(heading, names):
            blocks.append([f"{heading.strip()}:{line.strip()}"])
        elif blocks and _CONTINUES.match(line):
            blocks[-1].append(line)
        else:
            heading = line
            blocks.append([line])
    return [finding for block in blocks if (finding := _finding(block, names))]


def new_among(
    now: Sequence[Finding],
    before: Sequence[Finding],
    source_now: Callable[[Finding], str],
    source_before: Callable[[Finding], str],
) -> list[Finding]:
    """Where the same message comes more often than before, those on a line that has stayed as it was are the old."""
    spare = collections.Counter(each[:2] for each in now) - collections.Counter(each[:2] for each in before)
    old_lines = {(*each[:2], source_before(each)) for each in before}
    new = []
    for each in sorted(now, key=lambda each: (*each[:2], source_now(each)) in old_lines):
        if spare[each[:2]] > 0:
            spare[each[:2]] -= 1
            new.append(each)
    return new


def _finding(block: list[str], names: Collection[str]) -> Finding | None:
    where = next((line for line in block[:2] if _file_in(line, names)), "")
    file = _file_in(where, names)
    if not file or (
        where.replace("\\", "/").strip().endswith(file) and len(block) == 1 and " " not in where.replace(file, "")
    ):
        return None  # A file's name alone is a heading.
    position = _POSITION.search(where.replace("\\", "/").partition(file)[2])
    message = " ".join(_POSITION.sub("", block[0]).split())
    return Finding(file, message, int(position[1]) if position else 0, "\n".join(block))


def _file_in(line: str, names: Collection[str]) -> str | None:
    line = line.replace("\\", "/")
    found = (name for name in names if name in line and re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w])", line))
    return max(found, key=len, default=None)
