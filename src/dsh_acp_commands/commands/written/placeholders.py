"""Fills a command file's placeholders in, as the agent that it was written for would. No I/O.

`$1` is also shell, awk and SQL. So inside code it counts only in a file that declares arguments, and a placeholder
that has no argument stays as it was written. opencode's files cannot declare any, so there it counts in inline code.
"""

import bisect
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from dsh_acp_commands.commands.written.documents import Document

Dialect = Literal["claude", "opencode", "codex"]

CODE = re.compile(r"^[ \t>]*(```+|~~~+).*?(?:^[ \t>]*\1|\Z)|(`+)[^\n]*?\2", re.DOTALL | re.MULTILINE)
# No escapes, as in paths.py.
_WORD = re.compile(r"""(?:([A-Z][A-Z0-9_]*)=)?(?:"([^"]*)"|'([^']*)'(?!\S)|“([^”]*)”|(\S+))""")
# One digit alone, so that an amount such as $100, $1.50 or $5M stays.
_PLACEHOLDER = re.compile(
    r"(?<!\\)\$(?:(?P<dollar>\$)|ARGUMENTS\[(?P<index>\d{1,2})\]|(?P<digit>\d)(?![A-Za-z0-9万亿]|[.,]\d)"
    r"|(?P<name>[A-Za-z_][A-Za-z0-9_]*))"
)


class _Word(NamedTuple):
    text: str
    key: str | None
    value: str


def filled(document: Document, argument: str, dialect: Dialect) -> str:
    """What is filled in is not read again, and words that have no placeholder are appended."""
    body, words = document.body, [_word(each) for each in _WORD.finditer(argument)]
    declares = "arguments" in document.fields or "argument-hint" in document.fields
    code = [each for each in CODE.finditer(body) if each[1] or dialect != "opencode"]
    in_code = [] if declares else [range(*each.span()) for each in code]
    found = [each for each in _PLACEHOLDER.finditer(body) if not (each["digit"] and _lies_in(each.start(), in_code))]
    digits = [int(each["digit"]) for each in found if each["digit"]]
    first = 0 if 0 in digits and dialect == "claude" else 1
    names = re.findall(r"[A-Za-z_][A-Za-z0-9_]*", document.fields.get("arguments", "").partition(" #")[0])
    keys = {word.key: index for index, word in enumerate(words) if dialect == "codex"}
    pieces, used, read_to = [], set[int](), 0
    for each in found:
        name = each["name"]
        start = (
            keys.get(name) if name else int(each["index"] or -1) if not each["digit"] else int(each["digit"]) - first
        )
        start = names.index(name) if name in names else start
        if each["dollar"]:
            value = "$" if dialect == "codex" else None
        elif name == "ARGUMENTS":
            value, used = argument or None, set(range(len(words)))
        elif start is None or not 0 <= start < len(words):
            value = None
        else:
            takes_the_rest = dialect == "opencode" and each["digit"] and int(each["digit"]) == max(digits)
            taken = range(start, len(words) if takes_the_rest else start + 1)
            value = words[start].value if name and name in keys else " ".join(words[index].text for index in taken)
            used.update(taken)
        if value is not None:
            pieces += [body[read_to : each.start()], value]
            read_to = each.end()
    left = " ".join(word.text for index, word in enumerate(words) if index not in used) if used else argument
    return "".join([*pieces, body[read_to:], f"\n\n{left}" if left else ""])


def _word(found: re.Match[str]) -> _Word:
    key, *forms = found.groups()
    value = next(each for each in forms if each is not None)
    return _Word(f"{key}={value}" if key else value, key, value)


def _lies_in(place: int, spans: Sequence[range]) -> bool:
    after = bisect.bisect_right(spans, place, key=lambda span: span.start)
    return after > 0 and place in spans[after - 1]
