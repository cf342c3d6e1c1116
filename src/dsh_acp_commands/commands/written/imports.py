"""The files that the project's CLAUDE.md brings in with `@path`.

dsh reads CLAUDE.md itself, but not those. Blocking.
"""

import contextlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from dsh_acp_commands.commands.written.documents import FileUnusable, read_text
from dsh_acp_commands.view.for_model import quoted
from dsh_acp_commands.view.markdown import fence

MOST_LEVELS = 5
MOST_CHARACTERS = 64_000
_MOST_MENTIONS = 200

_STARTS = ("CLAUDE.md", "CLAUDE.local.md")
_CODE = re.compile(r"^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)|`[^`\n]*`", re.DOTALL | re.MULTILINE)
_MENTION = re.compile(r"(?<![A-Za-z0-9_.+/-])@((?:\\ |[^\s，。；：、！？（）])+)")


def imported(folders: Sequence[str]) -> tuple[str, list[tuple[Path, str]]]:
    """Returns their text for the model, and the files that cannot be used, each with the reason."""
    level = [path for name in _STARTS if (path := Path(folders[0], name)).is_file()]
    seen, parts, unusable, room = {path.resolve() for path in level}, [], [], MOST_CHARACTERS
    for depth in range(MOST_LEVELS + 2):
        below = []
        for path in level:
            try:
                text = _read(path, folders, depth, room)
            except FileUnusable as reason:
                unusable += [(path, str(reason))] if depth else []
                continue
            if depth:
                parts.append(f"{quoted(path)}:\n{fence(text)}")
                room -= len(parts[-1])
            for mentioned in _mentioned(path, text):
                below += [mentioned] if mentioned not in seen else []
                seen.add(mentioned)
        level = below
    heading = ["The project's CLAUDE.md imports these files, which are part of its instructions."] if parts else []
    return "\n\n".join([*heading, *parts]), unusable


def _read(path: Path, folders: Sequence[str], depth: int, room: int) -> str:
    if not any(map(path.resolve().is_relative_to, folders)):
        raise FileUnusable("an import is read only from the project's folders")
    if depth > MOST_LEVELS:
        raise FileUnusable(f"imports are followed only {MOST_LEVELS} deep")
    if len(text := read_text(path)) > room and depth:
        raise FileUnusable(f"imports have room for only {MOST_CHARACTERS:,} characters in all")
    return text


def _mentioned(path: Path, text: str) -> Iterator[Path]:
    """A word that names no file is a person, a package or a decorator."""
    for word in _MENTION.findall(_CODE.sub(" ", text))[:_MOST_MENTIONS]:
        name = word.replace("\\ ", " ").rstrip(".,;:!?)]}>*\"'").partition("#")[0]
        with contextlib.suppress(OSError, ValueError, RuntimeError):
            if (real := (path.parent / Path(name).expanduser()).resolve()).is_file():
                yield real
