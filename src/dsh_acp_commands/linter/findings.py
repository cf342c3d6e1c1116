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
_POSITION = re.compile(r"(?:(?<=[:(])|^\s*|(?<=line )|(?<=[eE]=)|(?<=col=)|(?<=Column=))(\d+)(?:[:,] ?\d+)?\b")
_FILE_WITH_A_POSITION = re.compile(r"(?m)(?:^|--> |vet: )([^\s:(][^:(\n]*\.\w+)[:(]\d+[:,]")


class Finding(NamedTuple):
    file: str
    message: str
    """Without its position, which any edit above it moves."""
    line: int
    text: str


def findings_in(output: str, names: Collection[str] | None) -> list[Finding]:
    """Leaves out whatever is about none of these files, such as the count at the end. None stands for any file."""
    if names is None:
        names = {name.removeprefix("./") for name in _FILE_WITH_A_POSITION.findall(output.replace("\\", "/"))}
    file_in = _finder_of(names)
    blocks: list[list[str]] = []
    heading = ""
    for line in filter(str.strip, output.splitlines()):
        if _UNDER_ITS_FILE.match(line) and file_in(heading):
            blocks.append([f"{heading.strip()}:{line.strip()}"])
        elif _is_indented_like_its_heading(line, heading, file_in):
            blocks.append([line.strip()])
        elif blocks and _CONTINUES.match(line):
            blocks[-1].append(line)
        else:
            heading = line
            blocks.append([line])
    return [finding for block in blocks if (finding := _finding(block, file_in))]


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


def _is_indented_like_its_heading(line: str, heading: str, file_in: Callable[[str], str | None]) -> bool:
    """pyright names the file on a line of its own, and again at the start of each finding below it."""
    return line[0].isspace() and line.lstrip().startswith(f"{heading.strip()}:") and bool(file_in(heading))


def _finding(block: list[str], file_in: Callable[[str], str | None]) -> Finding | None:
    where = next((line for line in block[:2] if file_in(line)), "").replace("\\", "/")
    file = file_in(where)
    if not file:
        return None
    after_its_name = where.partition(file)[2]
    if len(block) == 1 and not after_its_name.strip():
        return None  # A file's name alone is a heading.
    position = _POSITION.search(after_its_name)
    message = " ".join(_POSITION.sub("", block[0]).split())
    return Finding(file, message, int(position[1]) if position else 0, "\n".join(block))


def _finder_of(names: Collection[str]) -> Callable[[str], str | None]:
    """Returns a function that gives the longest of these names in a line."""
    longest_first = sorted(names, key=len, reverse=True)
    pattern = re.compile(rf"(?<![\w.-])(?:{'|'.join(map(re.escape, longest_first)) or '(?!)'})(?!\w)")

    def file_in(line: str) -> str | None:
        found = pattern.search(line.replace("\\", "/"))
        return found[0] if found else None

    return file_in
