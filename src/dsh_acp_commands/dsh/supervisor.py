"""Keeps one dsh ready for all threads, and starts another when it has crashed or was put to sleep."""

import asyncio
import collections
import os
import time
from typing import Any

from dsh_acp_commands import deadlines, invocation
from dsh_acp_commands.disk import folders
from dsh_acp_commands.dsh import proxies
from dsh_acp_commands.dsh.calls import ProcessCalls, remote
from dsh_acp_commands.dsh.last_run import LastRun
from dsh_acp_commands.dsh.launch import TESTED_VERSION, DshUnavailable, Launch, Process, landlock_launcher, start
from dsh_acp_commands.dsh.link import Gate, Link, open_gate
from dsh_acp_commands.dsh.values import Catalogue, Detours, Hello
from dsh_acp_commands.wire.log import WireLog

CRASH_LIMIT = 3
CRASH_WINDOW_SECONDS = 60


class Supervisor:
    def __init__(
        self,
        launch: Launch,
        log: WireLog,
        *,
        model_flags: dict[str, str],
        gate: Gate = open_gate,
        started: Process | None = None,
    ) -> None:
        """`model_flags` has --provider and --model, where they were given."""
        self.launch, self.model_flags, self.secrets = launch, model_flags, log.secrets
        self.calls = remote(ProcessCalls, self._send)
        self.catalogue = Catalogue.model_construct()
        self.last_run = LastRun(launch, model_flags)
        self._log, self._gate = log, gate
        self._current: tuple[Link, asyncio.Task[Hello]] | None = None
        self._has_started = asyncio.Event()
        self._falling_asleep: Link | None = None
        self._late = False
        self._closed = False
        self._deaths: collections.deque[float] = collections.deque(maxlen=CRASH_LIMIT)
        if started:
            self._adopt(started)

    @property
    def is_starting(self) -> bool:
        return self._current is not None and not self._current[1].done()

    def forget_crashes(self) -> None:
        """For a caller that has a limit of its own."""
        self._deaths.clear()

    def wake(self) -> None:
        """Starts a dsh that sleeps, without waiting for it."""
        if self._current is None and self._falling_asleep:
            self._restart()

    async def running_link(self) -> Link:
        """Waits until somebody else has started dsh."""
        while self._current is None or self._current[0].ended.done():
            self._has_started.clear()
            await self._has_started.wait()
        return self._current[0]

    async def put_to_sleep(self) -> None:
        """Whoever needs dsh from this moment on gets a new one. The old one holds no thread, so both can run."""
        assert self._current
        self._falling_asleep, self._current = self._current[0], None
        self._falling_asleep.ended.remove_done_callback(self._count_death)
        await self._falling_asleep.close()

    async def link(self) -> Link:
        return (await self._ready())[0]

    async def hello(self) -> Hello:
        return (await self._ready())[1]

    async def close(self) -> None:
        self._closed = True
        if self._falling_asleep:
            await self._falling_asleep.close()
        if self._current:
            link, greeting = self._current
            if not greeting.done():
                link.kill("was stopped while starting")  # It has no thread yet, and may not be reading its input.
            await link.close()

    async def _send(self, method: str, params: dict[str, Any], result: object) -> Any:
        return await (await self.link()).send(method, params, result)

    async def _ready(self) -> tuple[Link, Hello]:
        if self._current is None or self._current[0].ended.done():
            self._restart()
        assert self._current
        link, greeting = self._current
        if not greeting.done() and not (await asyncio.wait([greeting], timeout=deadlines.DSH_START))[0]:
            # A first start unpacks dsh, which a virus scanner can slow down. It gets a second wait.
            if self._late:
                link.kill("never became ready")
            self._late = True
            raise DshUnavailable(
                f"dsh did not become ready in {deadlines.DSH_START:g} seconds. "
                f"Try again, then run {invocation.command('doctor')}.\n{link.stderr()}".rstrip()
            )
        return link, greeting.result()

    def _restart(self) -> None:
        if self._closed:
            raise DshUnavailable("dsh-acp-commands is shutting down.")
        if len(self._deaths) == CRASH_LIMIT and time.monotonic() - self._deaths[0] < CRASH_WINDOW_SECONDS:
            assert self._current
            raise DshUnavailable(
                f"dsh keeps crashing ({CRASH_LIMIT} times in {CRASH_WINDOW_SECONDS} seconds), so it was not started "
                f"again. Run {invocation.command('doctor')}, or try again in a minute. "
                f"{self._current[0].ended.result()}"
            )
        self._adopt(start(self.launch))

    def _adopt(self, process: Process) -> None:
        link = Link(process, self._log, self._gate, self._take_catalogue)
        link.ended.add_done_callback(self._count_death)
        greeting = asyncio.create_task(self._greet(link))
        # A failure is reported to whoever asks next, which may be nobody.
        greeting.add_done_callback(lambda task: task.cancelled() or task.exception())
        self._current, self._late = (link, greeting), False
        self._has_started.set()

    def _count_death(self, _: object) -> None:
        self._deaths.append(time.monotonic())

    def _take_catalogue(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue

    async def _greet(self, link: Link) -> Hello:
        try:
            hello = await link.handshake.hello(
                tested=TESTED_VERSION,
                cache=str(folders.code_cache()),
                model_silence=deadlines.MODEL_SILENCE,
                landlock=landlock_launcher(),
                detours=_detours(),
            )
        except DshUnavailable as error:
            raise DshUnavailable(
                f"dsh could not start; {invocation.command('doctor')} checks the set-up. {error}"
            ) from None
        if hello.lacking:
            raise DshUnavailable(lacks(f"dsh {hello.version}", ", ".join(hello.lacking)))
        await asyncio.to_thread(self.last_run.note_start)
        link.watch(hello.pid)
        return hello


def _detours() -> Detours | None:
    socks, ranges = proxies.socks_proxies(os.environ), proxies.direct_ranges(os.environ)
    return Detours(stand_in=proxies.STAND_IN, socks=socks, direct_ranges=ranges) if socks or ranges else None


def lacks(dsh: str, names: str) -> str:
    return (
        f"{dsh} lacks {names}. Use dsh {TESTED_VERSION}, which you get by dropping --dsh, "
        "with a profile that leaves these services on."
    )
