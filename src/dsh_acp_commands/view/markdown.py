"""Shows text that is not ours as it was written.

Editors differ on escapes, angle brackets and single line breaks. They agree on code spans and fences.
"""

import os
import re
from collections.abc import Sequence
from pathlib import PurePath

MAX_SHOWN_CHARACTERS = 64_000

# An underscore inside a word is not emphasis.
_MARKUP = re.compile(r"[\\`*<>\[\]~&|$]|(?<![^\W_])_|_(?![^\W_])")
_STARTS_A_BLOCK = re.compile(r"[#+=-]|\d+[.)]$")


def _backticks(text: str, fewest: int) -> str:
    return "`" * max([fewest, *(len(run) + 1 for run in re.findall("`+", text))])


def code(text: str) -> str:
    text = " ".join(text.splitlines())
    ticks = _backticks(text, 1)
    padding = " " if "`" in text else ""
    return f"{ticks}{padding}{text}{padding}{ticks}"


def fence(text: str, language: str = "") -> str:
    ticks = _backticks(text, 3)
    body = text.rstrip("\r\n")
    return f"{ticks}{language}\n{body}\n{ticks}"


def inline(text: str) -> str:
    """On one line, with each word that Markdown would act on in a code span."""
    words = text.split()
    return " ".join(
        code(word) if _MARKUP.search(word) or (index == 0 and _STARTS_A_BLOCK.match(word)) else word
        for index, word in enumerate(words)
    )


def literal(text: str) -> str:
    """A sentence stays a sentence, which wraps. Anything with a layout is fenced."""
    return inline(text) if " ".join(text.split()) == text.strip() else fence(text)


def clip(text: str, limit: int = MAX_SHOWN_CHARACTERS) -> str:
    """Keeps the start and, since that is where a failure shows, more of the end."""
    if len(text) <= limit:
        return text
    head = limit // 4
    return f"{text[:head]}\n[… {len(text) - limit:,} characters cut …]\n{text[head - limit :]}"


def headline(text: str, limit: int = 120) -> str:
    line = " ".join(text[: limit * 4].split())
    return line if len(line) <= limit else f"{line[: limit - 1]}…"


def short_path(path: PurePath, folder: PurePath | None = None) -> str:
    """Names a file from the project's folder, if it lies there."""
    name = path.relative_to(folder) if folder and path.is_relative_to(folder) else path
    return os.fsencode(name).decode(errors="replace")


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    parts = zip((*divmod(minutes, 60), rest), ("h", "min", "s"), strict=True)
    return " ".join([f"{amount} {unit}" for amount, unit in parts if amount][:2]) or "under 1 s"


def first_of(names: Sequence[str], most: int, total: int | None = None) -> str:
    """Joins the first few names, and counts the rest. `total` is for a list that has been cut already."""
    rest = (total or len(names)) - len(names[:most])
    return ", ".join(names[:most]) + (f" and {rest:,} more" if rest > 0 else "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
