"""Sets values of one provider in the text of a patch file. dsh's own way of doing that drops comments."""

import io
import re
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, ScalarNode
from ruamel.yaml.tokens import ScalarToken

ROW = "llm-pi-ai"

Changes = list[tuple[list[str | int | None], Any]]
"""Places within the provider's entry, with their values. A last key of None appends to a list."""

_BOM = "\ufeff"
_NO_ROWS = re.compile(r"^\[\s*\]", re.MULTILINE)
_COMMENT = re.compile(r"(?:^|\s)(#.*\S)", re.MULTILINE)


class NotEditable(Exception):
    """The message says why."""


def with_provider(saved: bytes, name: str, changes: Changes, first_config: dict[str, Any]) -> bytes:
    """`first_config` is the row's config if the file has none: a patch replaces all of a row's config."""
    try:
        text = saved.decode()
    except UnicodeDecodeError:
        raise NotEditable("it is not saved as UTF-8") from None
    before = text.removeprefix(_BOM).replace("\r\n", "\n")
    try:
        after = _edited(before, name, changes, first_config)
        old, new = (_values_in(YAML().compose(each), ()) for each in (before, after))
    except (YAMLError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise NotEditable(" ".join(str(error).split())) from None
    if not all(comment in after for comment in _COMMENT.findall(before)):
        raise NotEditable("a comment would be lost")
    changed = [("config", "providers", name, *way) for way, _ in changes if way[-1] is not None]
    for place, value in old.items():
        if new.get(place) != value and not any(place[1 : len(each) + 1] == each for each in changed):
            raise NotEditable(f"the value of {place[-1]} would change")
    after = after.replace("\n", "\r\n") if "\r\n" in text else after
    return ((_BOM if text.startswith(_BOM) else "") + after).encode()


def _edited(text: str, name: str, changes: Changes, first_config: dict[str, Any]) -> str:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 2**30
    yaml.indent(mapping=2, sequence=4, offset=2)
    rows, kept = yaml.load(text), ""
    if not rows:
        # The parser keeps a comment only beside a node.
        rows, kept = CommentedSeq(), _NO_ROWS.sub("", text).strip()
    own = [row for row in rows if isinstance(row, dict) and row.get("id") == ROW and "config" in row]
    if not own:
        rows.append(CommentedMap(id=ROW, config=first_config))
    provider: Any = own[-1] if own else rows[-1]
    for key in ("config", "providers", name):
        if provider.get(key) is None:
            provider[key] = CommentedMap()
        provider = provider[key]
    for (*way, last), value in changes:
        place = provider
        for step in way:
            place = place[step]
        if last is None:
            place.append(value)
        else:
            place[last] = value
    written = io.StringIO()
    yaml.dump(rows, written)
    return "\n".join(filter(None, [kept, _outdented(written.getvalue(), set(text.split("\n")))]))


def _outdented(text: str, lines_before: set[str]) -> str:
    """The indentation that nested lists need also moves the rows off the margin. Comments keep their column."""

    scalars = (token for token in YAML(typ="safe", pure=True).scan(text) if isinstance(token, ScalarToken))
    spans = (range(each.start_mark.line + 1, each.end_mark.line + bool(each.end_mark.column)) for each in scalars)
    inside_a_value = {number for span in spans for number in span}

    def is_old_comment(number: int, line: str) -> bool:
        return line.lstrip().startswith("#") and line in lines_before and number not in inside_a_value

    lines = enumerate(text.split("\n"))
    return "\n".join(line if is_old_comment(number, line) else line.removeprefix("  ") for number, line in lines)


def _values_in(node: Any, place: tuple[object, ...]) -> dict[tuple[object, ...], tuple[str, str]]:
    """Each value that is not null, by its place."""
    if isinstance(node, ScalarNode):
        return {} if str(node.tag).endswith(":null") else {place: (str(node.tag), node.value.replace("\a", ""))}
    parts = (
        [(key.value, each) for key, each in node.value]
        if isinstance(node, MappingNode)
        else enumerate(node.value if node else [])
    )
    return {inner: value for key, each in parts for inner, value in _values_in(each, (*place, key)).items()}
