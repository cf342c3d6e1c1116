"""Finds and changes members in JSON with comments, and leaves every other character where it was."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NoReturn

_TOKEN = re.compile(
    r"""(?P<blank>[\s\ufeff]+|//[^\n]*|/\*.*?\*/)
    | (?P<string>"(?:[^"\\\n]|\\.)*+"?)
    | (?P<scalar>true|false|null|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?)
    | [][{}:,]""",
    re.DOTALL | re.VERBOSE,
)
_REST_OF_LINE = re.compile(r"[ \t]*(?://[^\n]*)?\r?\n")


class BadJsonc(Exception):
    def __init__(self, text: str, position: int, problem: str) -> None:
        line = text.count("\n", 0, position) + 1
        super().__init__(f"line {line}: {problem}")


@dataclass
class Node:
    start: int
    end: int
    value: Any
    members: dict[str, "Member"] = field(default_factory=dict)
    """Of an object. Of two with one name the later counts, as it does for editors."""


@dataclass
class Member:
    start: int
    node: Node
    comma_before: int | None
    comma_after: int | None = None


def parse(text: str) -> Node | None:
    """None for a text that holds only blanks and comments."""
    return _Parser(text).document()


def put(text: str, parent: Node, name: str, value: str) -> str:
    """Set a member to JSON text. A new one goes first, so that no existing line needs a comma."""
    if member := parent.members.get(name):
        return text[: member.node.start] + value + text[member.node.end :]
    newline, outer = newline_of(text), _indent_at(text, parent.start)
    first = min((member.start for member in parent.members.values()), default=None)
    on_its_own_line = first is not None and "\n" in text[parent.start : first]
    indent = _indent_at(text, first) if first is not None and on_its_own_line else outer + indent_unit(text)
    lines = f"{json.dumps(name)}: {value}".replace("\n", newline + indent) + ("," if parent.members else "")
    if rest := _REST_OF_LINE.match(text, parent.start + 1):
        return f"{text[: rest.end()]}{indent}{lines}{newline}{text[rest.end() :]}"
    after = indent if parent.members else outer
    return f"{text[: parent.start + 1]}{newline}{indent}{lines}{newline}{after}{text[parent.start + 1 :]}"


def remove(text: str, member: Member) -> str:
    """Takes one comma along, and the member's lines if nothing else is on them. Comments around it stay."""
    start, end = member.start, member.node.end
    if member.comma_after is not None:
        text = text[: member.comma_after] + text[member.comma_after + 1 :]
    line_start = text.rfind("\n", 0, start) + 1
    blank_rest = re.compile(r"[ \t]*\r?\n").match(text, end)
    if blank_rest and not text[line_start:start].strip():
        start, end = line_start, blank_rest.end()
    text = text[:start] + text[end:]
    if member.comma_after is None and member.comma_before is not None:
        text = text[: member.comma_before] + text[member.comma_before + 1 :]
    return text


def newline_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def indent_unit(text: str) -> str:
    found = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    return found[1] if found else "  "


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]


class _Token(NamedTuple):
    kind: str
    start: int
    end: int


class _Parser:
    """Accepts only what editors do: JSON, comments and trailing commas."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens = self._significant_tokens()
        self._next: _Token | None = next(self._tokens, None)

    def document(self) -> Node | None:
        try:
            node = self._value() if self._next else None
        except RecursionError:
            self._fail("less nesting")
        if self._next:
            self._fail("the end of the file")
        return node

    def _significant_tokens(self) -> Iterator[_Token]:
        position = 0
        while position < len(self._text):
            found = _TOKEN.match(self._text, position)
            if found is None:
                raise BadJsonc(self._text, position, f"unexpected character {self._text[position]!r}")
            position = found.end()
            if found.lastgroup != "blank":
                yield _Token(found.lastgroup or found[0], found.start(), position)

    def _take(self, kind: str) -> _Token | None:
        token = self._next
        if token is None or token.kind != kind:
            return None
        self._next = next(self._tokens, None)
        return token

    def _expect(self, kind: str, wanted: str) -> _Token:
        return self._take(kind) or self._fail(wanted)

    def _fail(self, wanted: str) -> NoReturn:
        position = self._next.start if self._next else len(self._text.rstrip())
        raise BadJsonc(self._text, position, f"expected {wanted}")

    def _value(self) -> Node:
        if opening := self._take("{"):
            return self._object(opening.start)
        if opening := self._take("["):
            return self._array(opening.start)
        if scalar := self._take("scalar"):
            return Node(scalar.start, scalar.end, json.loads(self._text[scalar.start : scalar.end]))
        return self._string("a value")

    def _string(self, wanted: str) -> Node:
        token = self._expect("string", wanted)
        try:
            return Node(token.start, token.end, json.loads(self._text[token.start : token.end]))
        except ValueError:
            problem = "a string has no closing quote, or a backslash that is not doubled"
            raise BadJsonc(self._text, token.start, problem) from None

    def _object(self, start: int) -> Node:
        members: dict[str, Member] = {}
        comma = None
        while not (closing := self._take("}")):
            if members and comma is None:
                self._fail("a comma or }")
            name = self._string("a name in double quotes, or }")
            self._expect(":", "a colon")
            member = members[name.value] = Member(name.start, self._value(), comma)
            separator = self._take(",")
            comma = member.comma_after = separator.start if separator else None
        return Node(start, closing.end, {name: member.node.value for name, member in members.items()}, members)

    def _array(self, start: int) -> Node:
        items: list[Any] = []
        comma = None
        while not (closing := self._take("]")):
            if items and comma is None:
                self._fail("a comma or ]")
            items.append(self._value().value)
            comma = self._take(",")
        return Node(start, closing.end, items)
