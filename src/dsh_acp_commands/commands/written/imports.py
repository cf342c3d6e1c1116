"""The project's instructions that dsh leaves out. Blocking.

It reads CLAUDE.md itself, but neither the one in `.claude` nor the files that they bring in with `@path`.
"""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from dsh_acp_commands.commands.written.documents import FileUnusable, read_text
from dsh_acp_commands.commands.written.placeholders import CODE
from dsh_acp_commands.disk.checkouts import folders_above
from dsh_acp_commands.disk.folders import dsh_home
from dsh_acp_commands.view.for_model import quoted
from dsh_acp_commands.view.markdown import fence

MOST_LEVELS = 5
MOST_CHARACTERS = 64_000
_MOST_MENTIONS = 200

_STARTS = ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md")
_READ_BY_DSH = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "AGENTS.local.md", ".rules")
_MOST_BYTES_FOR_DSH = 1024 * 1024
_MENTION = re.compile(r"(?<![A-Za-z0-9_.+/-])@((?:\\ |[^\s，。；：、！？（）])+)")


def imported(folders: Sequence[str]) -> tuple[str, list[tuple[Path, str]]]:
    """Returns their text for the model, and the files that cannot be used, each with the reason."""
    level = _files_in(Path(folders[0]), _STARTS)
    seen, parts, unusable, room = {path.resolve() for path in level}, [], list[tuple[Path, str]](), MOST_CHARACTERS
    of_dsh = {path.resolve() for path in _files_in(Path(folders[0]), _READ_BY_DSH)}
    unusable += [(path, why) for path in _all_that_dsh_reads(Path(folders[0])) if (why := _why_dsh_skips(path))]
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
    heading = ["These files are part of the project's instructions, as its CLAUDE.md is."] if parts else []
    return "\n\n".join([*heading, *parts]), unusable


def _all_that_dsh_reads(project: Path) -> list[Path]:
    places = [project, *folders_above(project)]
    of_the_project = [path for place in places for path in _files_in(place, _READ_BY_DSH)]
    return [*_files_in(dsh_home(), ["AGENTS.md"]), *of_the_project]


def _files_in(folder: Path, names: Sequence[str]) -> list[Path]:
    """Each prompt waits for this. Few of them exist, and `access` says so without the cost of an error."""
    return [path for path in map(folder.joinpath, names) if os.access(path, os.F_OK) and path.is_file()]


def _why_dsh_skips(path: Path) -> str | None:
    with contextlib.suppress(OSError):
        if path.stat().st_size > _MOST_BYTES_FOR_DSH:
            return "dsh skips a file of over 1 MiB"
        data = path.read_bytes()
        if b"\0" in data or data.decode(errors="ignore").encode() != data:
            return "dsh skips a file that is not UTF-8, such as one in UTF-16 or GBK. Save it as UTF-8"
    return None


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
