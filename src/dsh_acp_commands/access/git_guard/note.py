"""The guard's note of how git's hooks and settings last were, and of the changes that are not yet dealt with.

There is one for all projects, because two projects can share a repository. Nothing that the user has yet to hear of is
held in memory alone, so a close or a crash only puts it off. docs/formats.md has the format. Blocking.
"""

import contextlib
import json
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from dsh_acp_commands.access.git_guard.alterations import Alteration, State
from dsh_acp_commands.access.git_guard.files import Elsewhere, Files, Guarded, Kind
from dsh_acp_commands.changes.running import board
from dsh_acp_commands.changes.running.spans import Span
from dsh_acp_commands.disk import folders, owners
from dsh_acp_commands.disk.atomic import write_atomically

VERSION = 2
_LOCK_SECONDS = 30


class Stage(StrEnum):
    IN_DOUBT = "in doubt"
    PUT_BACK = "put back"
    LEFT = "left"
    STUCK = "stuck"
    """It should have gone back, and could not be written."""


class Case(NamedTuple):
    """A change that the user has yet to be asked about, or to be told of."""

    id: str
    alteration: Alteration
    stage: Stage
    goes_back: bool
    """What happens if nobody answers."""
    command: str
    thread: str
    process: str
    """The one that will ask or tell. Once it has gone, any other may."""


@dataclass
class Note:
    files: Files = field(default_factory=dict)
    elsewhere: Elsewhere = field(default_factory=dict)
    cases: list[Case] = field(default_factory=list)
    was_lost: bool = False
    """There was no note that could be read."""

    def set_file(self, path: Path, file: Guarded | None) -> None:
        if file:
            self.files[path] = file
        else:
            self.files.pop(path, None)


@contextlib.contextmanager
def locked() -> Iterator[Note]:
    """Gives the note, and stores what has been changed in it, also if the work fails part way."""
    folder = folders.git_guard()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(folder / "lock", timeout=_LOCK_SECONDS):
        stored = b""
        with contextlib.suppress(FileNotFoundError):
            stored = (folder / "note.json").read_bytes()
        note = _decoded(stored)
        try:
            yield note
        finally:
            if (text := _encoded(note)) != stored:
                write_atomically(folder / "note.json", text)


def peek() -> Note:
    """Needs no lock, because the note is replaced at one stroke."""
    with contextlib.suppress(FileNotFoundError):
        return _decoded((folders.git_guard() / "note.json").read_bytes())
    return Note()


def has_version_1(roots: Sequence[Path]) -> bool:
    return (folders.git_guard() / folders.project_key(roots[0])).is_dir()


def take_in_version_1(note: Note, roots: Sequence[Path]) -> None:
    """Version 1 was one project's. It matters only if a crash left a call open, of which it has no end."""
    if not has_version_1(roots):
        return
    folder = folders.git_guard() / folders.project_key(roots[0])
    markers = list(folder.glob("open/*"))
    if any(owners.still_runs(marker.name.partition("+")[0]) for marker in markers):
        return
    if markers:
        earlier = _decoded((folder / "before.json").read_bytes())
        note.files |= earlier.files
        note.elsewhere |= earlier.elsewhere
        note.was_lost = earlier.was_lost
        began_ns = min(marker.stat().st_mtime_ns for marker in markers)
        board.post_lost_job(Span(folder.name, "", -1, "", began_ns, folders=list(map(str, roots))))
    shutil.rmtree(folder, ignore_errors=True)


def _encoded(note: Note) -> bytes:
    document = {
        "version": VERSION,
        "files": {str(path): _of_file(each) for path, each in sorted(note.files.items())},
        "elsewhere": {str(path): kind for path, kind in sorted(note.elsewhere.items())},
        "cases": [case._asdict() | {"alteration": _of_alteration(case.alteration)} for case in note.cases],
    }
    return json.dumps(document).encode()


def _of_file(file: Guarded) -> list[object]:
    return [file.kind, file.mode, file.content.decode("latin-1")]


def _of_alteration(alteration: Alteration) -> list[object]:
    path, key, *states = alteration
    return [str(path), key, *(_of_file(each) if isinstance(each, Guarded) else each for each in states)]


def _decoded(stored: bytes) -> Note:
    try:
        document = json.loads(stored)
        if document["version"] > VERSION:
            raise OSError(f"{folders.git_guard()} is from a newer dsh-acp-commands. Upgrade, or delete that folder")
        return Note(
            {Path(path): _file_in(each) for path, each in document["files"].items()},
            {Path(path): Kind(kind) for path, kind in document["elsewhere"].items()},
            [_case_in(each) for each in document.get("cases", [])],
        )
    except (ValueError, LookupError, TypeError):
        return Note(was_lost=True)


def _file_in(fields: Sequence[Any]) -> Guarded:
    kind, mode, text = fields
    return Guarded(Kind(kind), mode, text.encode("latin-1"))


def _case_in(fields: dict[str, Any]) -> Case:
    path, key, *sides = fields["alteration"]
    states: list[State] = [each if key or each is None else _file_in(each) for each in sides]
    return Case(**fields)._replace(alteration=Alteration(Path(path), key, *states), stage=Stage(fields["stage"]))
