"""Sets values of one provider in the text of a patch file. dsh's own way of doing that drops comments."""

import io
import re
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import YAMLError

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
    except (YAMLError, LookupError, TypeError, AttributeError) as error:
        raise NotEditable(" ".join(str(error).split())) from None
    if not all(comment in after for comment in _COMMENT.findall(before)):
        raise NotEditable("a comment would be lost")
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

    def is_old_comment(line: str) -> bool:
        return line.lstrip().startswith("#") and line in lines_before

    return "\n".join(line if is_old_comment(line) else line.removeprefix("  ") for line in text.split("\n"))
