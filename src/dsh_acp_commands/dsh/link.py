"""One running dsh: calls to its plugin, its feed, and its end."""

import asyncio
import collections
import functools
import logging
import threading
import time
import typing
from collections.abc import Awaitable, Callable
from typing import IO, Any

from pydantic import TypeAdapter, ValidationError

from dsh_acp_commands import deadlines
from dsh_acp_commands.dsh.asks import Ask
from dsh_acp_commands.dsh.calls import HandshakeCalls, plain, remote
from dsh_acp_commands.dsh.events import Crashed, Event, Undelivered
from dsh_acp_commands.dsh.launch import DshUnavailable, Process, end
from dsh_acp_commands.dsh.values import Catalogue
from dsh_acp_commands.wire.log import WireLog
from dsh_acp_commands.wire.pipe import LinePipe
from dsh_acp_commands.wire.rpc import Connection, RequestError
from dsh_acp_commands.wire.transport import Json, JsonTransport

_EXIT_SECONDS = 4

Feed = Callable[[Event | Crashed], None]
Gate = Callable[[], Awaitable[None]]
_adapter: Callable[[Any], TypeAdapter[Any]] = functools.cache(TypeAdapter)


class DshGone(DshUnavailable):
    """dsh ended before it answered a call."""


class DshRefused(Exception):
    """A call failed inside dsh. `kind` is the name of the JavaScript error."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class _GatedTransport(JsonTransport):
    """Stops reading while the editor does, so that the backlog holds dsh up instead of filling our memory."""

    def __init__(self, pipe: LinePipe, log: WireLog, gate: Gate) -> None:
        super().__init__(pipe, log, "dsh")
        self.gate = gate
        self.lines_read = 0

    async def receive(self) -> Json | None:
        await self.gate()
        message = await super().receive()
        self.lines_read += 1
        return message


class Link:
    def __init__(self, process: Process, log: WireLog, gate: Gate, on_catalogue: Callable[[Catalogue], None]) -> None:
        assert process.stdin and process.stdout and process.stderr
        self.feeds: dict[str, Feed] = {}
        self.handshake = remote(HandshakeCalls, self.send)
        self.last_used = time.monotonic()
        self.open_calls = 0
        self._on_catalogue = on_catalogue
        self._process, self._log = process, log
        self._transport = _GatedTransport(LinePipe(process.stdout, process.stdin), log, gate)
        self._connection = Connection(self._deliver, self._transport, listening=False)
        self._stderr: collections.deque[str] = collections.deque(maxlen=30)
        self._stderr_reader = threading.Thread(target=self._read_stderr, args=(process.stderr,), daemon=True)
        self._stderr_reader.start()
        self._killed_for: str | None = None
        self._watchdog: asyncio.Task[None] | None = None
        self._exited = asyncio.create_task(self._wait_for_exit())
        self.ended = asyncio.create_task(self._run())
        """Resolves with the cause once the process has gone."""

    async def send(self, method: str, params: Json, result: object) -> Any:
        self.open_calls += 1
        try:
            raw = await self._connection.send_request(method, params)
        except RequestError as error:
            raise DshRefused(str(error.data), self._log.secrets.scrub(str(error))) from None
        except ConnectionError:
            raise DshGone(await asyncio.shield(self.ended)) from None
        finally:
            self.open_calls -= 1
            self.last_used = time.monotonic()
        try:
            return self._decode(result, raw)
        except ValidationError as error:
            raise DshRefused("Malformed", f"its {method} data is {_fault_in(error)}") from None

    def answer(self, ask_id: int, answer: object) -> None:
        """Needs no response of its own."""
        self._transport.post({"jsonrpc": "2.0", "method": "answer", "params": {"id": ask_id, "answer": plain(answer)}})

    def stderr(self) -> str:
        return "\n".join(self._stderr.copy())

    def watch(self, pid: int) -> None:
        """From now on, a dsh that neither answers nor computes is treated as crashed."""
        self._watchdog = asyncio.create_task(self._kill_if_frozen(pid))

    def kill(self, reason: str) -> None:
        self._killed_for = reason
        end(self._process, gently=False)

    async def close(self) -> None:
        """End dsh's input, which makes it stop its tools and flush. Insist if it stays."""
        closing = asyncio.create_task(self._transport.pipe.close_output())
        for gently in (True, False):
            if not (await asyncio.wait([self._exited], timeout=_EXIT_SECONDS))[0]:
                end(self._process, gently=gently)
        closing.cancel()

    def _decode(self, shape: object, raw: Any) -> Any:
        if typing.get_origin(shape) is list:
            # Building a decoder for a list of events, beside the feed's own, would hold up a reopening.
            return [self._decode(typing.get_args(shape)[0], each) for each in raw]
        return shape and _adapter(shape).validate_python(raw, context=self._log.secrets.scrub)

    async def _deliver(self, method: str, params: Any, is_notification: bool) -> None:
        self.last_used = time.monotonic()
        for thread_id, raw in params if method == "feed" else []:
            try:
                event = self._decode(Event, raw)
            except ValidationError as error:
                logging.getLogger(__name__).warning("Skipped an event from dsh that is %s", _fault_in(error))
                event = Undelivered(type="undelivered", reason=f"it is {_fault_in(error)}")
            if isinstance(event, Catalogue):
                self._on_catalogue(event)
                for each in list(self.feeds.values()):
                    each(event)
            elif feed := self.feeds.get(thread_id):
                feed(event)
            # A question is the only event with a number for its id. dsh would wait for ever on one that nobody got.
            is_question = type(raw.get("id")) is int and raw.get("type") != "ask-withdrawn"
            if is_question and not (isinstance(event, Ask) and thread_id in self.feeds):
                self.answer(raw["id"], None)

    async def _wait_for_exit(self) -> int:
        code = await asyncio.to_thread(self._process.wait)
        # What is left of its group may hold the pipes open.
        end(self._process, gently=False)
        if code and self._process.mark:
            from dsh_acp_commands.dsh.processes import end_survivors  # Not for start-up to import.

            await asyncio.to_thread(end_survivors, self._process.mark)
        await asyncio.to_thread(self._stderr_reader.join, 1)
        self._transport.pipe.end_input()
        return code

    async def _run(self) -> str:
        await self._connection.main_loop()
        if not (await asyncio.wait([self._exited], timeout=_EXIT_SECONDS))[0]:
            self.kill("closed its output")
        code = await self._exited
        if self._watchdog:
            self._watchdog.cancel()
        how = self._killed_for or (f"was killed by signal {-code}" if code < 0 else f"exited with status {code}")
        cause = f"dsh {how}." + (f" Its last output:\n{self.stderr()}" if self._stderr else "")
        for feed in list(self.feeds.values()):
            feed(Crashed(cause=cause))
        return cause

    async def _kill_if_frozen(self, pid: int) -> None:
        # Counted in ticks, not by the clock, so that a laptop's sleep is not taken for silence.
        silent, idle, used, tick = 0.0, 0.0, 0.0, deadlines.DSH_PING
        while idle < deadlines.DSH_SILENCE and silent < deadlines.DSH_COMPUTING:
            await self._transport.gate()
            heard = self._transport.lines_read
            self._transport.post({"jsonrpc": "2.0", "id": "ping", "method": "ping"})
            await asyncio.sleep(tick)
            if self._transport.lines_read != heard:
                silent = idle = 0
                continue
            from dsh_acp_commands.dsh.processes import cpu_seconds  # Not for start-up to import.

            before, used = used, cpu_seconds(pid)
            computes = silent > 0 and used - before > tick / 20
            silent, idle = silent + tick, 0 if computes else idle + tick
        self.kill(f"did not answer for {silent:g} seconds and was stopped")

    def _read_stderr(self, stream: IO[bytes]) -> None:
        while raw := stream.readline(2000):
            line = self._log.secrets.scrub(raw.decode(errors="replace").rstrip())
            if line and not line.startswith("    at "):  # Stack frames would push the cause out of the tail.
                self._stderr.append(line)
            self._log.record_stderr(line)


def _fault_in(error: ValidationError) -> str:
    return f"malformed at {error.errors(include_input=False)[0]['loc']}"


def build_decoders() -> None:
    """Worth doing while dsh boots, and not before a thread has been shown."""
    _adapter(Event)


async def open_gate() -> None:
    """The gate of a link that no editor holds up."""
