"""Holds a goal's next round back while a job of that goal runs.

A build ends, and a dev server does not. Only the model can tell them apart, so each wait has a bound, after which the
model gets a round. The bound doubles, and starts afresh when a round has changed a file.
"""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Sequence

from dsh_acp_commands import deadlines
from dsh_acp_commands.changes.comparing import files_changed
from dsh_acp_commands.changes.journal import Journal
from dsh_acp_commands.changes.record import Author
from dsh_acp_commands.changes.recorder import Recorder
from dsh_acp_commands.dsh import events
from dsh_acp_commands.dsh.values import Job
from dsh_acp_commands.view.for_model import notice, quoted
from dsh_acp_commands.view.markdown import headline
from dsh_acp_commands.view.notices import job_names


class JobWaiter:
    def __init__(self, recorder: Recorder, note: Callable[[str], Awaitable[None]]) -> None:
        self._recorder = recorder
        self._note = note
        self._awaited: dict[str, Job] = {}
        self._ended: list[Job] = []
        self._has_news = asyncio.Event()
        self._named: set[str] = set()
        self._pauses = 0
        self._waited = 0.0
        self._looked_ns = 0

    @property
    def is_waiting(self) -> bool:
        return bool(self._awaited)

    @property
    def has_patience_left(self) -> bool:
        return self._waited < deadlines.JOB_WAIT

    def start_afresh(self) -> None:
        self._pauses = 0
        self._waited = 0
        self._looked_ns = time.time_ns()

    def follow(self, event: events.Event) -> None:
        if isinstance(event, events.JobEnded) and event.job.id in self._awaited:
            self._ended.append(self._awaited[event.job.id])
            self._has_news.set()

    def wake(self) -> None:
        """For a message of the user's, which must not wait."""
        self._has_news.set()

    async def wait_for(self, jobs: Sequence[Job]) -> list[str]:
        """Returns when one has ended or the pause is over, with what the model should hear."""
        self._awaited = {job.id: job for job in jobs}
        self._has_news.clear()
        try:
            await self._pause(jobs)
        finally:
            self._awaited = {}
        ended, self._ended = self._ended, []
        if not ended:
            return []
        self.start_afresh()
        # dsh's own word of it would come a step later.
        names = ", ".join(f"{job.id} ({quoted(headline(job.label))})" for job in ended)
        return [notice(f"These jobs have ended: {names}. job_output has their results.")]

    async def _pause(self, jobs: Sequence[Job]) -> None:
        if await self._recorder.consult(lambda journal: self._has_a_round_changed_a_file(journal, jobs)):
            self.start_afresh()
        self._looked_ns = time.time_ns()
        if not self._named.issuperset(self._awaited):
            self._named.update(self._awaited)
            names = job_names(jobs)
            await self._note(f"Waiting for {names}. The model looks at it now and then, and goes on when it ends.")
        began = time.monotonic()
        pause = min(deadlines.FIRST_PAUSE * 2**self._pauses, deadlines.LONGEST_JOB_PAUSE)
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._has_news.wait(), pause)
        self._pauses += 1
        self._waited += time.monotonic() - began

    def _has_a_round_changed_a_file(self, journal: Journal, jobs: Sequence[Job]) -> bool:
        """What the jobs themselves write is no sign that the model has work left."""
        labels = {headline(job.label) for job in jobs}
        entries = journal.entries_since(self._looked_ns)
        own = [each for each in entries if each.author is not Author.OTHER and headline(each.command) not in labels]
        return bool(files_changed(own, journal.roots[0]))
