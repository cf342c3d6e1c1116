"""A span is the time in which one call or one background job can write. No I/O."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple


class Span(NamedTuple):
    id: str
    thread: str
    """As our files name it."""
    place: int
    """Where its turn starts in the thread's log."""
    command: str
    started_ns: int
    is_job: bool = False
    unconfined: bool = False
    """It can write outside the project."""
    ended_ns: int | None = None
    was_cut_short: bool = False
    """By Stop or a crash, after which the user may do anything before we next look."""
    project: str = ""
    """The main folder whose store records its changes. Empty if they are not recorded."""
    folders: Sequence[str] = ()
    """Where the git guard holds it to account."""
    is_approved: bool = False
    """The user has let it do what the sandbox would not."""
    outlived_its_prompt: bool = False
    process: str = ""
    """The one of ours that has posted it."""

    @property
    def counts_as_a_call(self) -> bool:
        """A job does while the prompt that started it is open, because dsh makes a job of any slow command."""
        return not (self.is_job and self.outlived_its_prompt)

    def had_not_ended(self, time_ns: int) -> bool:
        return self.ended_ns is None or time_ns <= self.ended_ns

    def reaches(self, path: Path) -> bool:
        return any(map(path.is_relative_to, self.folders))
