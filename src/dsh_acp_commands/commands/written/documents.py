"""Reads one Markdown file of the user's, with its front matter."""

import json
import re
import stat
from pathlib import Path
from typing import NamedTuple

MAX_FILE_BYTES = 256 * 1024

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"^([\w-]+)[ \t]*[:：](.*(?:\n(?:[ \t].*)?)*)", re.MULTILINE)


class FileUnusable(Exception):
    """The message completes "It cannot be used:"."""


class Document(NamedTuple):
    fields: dict[str, str]
    body: str

    def flag(self, name: str) -> bool | None:
        """A comment may follow its value."""
        word = re.split(r"[\s#]", self.fields.get(name, "").lower())[0]
        return True if word in ("true", "yes", "on", "1") else False if word in ("false", "no", "off", "0") else None


def read_text(path: Path) -> str:
    try:
        if not stat.S_ISREG((facts := path.stat()).st_mode):
            raise FileUnusable("it is not a file")
        if facts.st_size > MAX_FILE_BYTES:
            raise FileUnusable(f"it is over {MAX_FILE_BYTES >> 10} KiB. Shorten it")
        data = path.read_bytes()
        text = data.decode(json.detect_encoding(data))
    except OSError as error:
        raise FileUnusable(str(error.strerror)) from None
    except UnicodeDecodeError:
        raise FileUnusable("it is in a legacy encoding such as GBK. Save it as UTF-8") from None
    if "\0" in text:
        raise FileUnusable("it is binary")
    return re.sub(r"\r\n?", "\n", text)


def parse(text: str) -> Document:
    """Each field is read alone, because a whole front matter is often not valid YAML."""
    found = _FRONT_MATTER.match(text)
    fields = _FIELD.findall(found[1]) if found else []
    if not found or (found[1].strip() and not fields and not found[1].lstrip().startswith("#")):
        return Document({}, text.strip())
    return Document({name.lower(): _value(value) for name, value in fields}, text[found.end() :].strip())


def _value(written: str) -> str:
    """`[first] [second]`, or a sentence with a colon in it, is meant as it is written."""
    if written.strip().startswith(("'", '"', "|", ">")):
        from ruamel.yaml import YAML  # Not for start-up to import.
        from ruamel.yaml.error import YAMLError

        try:
            written = str(YAML(typ="safe", pure=True).load(f"field: {written}")["field"])
        except (YAMLError, RecursionError):
            written = written.strip()
    return " ".join(written.split())
