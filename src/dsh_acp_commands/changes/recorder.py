"""Keeps the journal in step with a thread's tool calls. All its work is done in order, on one thread of its own.

A tool never fails because its snapshot did, and waits for one only so long. It then runs without, and an entry says so.
The call is on the board of what runs either way.
"""

import asyncio
import contextlib
import itertools
import logging
import sqlite3
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from dsh_acp_commands import deadlines
from dsh_acp_commands.changes import losses
from dsh_acp_commands.changes.journal import Journal, Write, has_record
from dsh_acp_commands.changes.later_edits import LaterEdits
from dsh_acp_commands.changes.record import Entry, Interrupted, Off, SnapshotFailed
from dsh_acp_commands.changes.running import board
from dsh_acp_commands.changes.running.own import OwnSpans
from dsh_acp_commands.changes.running.spans import Span
from dsh_acp_commands.disk.folders import file_name_for
from dsh_acp_commands.dsh import tools
from dsh_acp_commands.dsh.asks import CallEnded, CallStarting
from dsh_acp_commands.view.markdown import headline, inline

_CLOSE_SECONDS = 2
_NEWS_SECONDS = 2
_TIDY_SECONDS = 600

T = TypeVar("T")


class Recorder:
    def __init__(
        self, thread_id: str, folders: Sequence[str], git_folders: Sequence[Path], say: Callable[[str], None]
    ) -> None:
        """`git_folders` are those outside the project that its commands can write."""
        self._thread_id = thread_id
        self._roots = [Path(folder) for folder in folders]
        self._writable = [*folders, *map(str, git_folders)]
        self._say = say
        self.spans = OwnSpans()
        self._worker = ThreadPoolExecutor(1)
        self._unwanted = threading.Event()
        self._writes: dict[int, asyncio.Future[Entry | None]] = {}
        self._own_numbers = itertools.count(-1, -1)
        """For spans that belong to no call. The plugin counts its calls upwards."""
        self._is_warm = False
        self._next_tidying = 0.0
        # The worker alone changes the rest.
        self._journal: Journal | None = None
        self._stop = self._unwanted
        self._later_edits = LaterEdits()
        self._unwritten: list[Entry] = []
        self._last_trouble: str | None = None

    async def use(self, work: Callable[[Journal], T]) -> T:
        """Runs `work` after all that has been recorded. Being cancelled cuts it short, and it then raises Interrupted.

        It can also raise Off and SnapshotFailed.
        """
        stop = threading.Event()

        def stoppable() -> T:
            self._stop = stop
            try:
                return self._run(work)
            finally:
                self._stop = self._unwanted

        running = asyncio.wrap_future(queued := self._worker.submit(stoppable))
        while not running.done():
            try:
                await asyncio.wait([running])
            except asyncio.CancelledError:
                stop.set()
                if queued.cancel():  # It was still waiting behind a scan.
                    raise Interrupted from None
        return running.result()

    async def consult(self, work: Callable[[Journal], T]) -> T | None:
        """As `use`, for a feature that can do without the record. Returns None where there is none to be had."""
        answer = None
        with contextlib.suppress(Off, SnapshotFailed, Interrupted):
            answer = await self.use(work)
        if (task := asyncio.current_task()) and task.cancelling():
            raise asyncio.CancelledError
        return answer

    def expect(self, tool: str) -> None:
        """A project's first scan is slow, so it starts while the model still writes the call."""
        if not self._is_warm and tools.may_change_anything(tool):
            self._is_warm = True
            self._record(lambda journal: None if journal.has_picture else journal.look())

    async def begin_prompt(self) -> None:
        """What a job has written so far is recorded first, so that it is not taken for this prompt's work."""
        if self.spans.has_any:
            await asyncio.wait([self._record(Journal.catch_up)], timeout=deadlines.SNAPSHOT)
        self.spans.begin_prompt()

    async def starting(self, call: CallStarting) -> bool:
        """Opens the call's span, after a scan. Returns whether it has one."""
        if call.name in tools.HARMLESS:
            return False
        if call.name in tools.SHELLS and call.level == tools.READ_ONLY:
            self._record(lambda journal: journal.add(Entry(uuid.uuid4().hex, call.place, time.time_ns())))
            return False
        span = self._span_for(call)
        if span.project:
            self.spans.follow(call.call, span, is_the_models=not call.is_ours)
            if await self._in_time(self._record(lambda journal: _opened(journal, span)), call.place):
                return True
            # A scan that is still under way would post it.
            self._worker.submit(board.end, span.id, time.time_ns(), was_cut_short=True)
        self._open_unrecorded(call.call, span, is_the_models=not call.is_ours)
        return True

    def approve_write(self, call: int, path: Path) -> None:
        """Notes that the user has let a file tool write one of git's hooks or settings."""
        self._open_unrecorded(call, self._approved_span([path]), is_the_models=False)

    @contextlib.contextmanager
    def users_own_writes(self, paths: Sequence[Path]) -> Iterator[None]:
        """For a command such as /recover, so that no job of the agent's is suspected of what it writes."""
        number = next(self._own_numbers)
        self._open_unrecorded(number, self._approved_span(paths), is_the_models=False)
        try:
            yield
        finally:
            self.spans.end(number, was_cut_short=False)

    async def writing(
        self, call: int, place: int, names: Sequence[Path], unsaved: str | None, intended: str | None
    ) -> None:
        self.spans.count_a_write()
        write = Write(names, *(None if each is None else each.encode(errors="replace") for each in (unsaved, intended)))
        self._writes[call] = self._record(lambda journal: journal.before_write(place, write))
        if not await self._in_time(self._writes[call], place):
            self._writes.pop(call, None)

    def end_span(self, call: CallEnded) -> Span | None:
        if call.goes_on:
            return self.spans.go_on_as_a_job(call.call)
        return self.spans.end(call.call, was_cut_short=call.was_stopped)

    async def record_end(self, call: CallEnded, span: Span | None) -> None:
        """Records what the call has changed. `span` is the one that `end_span` returned."""
        if call.call in self._writes:
            await asyncio.wait([self._confirm(call.call)], timeout=deadlines.SNAPSHOT)
        elif span and span.project:
            await asyncio.wait([self._record(self._scan_after_a_call())], timeout=deadlines.SNAPSHOT)
        else:
            return
        if time.monotonic() >= self._next_tidying:
            self._next_tidying = time.monotonic() + _TIDY_SECONDS
            self._record(Journal.tidy)

    def record_all_ends(self, spans: Sequence[Span]) -> None:
        """For when dsh has gone, and these spans were cut short."""
        for call in list(self._writes):
            self._confirm(call)
        if any(span.project for span in spans):
            self._record(Journal.look)

    async def keep(self, files: Mapping[Path, tuple[int, bytes]], why: str) -> bool:
        """Stores files for /recover, each with its mode. Returns whether that worked."""
        return bool(await self._record(lambda journal: journal.keep_contents(files, why)))

    async def last_change(self, path: Path) -> tuple[bytes | None, bool]:
        """As `Journal.last_change`. Where we cannot tell, the disk counts as our work."""
        asking = self._record(lambda journal: journal.last_change(path))
        await asyncio.wait([asking], timeout=deadlines.SNAPSHOT)
        return (asking.result() if asking.done() else None) or (None, True)

    async def news(self) -> list[str]:
        """Returns what others have done to this thread's changes since the model last heard."""
        is_writing = self._writes or self.spans.has_a_call
        if not is_writing and (self._journal or await asyncio.to_thread(has_record, self._thread_id)):
            await asyncio.wait([self._record(self._later_edits.look)], timeout=_NEWS_SECONDS)
        return self._later_edits.take_news()

    async def is_recording(self) -> bool:
        """Whether any tool of this thread has been recorded, or should have been."""
        return bool(self._journal or self._last_trouble or await asyncio.to_thread(has_record, self._thread_id))

    async def close(self) -> None:
        """A span that has ended but was not scanned in time is taken up by the project's next scan."""
        await asyncio.wait([asyncio.wrap_future(self._worker.submit(int))], timeout=_CLOSE_SECONDS)
        self._unwanted.set()
        await asyncio.to_thread(self._worker.shutdown, cancel_futures=True)
        if self._journal:
            await asyncio.to_thread(self._journal.store.close)

    def _span_for(self, call: CallStarting) -> Span:
        has_no_sandbox = call.level == tools.NO_SANDBOX
        return Span(
            uuid.uuid4().hex,
            file_name_for(self._thread_id),
            call.place,
            headline(call.command or call.name, 2000),
            time.time_ns(),
            unconfined=has_no_sandbox if call.name in tools.SHELLS else call.name.startswith("mcp__"),
            project="" if call.is_the_users else str(self._roots[0]),
            folders=[] if call.name in tools.JOB_READERS else self._writable,
            is_approved=has_no_sandbox,
        )

    def _approved_span(self, paths: Sequence[Path]) -> Span:
        span = Span(uuid.uuid4().hex, file_name_for(self._thread_id), -1, "", time.time_ns())
        return span._replace(folders=list(map(str, paths)), is_approved=True)

    def _open_unrecorded(self, call: int, span: Span, *, is_the_models: bool) -> None:
        span = span._replace(id=uuid.uuid4().hex, project="", started_ns=time.time_ns())
        self.spans.follow(call, span, is_the_models=is_the_models)
        if span.folders:
            with contextlib.suppress(OSError):  # The guard cannot write there either, and asks.
                board.post(span)

    def _scan_after_a_call(self) -> Callable[[Journal], None]:
        loop = asyncio.get_running_loop()

        def scan(journal: Journal) -> None:
            began_ns = time.time_ns()
            journal.look()
            warning = losses.warning_of(journal, journal.entries_since(began_ns))
            if warning:
                loop.call_soon_threadsafe(self._say, warning)

        return scan

    def _confirm(self, call: int) -> asyncio.Future[None]:
        storing = self._writes.pop(call)
        entry = storing.result() if storing.done() and not storing.cancelled() else None
        return self._record(lambda journal: journal.after_write(entry) if entry else None)

    async def _in_time(self, work: asyncio.Future[T], place: int) -> bool:
        if (await asyncio.wait([work], timeout=deadlines.SNAPSHOT))[0] and work.result():
            return True
        work.cancel()
        self._worker.submit(self._unwritten.append, Entry(uuid.uuid4().hex, place, time.time_ns(), missed=True))
        self._record(lambda _: None)
        return False

    def _record(self, work: Callable[[Journal], T]) -> asyncio.Future[T | None]:
        """Gives None if it fails. The user hears of each kind of trouble once in a row."""
        loop = asyncio.get_running_loop()

        def attempt() -> T | None:
            try:
                return self._run(work)
            except Interrupted:
                return None
            except Off as reason:
                trouble = f"**`/undo` is off in this thread:** {inline(str(reason))}."
            except SnapshotFailed as failure:
                trouble = f"**A snapshot failed, so `/undo` may miss this step:** {inline(str(failure))}."
            if trouble != self._last_trouble:
                self._last_trouble = trouble
                loop.call_soon_threadsafe(self._say, trouble)
            return None

        return loop.run_in_executor(self._worker, attempt)

    def _run(self, work: Callable[[Journal], T]) -> T:
        try:
            if self._journal and self._journal.has_expired:
                self._journal.store.close()
                self._journal = None
            journal = self._journal = self._journal or Journal(self._thread_id, self._roots, self._check_wanted)
            with contextlib.suppress(sqlite3.Error):  # They wait for a disk that has room.
                while self._unwritten:
                    journal.add(self._unwritten[0])
                    del self._unwritten[0]
            return work(journal)
        except (Off, SnapshotFailed, Interrupted):
            raise
        except Exception as error:  # Whatever went wrong, the snapshot must not count as a good one.
            if not isinstance(error, OSError | sqlite3.Error):
                logging.getLogger(__name__).exception("A snapshot failed")
            raise SnapshotFailed(str(error) or repr(error)) from error

    def _check_wanted(self) -> None:
        if self._unwanted.is_set() or self._stop.is_set():
            raise Interrupted


def _opened(journal: Journal, span: Span) -> bool:
    journal.look(opening=span)
    return True
