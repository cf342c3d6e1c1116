"""The files that the project's CLAUDE.md brings in with `@path`.

dsh reads CLAUDE.md itself, but not those. Blocking.
"""

import contextlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from dsh_acp_commands.commands.written.documents import FileUnusable, read_text
from dsh_acp_commands.commands.written.placeholders import CODE
from dsh_acp_commands.view.for_model import quoted
from dsh_acp_commands.view.markdown import fence

MOST_LEVELS = 5
MOST_CHARACTERS = 64_000
_MOST_MENTIONS = 200

_STARTS = ("CLAUDE.md", "CLAUDE.local.md")
_READ_BY_DSH = (*_STARTS, "AGENTS.md", "AGENTS.local.md", ".rules")
_MOST_BYTES_FOR_DSH = 1024 * 1024
_MENTION = re.compile(r"(?<![A-Za-z0-9_.+/-])@((?:\\ |[^\s，。；：、！？（）])+)")


def imported(folders: Sequence[str]) -> tuple[str, list[tuple[Path, str]]]:
    """Returns their text for the model, and the files that cannot be used, each with the reason."""
    level = [path for name in _STARTS if (path := Path(folders[0], name)).is_file()]
    seen, parts, unusable, room = {path.resolve() for path in level}, [], list[tuple[Path, str]](), MOST_CHARACTERS
    of_dsh = {path.resolve() for name in _READ_BY_DSH if (path := Path(folders[0], name)).is_file()}
    unusable += [
        (path, "dsh skips a file of over 1 MiB") for path in of_dsh if path.stat().st_size > _MOST_BYTES_FOR_DSH
    ]
    for depth in range(MOST_LEVELS + 2):
        below = []
        for path in level:
            is_ours = path.resolve() not in of_dsh
            try:
                text = _read(path, folders, depth, room if is_ours else None)
            except FileUnusable as reason:
                unusable += [(path, str(reason))] if is_ours else []
                continue
            if is_ours:
                parts.append(f"{quoted(path)}:\n{fence(text)}")
                room -= len(parts[-1])
            for mentioned in _mentioned(path, text):
                below += [mentioned] if mentioned not in seen else []
                seen.add(mentioned)
        level = below
    heading = ["The project's CLAUDE.md imports these files, which are part of its instructions."] if parts else []
    return "\n\n".join([*heading, *parts]), unusable


def _read(path: Path, folders: Sequence[str], depth: int, room: int | None) -> str:
    if not any(map(path.resolve().is_relative_to, folders)):
        raise FileUnusable("an import is read only from the project's folders")
    if depth > MOST_LEVELS:
        raise FileUnusable(f"imports are followed only {MOST_LEVELS} deep")
    text = read_text(path)
    if room is not None and len(text) > room:
        raise FileUnusable(f"imports have room for only {MOST_CHARACTERS:,} characters in all")
    return text


def _mentioned(path: Path, text: str) -> Iterator[Path]:
    """A word that names no file is a person, a package or a decorator."""
    for word in _MENTION.findall(CODE.sub(" ", text))[:_MOST_MENTIONS]:
        name = word.replace("\\ ", " ").rstrip(".,;:!?)]}>*\"'").partition("#")[0]
        with contextlib.suppress(OSError, ValueError, RuntimeError):
            if (real := (path.parent / Path(name).expanduser()).resolve()).is_file():
                yield real
