"""What the record is made of. No I/O."""

import itertools
import re
import stat
from collections.abc import Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

UNSTORED = "?"
UNWATCHED = "!"
ALWAYS = 1
EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
CACHE = re.compile(r"__pycache__|.*\.py[co]|\.(.*cache|hypothesis|coverage)")


def is_cache(name: Path) -> bool:
    """Tells what any run of the tests leaves behind, whether git ignores it or not. `name` starts in the project."""
    return any(map(CACHE.fullmatch, name.parts))


def lies_in_a_cache(path: Path, project: Path) -> bool:
    """The project itself may lie in a folder such as `.cache`, which does not count."""
    shared = sum(itertools.takewhile(bool, map(str.__eq__, path.parts, project.parts)))
    return is_cache(Path(*path.parts[shared:]))


class Off(Exception):
    """No snapshot can be made until the user changes something. The message says what."""


class SnapshotFailed(Exception):
    """This one could not be made, and the next may well be."""


class Interrupted(Exception):
    """The work is no longer wanted."""


class Version(NamedTuple):
    """What is at a path: a file, a link or a folder."""

    mode: int
    """All of `st_mode`. git itself would keep only the executable bit."""
    blob: str = ""
    """git's id of the content. Without a copy, `UNSTORED` or `UNWATCHED` and then a mark that changes with it."""

    @property
    def is_folder(self) -> bool:
        return not self.blob

    @property
    def is_stored(self) -> bool:
        return not self.blob.startswith((UNSTORED, UNWATCHED))

    @property
    def is_unwatched(self) -> bool:
        """It is one of the ignored things that ignored.py leaves out."""
        return self.blob.startswith(UNWATCHED)

    @property
    def is_stored_file(self) -> bool:
        return stat.S_ISREG(self.mode) and self.is_stored


class Change(NamedTuple):
    path: Path
    before: Version | None
    after: Version | None
    source: Path | None = None
    """Where it was moved from."""
    arrived: bool = False
    """It was moved in from a place that we do not record, so it may be the only copy."""
    ignored_since_ns: int = 0
    """For a command's change to a file that git ignores: when that began, or `ALWAYS`."""

    @property
    def sides(self) -> tuple[Version | None, Version | None]:
        return self.before, self.after


class Author(StrEnum):
    THREAD = "thread"
    UNSURE = "unsure"
    """It came while a long command, a job or two threads' commands ran."""
    UNKNOWN = "unknown"
    """A file went some time after a command began that was then cut short. It is left, and named."""
    OTHER = "other"
    """Somebody else changed the thread's work, and the model has been told."""
    REWIND = "rewind"
    """/undo, /redo or /recover."""


class Outcome(StrEnum):
    """What /undo, /redo or /recover made of a path."""

    RESTORED = "restored"
    MERGED = "merged"
    REMOVED = "removed"
    MOVED_BACK = "moved back"
    PARTLY = "partly"
    CHANGED_SINCE = "changed since"
    UNSAVED = "unsaved"
    NOT_STORED = "not stored"
    LOST = "lost"
    UNWATCHED = "ignored"
    NEW_AND_IGNORED = "new and ignored"
    ARRIVED = "arrived"
    SOURCE_NOT_BACK = "source not back"
    OUTSIDE = "outside"
    DECLINED = "declined"
    WHOSE_UNKNOWN = "whose unknown"
    FAILED = "failed"

    @property
    def is_back(self) -> bool:
        return self in (Outcome.RESTORED, Outcome.MERGED, Outcome.REMOVED, Outcome.MOVED_BACK)


class Operation(NamedTuple):
    """One /undo or /redo. It is unfinished for as long as its key is the timeline's."""

    key: str
    name: str
    prompts: int = 0
    declined: Sequence[str] = ()
    """The paths whose doubtful changes the user chose to leave."""


class Entry(NamedTuple):
    """What one tool call, or one attempt at an operation, changed. A later entry with the same id replaces it."""

    id: str
    place: int
    """Where its turn starts in the thread's log."""
    time_ns: int
    """When the last of its changes was written."""
    author: Author = Author.THREAD
    changes: Sequence[Change] = ()
    command: str = ""
    heads: Mapping[Path, tuple[str | None, str | None]] = {}
    """Each repository's HEAD before and after, where it moved: the commit or `-`, and then the branch."""
    on_disk: tuple[Version | None] | None = None
    """For a file tool: what its file was on disk, which unsaved text can differ from."""
    is_confirmed: bool = True
    """Until a write is confirmed, its changes are only what was intended."""
    missed: bool = False
    """The call ran with no snapshot."""
    unconfined: bool = False
    """The call could write outside the project."""
    operation: Operation | None = None
    outcomes: Mapping[Path, Outcome] = {}
    """For an operation, what it planned or, once it is finished, did. For a file tool, a path outside the project."""
    precedes: str = ""
    """The id of a write that came later, though it was recorded first."""
    is_news: bool = False
    """For an operation: the model has not heard of it."""
    was_dropped: bool = False
    """It stands for a turn's entries, which went to make room."""
    ran_ns: Sequence[int] = ()
    """For a command: from when until when it ran."""
