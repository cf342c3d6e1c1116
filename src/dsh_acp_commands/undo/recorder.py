"""Keeps the journal in step with a thread's tool calls. All its work is done in order, on one thread of its own."""

import asyncio
import contextlib
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from dsh_acp_commands import deadlines
from dsh_acp_commands.dsh import tools
from dsh_acp_commands.dsh.asks import CallStarting, FileChanging
from dsh_acp_commands.undo.git import Off
from dsh_acp_commands.undo.journal import HEARTBEAT_SECONDS, Journal
from dsh_acp_commands.undo.store import Entry
from dsh_acp_commands.view.markdown import inline

_CLOSE_SECONDS = 2

T = TypeVar("T")


class Recorder:
    def __init__(self, thread_id: str, folders: list[str], say: Callable[[str], None]) -> None:
        self._roots = [Path(folder) for folder in folders]
        self._thread_id, self._say = thread_id, say
        self._worker, self._abandoned = ThreadPoolExecutor(1), threading.Event()
        self._journal: Journal | None = None
        self._off: str | None = None
        self._commands: set[int] = set()
        self._writes: dict[int, asyncio.Future[Entry | None]] = {}
        self._heartbeat: asyncio.Task[None] | None = None
        self._is_warm = False

    async def use(self, work: Callable[[Journal], T]) -> T:
        """Raises Off."""
        if self._off:
            raise Off(self._off)
        return await asyncio.get_running_loop().run_in_executor(self._worker, self._run, work)

    def expect(self, tool: str) -> None:
        """The first snapshot is slow, so it starts while the model still writes the call."""
        if not self._is_warm and tools.may_change_anything(tool):
            self._is_warm = True
            self._record(Journal.look)

    async def starting(self, call: CallStarting) -> bool:
        """Returns whether we want to hear of its end."""
        if call.name in tools.HARMLESS:
            return False
        self._is_warm = True
        self._commands.add(call.call)
        self._heartbeat = self._heartbeat or asyncio.create_task(self._beat())
        opening = self._record(lambda journal: journal.open_window(call.place))
        if await self._in_time(opening, call.place):
            return True
        self._end(call.call)
        return False

    async def writing(self, change: FileChanging, unsaved: str | None, intended: str | None) -> None:
        before, after = (None if each is None else each.encode(errors="replace") for each in (unsaved, intended))
        storing = self._record(lambda journal: journal.before_write(change.place, Path(change.path), before, after))
        self._writes[change.call] = storing
        if not await self._in_time(storing, change.place):
            self._writes.pop(change.call, None)

    async def ended(self, call: int) -> None:
        if closing := self._end(call):
            await asyncio.wait([closing], timeout=deadlines.SNAPSHOT)

    def end_all(self) -> None:
        """For when dsh has gone."""
        for call in [*self._commands, *self._writes]:
            self._end(call)

    async def content_before(self, path: Path) -> bytes | None:
        with contextlib.suppress(Off, TimeoutError):
            return await asyncio.wait_for(self.use(lambda journal: journal.content_before(path)), deadlines.SNAPSHOT)
        return None

    async def close(self) -> None:
        """A window that cannot be closed in time is closed by whoever opens the thread next."""
        self.end_all()
        await asyncio.wait([asyncio.wrap_future(self._worker.submit(int))], timeout=_CLOSE_SECONDS)
        self._abandoned.set()
        await asyncio.to_thread(self._worker.shutdown, cancel_futures=True)

    def _end(self, call: int) -> asyncio.Future[None] | None:
        if storing := self._writes.pop(call, None):
            entry = storing.result() if storing.done() and not storing.cancelled() else None
            return self._record(lambda journal: journal.after_write(entry)) if entry else None
        if call not in self._commands:
            return None
        self._commands.remove(call)
        if not (others_run := bool(self._commands)) and self._heartbeat:
            self._heartbeat.cancel()
            self._heartbeat = None
        closing = self._record(lambda journal: journal.close_window(reopen=others_run))
        self._record(Journal.save)
        return closing

    async def _in_time(self, work: asyncio.Future[T], place: int) -> bool:
        if (await asyncio.wait([work], timeout=deadlines.SNAPSHOT))[0] and not self._off:
            return True
        work.cancel()
        if self._journal:
            self._record(lambda journal: journal.note_missed(place), even_if_off=True)
        return False

    async def _beat(self) -> None:
        while True:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            if self._journal:
                self._journal.store.keep_window_alive()

    def _record(self, work: Callable[[Journal], T], *, even_if_off: bool = False) -> asyncio.Future[T | None]:
        """A failure turns /undo off, and never the tool."""
        loop = asyncio.get_running_loop()

        def attempt() -> T | None:
            try:
                return self._run(work) if even_if_off or not self._off else None
            except Off as reason:
                if not self._off and not self._abandoned.is_set():
                    self._off = str(reason)
                    loop.call_soon_threadsafe(self._say, f"**`/undo` is off in this thread:** {inline(self._off)}.")
                return None

        return loop.run_in_executor(self._worker, attempt)

    def _run(self, work: Callable[[Journal], T]) -> T:
        try:
            self._journal = self._journal or Journal(self._thread_id, self._roots, self._abandoned)
            return work(self._journal)
        except Off:
            raise
        except Exception as error:  # Whatever went wrong, the snapshot must not count as a good one.
            raise Off(f"its snapshots cannot be stored ({error})") from error
