"""Keeps the journal in step with a thread's tool calls. All its work is done in order, on one thread of its own.

A tool never fails because its snapshot did, and waits for one only so long. It then runs without, and an entry says so.
The scan after a command goes on while the model is asked. The next call, and the prompt's end, wait for it.
"""

import asyncio
import contextlib
import logging
import sqlite3
import threading
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from dsh_acp_commands import deadlines
from dsh_acp_commands.dsh import tools
from dsh_acp_commands.dsh.asks import CallEnded, CallStarting
from dsh_acp_commands.undo.authorship import Span
from dsh_acp_commands.undo.journal import Journal, Write, has_record
from dsh_acp_commands.undo.record import Entry, Interrupted, Off, SnapshotFailed
from dsh_acp_commands.undo.store import HEARTBEAT_SECONDS
from dsh_acp_commands.undo.watcher import Watcher
from dsh_acp_commands.view.markdown import headline, inline

_CLOSE_SECONDS = 2
_NEWS_SECONDS = 2
_TIDY_SECONDS = 600

T = TypeVar("T")


class _Closing(NamedTuple):
    """The work that follows the end of a command."""

    has_no_news: asyncio.Future[bool | None]
    scan: asyncio.Future[Any]
    deadline: float


class Recorder:
    def __init__(self, thread_id: str, folders: list[str], say: Callable[[str], None]) -> None:
        self._roots = [Path(folder) for folder in folders]
        self._thread_id, self._say = thread_id, say
        self._worker, self._unwanted = ThreadPoolExecutor(1), threading.Event()
        self._spans: dict[int, Span] = {}
        self._writes: dict[int, asyncio.Future[Entry | None]] = {}
        self._heartbeat: asyncio.Task[None] | None = None
        self._closing: _Closing | None = None
        self._is_warm, self._next_tidying = False, 0.0
        # The worker alone changes the rest.
        self._journal: Journal | None = None
        self._stop = self._unwanted
        self._watcher = Watcher()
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

    async def starting(self, call: CallStarting) -> bool:
        """Returns whether we want to hear of its end."""
        if call.name in tools.HARMLESS or call.is_the_users:
            return False
        is_shell = call.name in tools.SHELLS
        if is_shell and call.level == tools.READ_ONLY:
            self._record(lambda journal: journal.add(Entry(uuid.uuid4().hex, call.place, time.time_ns())))
            return False
        unconfined = call.level == tools.NO_SANDBOX if is_shell else call.name.startswith("mcp__")
        span = Span(
            uuid.uuid4().hex, "", call.place, headline(call.command or call.name, 2000), 0, unconfined=unconfined
        )
        if await self._in_time(self._open(call.call, span), call.place):
            return True
        self._end_span(call.call, was_cut_short=True)
        return False

    async def writing(
        self, call: int, place: int, names: Sequence[Path], unsaved: str | None, intended: str | None
    ) -> None:
        write = Write(names, *(None if each is None else each.encode(errors="replace") for each in (unsaved, intended)))
        self._writes[call] = self._record(lambda journal: journal.before_write(place, write))
        if not await self._in_time(self._writes[call], place):
            self._writes.pop(call, None)

    async def ended(self, call: CallEnded) -> None:
        if call.call in self._writes:
            await asyncio.wait([self._confirm(call.call)], timeout=deadlines.SNAPSHOT)
        elif span := self._end_span(call.call, was_cut_short=call.was_stopped):
            job = span._replace(id=uuid.uuid4().hex, is_job=True)
            self._closing = _Closing(
                self._record(self._watcher.finds_nothing),
                self._open(call.call, job) if call.goes_on else self._record(Journal.look),
                time.monotonic() + deadlines.SNAPSHOT,
            )
        else:
            return
        if time.monotonic() >= self._next_tidying:
            self._next_tidying = time.monotonic() + _TIDY_SECONDS
            self._record(Journal.tidy)

    async def catch_up(self) -> bool:
        """Waits for the scan after the last command. Returns whether there was one to wait for."""
        closing = self._closing
        if not closing or closing.scan.done() or time.monotonic() >= closing.deadline:
            return False
        await asyncio.wait([closing.scan], timeout=closing.deadline - time.monotonic())
        return True

    def end_all(self) -> None:
        """For when dsh has gone."""
        for call in list(self._writes):
            self._confirm(call)
        if [self._end_span(call, was_cut_short=True) for call in list(self._spans)]:
            self._record(Journal.look)

    async def keep(self, files: Mapping[Path, tuple[int, bytes]], why: str = "guard") -> bool:
        """Stores files for /recover, each with its mode. Returns whether that worked."""
        return bool(await self._record(lambda journal: journal.keep_contents(files, why)))

    async def last_change(self, path: Path) -> tuple[bytes | None, bool]:
        """As `Journal.last_change`. Where we cannot tell, the disk counts as our work."""
        asking = self._record(lambda journal: journal.last_change(path))
        await asyncio.wait([asking], timeout=deadlines.SNAPSHOT)
        return (asking.result() if asking.done() else None) or (None, True)

    async def news(self) -> list[str]:
        """What others have done to this thread's changes since the model last heard."""
        is_writing = self._writes or any(not span.is_job for span in self._spans.values())
        if not is_writing and await self._may_have_news():
            await self.catch_up()
            await asyncio.wait([self._record(self._watcher.look)], timeout=_NEWS_SECONDS)
        return self._watcher.take_news()

    async def is_recording(self) -> bool:
        """Whether any tool of this thread has been recorded, or should have been."""
        return bool(self._journal or self._last_trouble or await asyncio.to_thread(has_record, self._thread_id))

    async def close(self) -> None:
        """A span that has ended but was not scanned in time is taken up by the project's next scan."""
        self.end_all()
        await asyncio.wait([asyncio.wrap_future(self._worker.submit(int))], timeout=_CLOSE_SECONDS)
        self._unwanted.set()
        await asyncio.to_thread(self._worker.shutdown, cancel_futures=True)
        if self._journal:
            await asyncio.to_thread(self._journal.store.close)

    async def _may_have_news(self) -> bool:
        if (closing := self._closing) and not closing.scan.done():
            answered, _ = await asyncio.wait([closing.has_no_news], timeout=_NEWS_SECONDS)
            return not (answered and closing.has_no_news.result())
        return bool(self._journal) or await asyncio.to_thread(has_record, self._thread_id)

    def _open(self, call: int, span: Span) -> asyncio.Future[Span | None]:
        def opened(journal: Journal) -> Span:
            journal.look(opening=span)
            return span

        self._spans[call] = span
        if not self._heartbeat or self._heartbeat.done():
            self._heartbeat = asyncio.create_task(self._beat())
        return self._record(opened)

    def _end_span(self, call: int, *, was_cut_short: bool) -> Span | None:
        if span := self._spans.pop(call, None):
            now_ns = time.time_ns()
            self._record(lambda journal: journal.store.end_span(span.id, now_ns, was_cut_short=was_cut_short))
        return span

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

    async def _beat(self) -> None:
        """After a crash, the last beat tells a command's changes from what the user did afterwards."""
        while self._spans:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            for span in self._spans.values():
                if self._journal:
                    self._journal.store.keep_alive(span.id)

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
