"""Finds command files and skills. Blocking."""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from dsh_acp_commands.commands.written.documents import Document, FileUnusable, parse, read_text

MOST_FILES = 500
_MOST_LEVELS = 4

_PLACES = {
    "project": [".agents/commands", ".claude/commands", ".opencode/command", ".opencode/commands"],
    "user": [".agents/commands", ".claude/commands"],
}
_SKILLS = ".claude/skills"


class Written(NamedTuple):
    name: str
    scope: str
    path: Path
    document: Document
    is_skill: bool


class Found(NamedTuple):
    files: Sequence[Written] = ()
    """The project's come first."""
    unusable: Sequence[tuple[Path, str]] = ()


class Finder:
    def __init__(self, folders: Sequence[str]) -> None:
        self._folders = list(map(Path, folders))
        self._read: dict[Path, tuple[object, Document | str]] = {}
        """Each file's stamp, with what it held or why it cannot be used."""

    def find(self) -> Found:
        files, unusable = [], []
        seen: dict[Path, tuple[object, Document | str]] = {}
        for name, scope, path, is_skill in self._candidates():
            if path in seen:
                continue
            if len(seen) == MOST_FILES:
                unusable.append((path, f"only the first {MOST_FILES} such files are read"))
                break
            _, outcome = seen[path] = self._document(path, scope)
            if isinstance(outcome, str):
                unusable.append((path, outcome))
            else:
                name = (is_skill and outcome.fields.get("name")) or name
                files.append(Written(_typeable(name), scope, path, outcome, is_skill))
        self._read = seen
        return Found(files, unusable)

    def _candidates(self) -> Iterator[tuple[str, str, Path, bool]]:
        for scope, root in (("project", self._folders[0]), ("user", Path.home())):
            for place in _PLACES[scope]:
                yield from ((name, scope, path, False) for name, path in _markdown_in(root / place, "", _MOST_LEVELS))
            for entry in _entries(root / _SKILLS) if scope == "project" else []:
                if os.path.lexists(skill := Path(entry, "SKILL.md")):
                    yield entry.name, scope, skill, True

    def _document(self, path: Path, scope: str) -> tuple[object, Document | str]:
        try:
            real = path.resolve()
            facts = real.stat()
        except (OSError, RuntimeError):
            return None, "it is a link that leads nowhere"
        stamp = real, facts.st_size, facts.st_ino, facts.st_mtime_ns, facts.st_ctime_ns
        if (known := self._read.get(path)) and known[0] == stamp:
            return known
        # A repository could otherwise have one of the user's private files sent to the model.
        if scope == "project" and not any(map(real.is_relative_to, self._folders)):
            return stamp, "it is a link that leads out of the project"
        try:
            document = parse(read_text(real))
        except FileUnusable as reason:
            return stamp, str(reason)
        return stamp, document if document.body else "it has no text for the model"


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted((each for each in entries if not each.name.startswith(".")), key=lambda each: each.name)
    except OSError:
        return []


def _markdown_in(folder: Path, prefix: str, levels: int) -> Iterator[tuple[str, Path]]:
    for entry in _entries(folder):
        if entry.name.lower().endswith(".md"):
            yield prefix + entry.name[:-3], Path(entry)
        elif levels > 1:
            yield from _markdown_in(Path(entry), f"{prefix}{entry.name}:", levels - 1)


def _typeable(name: str) -> str:
    """As recognise.py reads what is typed."""
    return re.sub(r"[\s/]+", "-", unicodedata.normalize("NFKC", name.encode(errors="replace").decode()).lower().strip())
