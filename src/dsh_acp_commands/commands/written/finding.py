"""Finds command files and skills. Blocking."""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from dsh_acp_commands.commands.written.documents import Document, FileUnusable, parse, read_text
from dsh_acp_commands.commands.written.placeholders import Dialect
from dsh_acp_commands.disk import folders
from dsh_acp_commands.disk.stamps import stamp_of

MOST_FILES = 500
_MOST_LEVELS = 4

_OPENCODE = ("command", "commands", "skill", "skills")


class _Place(NamedTuple):
    scope: str
    folder: Path
    dialect: Dialect


class Written(NamedTuple):
    name: str
    scope: str
    path: Path
    document: Document
    is_skill: bool
    dialect: Dialect


class Found(NamedTuple):
    files: Sequence[Written] = ()
    """The project's come first."""
    unusable: Sequence[tuple[Path, str]] = ()


class Finder:
    def __init__(self, project_folders: Sequence[str]) -> None:
        self._folders = list(map(Path, project_folders))
        self._read: dict[Path, tuple[object, Document | str]] = {}
        """Each file's stamp, with what it held or why it cannot be used."""

    def find(self) -> Found:
        files, unusable = [], []
        seen: dict[Path, tuple[object, Document | str]] = {}
        for name, (scope, _, dialect), path, is_skill in self._candidates():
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
                files.append(Written(_typeable(name), scope, path, outcome, is_skill, dialect))
        self._read = seen
        return Found(files, unusable)

    def _candidates(self) -> Iterator[tuple[str, _Place, Path, bool]]:
        for place in _places(self._folders[0]):
            if not place.folder.name.startswith("skill"):
                yield from ((name, place, path, False) for name, path in _markdown_in(place.folder, "", _MOST_LEVELS))
                continue
            for entry in _entries(place.folder):
                if os.path.lexists(skill := Path(entry, "SKILL.md")):
                    yield entry.name, place, skill, True

    def _document(self, path: Path, scope: str) -> tuple[object, Document | str]:
        try:
            real = path.resolve()
            facts = real.stat()
        except (OSError, RuntimeError):
            return None, "it is a link that leads nowhere"
        stamp = real, stamp_of(facts)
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


def _places(project: Path) -> Iterator[_Place]:
    """dsh itself reads `.agents/skills`."""
    home = Path.home()
    of_user = (
        folders.named_by("CLAUDE_CONFIG_DIR", ".claude"),
        folders.named_by("XDG_CONFIG_HOME", ".config") / "opencode",
        folders.named_by("CODEX_HOME", ".codex"),
    )
    of_project = (project / ".claude", project / ".opencode", project / ".codex")
    for scope, root, (claude, opencode, codex) in (("project", project, of_project), ("user", home, of_user)):
        yield _Place(scope, root / ".agents" / "commands", "claude")
        yield from (_Place(scope, claude / name, "claude") for name in ("commands", "skills"))
        yield from (_Place(scope, opencode / name, "opencode") for name in _OPENCODE)
        yield from (_Place(scope, codex / name, "codex") for name in ("prompts", "skills"))


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted((each for each in entries if not each.name.startswith(".")), key=lambda each: each.name)
    except OSError:
        return []


def _markdown_in(folder: Path, prefix: str, levels: int) -> Iterator[tuple[str, Path]]:
    for entry in _entries(folder):
        if entry.name.lower().endswith(".md"):
            if not re.fullmatch(r"readme([._-][a-z]{2}([_-]\w+)?)?\.md", entry.name.lower()):
                yield prefix + entry.name[:-3], Path(entry)
        elif levels > 1:
            yield from _markdown_in(Path(entry), f"{prefix}{entry.name}:", levels - 1)


def _typeable(name: str) -> str:
    """As recognise.py reads what is typed."""
    return re.sub(r"[\s/]+", "-", unicodedata.normalize("NFKC", name.encode(errors="replace").decode()).lower().strip())
