"""Takes the tests that stand inside a source file apart from its code. No I/O.

Rust, Zig and vitest mark such tests, and end them with a brace. Those at the top level of a file can be moved onto
another version of its code. Doctests can only be compared.
"""

import collections
import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import NamedTuple

_ATTRIBUTE = r"#\[[^\]]*\]\s*"
_MARKS = {
    r"\.rs": rf"(?:{_ATTRIBUTE})*?#\[(?:cfg\((?:all\()?test\b|(?:\w+::)?(?:rs)?test\b)",
    r"\.zig": r"(?m)^[ \t]*test\b",
    r"\.[cm]?[jt]sx?": r"if \(import\.meta\.vitest\)",
}
_COMMENT_OR_TEXT = re.compile(r"""//.*|/\*(?s:.*?)\*/|\br(#*)"(?s:.*?)"\1|"(?s:[^"\\]|\\.)*"|'(?:[^'\\\n]|\\.)'""")
_PYTHONS = re.compile(r"""(?m)^[ \t]*>>>.*(?:\n(?![ \t]*(?:>>>|"{3}|'{3}|`{3}|$)).*)*""")
_RUSTS = re.compile(r"(?m)^[ \t]*//[/!] ?```.*\n(?:[ \t]*//[/!](?! ?```).*\n)*")


class Parted(NamedTuple):
    code: str
    tests: str
    """Those that can be moved. They are not in `code`."""
    units: collections.Counter[str]
    """Each test and each helper of one, wherever it stands, without its spacing."""


def doctests_in(text: str) -> list[str]:
    return [" ".join(each.split()) for each in _PYTHONS.findall(text.replace("\r\n", "\n"))]


def parted(name: PurePath, text: str, *, runs_doctests: bool) -> Parted:
    if name.suffix == ".py":
        return Parted(text, "", collections.Counter(doctests_in(text) if runs_doctests else []))
    mark = next((mark for suffix, mark in _MARKS.items() if re.fullmatch(suffix, name.suffix)), None)
    units = collections.Counter(map(_squeezed, _RUSTS.findall(text) if name.suffix == ".rs" else []))
    if not mark or not re.search(mark, text):
        return Parted(text, "", units)
    # Braces and marks count only outside comments and strings.
    bare = _COMMENT_OR_TEXT.sub(lambda found: " " * len(found[0]), text)
    code, tests, done, depth = [], [], 0, 0
    position = 0
    while found := re.compile(mark).search(bare, position):
        start, end = found.start(), _end_of_item(bare, found.end())
        depth += bare.count("{", position, start) - bare.count("}", position, start)
        units.update(_units_in(text, bare, start, end))
        if depth == 0:
            code.append(text[done:start])
            tests.append(text[start:end])
            done = end
        position = end
    return Parted("".join([*code, text[done:]]), "\n".join(tests), units)


def joined(code: Parted, tests: Parted) -> str:
    return f"{code.code.rstrip()}\n\n{tests.tests}\n"


def _end_of_item(bare: str, start: int) -> int:
    """Returns the place after the brace that closes it, or after its semicolon if it has no body."""
    depth = 0
    for found in re.compile(r"[{};]").finditer(bare, start):
        depth += {"{": 1, "}": -1, ";": 0}[found[0]]
        if depth <= 0:
            return found.end()
    return len(bare)


def _units_in(text: str, bare: str, start: int, end: int) -> Iterator[str]:
    """A module of tests is its heading and each of its items, so that it can gain one. An import is none."""
    opening = bare.find("{", start, end)
    if opening < 0 or not re.search(r"\bmod\b|import\.meta", bare[start:opening]):
        yield _squeezed(text[start:end])
        return
    yield _squeezed(text[start:opening])
    position = opening + 1
    while bare[position : end - 1].strip():
        item_end = min(_end_of_item(bare, position), end)
        # A comment in front of an item is no part of it.
        item_start = item_end - len(bare[position:item_end].lstrip())
        if re.search(r"\bmod\b[^{;(]*\{", bare[item_start:item_end].partition("{")[0] + "{"):
            yield from _units_in(text, bare, item_start, item_end)
        elif not re.match(r"use\b|\W*$", bare[item_start:item_end]):
            yield _squeezed(text[item_start:item_end])
        position = item_end


def _squeezed(text: str) -> str:
    return "".join(text.split())
