"""One thread in dsh, as typed calls. After a crash it can be opened again as it was."""

import asyncio
import contextlib
import itertools
import time
import uuid
from collections.abc import AsyncIterator, Callable
from typing import Any, Literal

from dsh_acp_commands.dsh.events import OWN_COMMAND_PREFIX, Changed, Event, Reply, ToolResult, UserMessage
from dsh_acp_commands.dsh.launch import DshUnavailable
from dsh_acp_commands.dsh.link import DshRefused, Link
from dsh_acp_commands.dsh.records import Change, ThreadState
from dsh_acp_commands.dsh.supervisor import Supervisor
from dsh_acp_commands.wire.transport import Json

MCP_WAIT_SECONDS = 10
NOT_FOUND = "SessionPersistenceNotFoundError"

Opening = Literal["new", "resume", "fork"]
_readers = itertools.count()


class Thread:
    state: ThreadState
    """As last read."""

    def __init__(self, supervisor: Supervisor, thread_id: str, cwd: str, servers: list[Json]) -> None:
        self.supervisor, self.id, self.cwd = supervisor, thread_id, cwd
        self._servers = servers
        self._link: Link | None = None
        self._settings_lock = asyncio.Lock()
        self._lost: ThreadState | None = None
        """The state before a crash, until it has been restored."""

    async def open(self, how: Opening, feed: Callable[[Event], None], source: str | None = None) -> None:
        link = await self.supervisor.link()
        self._feed = link.feeds[self.id] = feed
        place: Json = {"threadId": self.id, "cwd": self.cwd, "source": source}
        opening = asyncio.ensure_future(
            link.call("open", how=how, route=self.supervisor.route, servers=self._servers, **place)
        )
        try:
            await asyncio.shield(opening)
        finally:
            # dsh goes on opening when we are cancelled, and the thread is then ours to use or close.
            await asyncio.wait([opening])
            if opening.exception():
                del link.feeds[self.id]
            else:
                self._link, self._servers_due = link, time.monotonic() + MCP_WAIT_SECONDS
        await self.refresh()

    @property
    def _is_open(self) -> bool:
        return self._link is not None and not self._link.ended.done()

    async def ensure_open(self) -> None:
        """Also waits for a change of settings that was asked for earlier."""
        async with self._settings_lock:
            await self._reopen_after_crash()

    async def change(self, decide: Callable[[ThreadState], Change]) -> Change:
        async with self._settings_lock:
            await self._reopen_after_crash()
            change = decide(self.state)
            await self._configure(change)
            return change

    async def close(self) -> None:
        if self._link:
            with contextlib.suppress(DshUnavailable):
                await self._call("close")
            self._link.feeds.pop(self.id, None)

    async def refresh(self) -> None:
        assert self._link
        self.state = await self._link.fetch(ThreadState, "state", threadId=self.id)

    async def await_servers(self) -> None:
        """Give MCP servers that are still connecting what is left of their time."""
        remaining = self._servers_due - time.monotonic()
        if remaining > 0 and any(server.state == "connecting" for server in self.state.servers):
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._call("awaitServers"), remaining)
            await self.refresh()

    async def prompt(self, ticket: int, parts: list[Json], files: list[str], *, steer: bool) -> None:
        await self._call("prompt", ticket=ticket, parts=parts, files=files, steer=steer)

    async def command(self, ticket: int, line: str, images: list[Json], files: list[str]) -> str:
        """Returns the work that the command started: "goal", "turn" or "none". Its reply comes in the feed."""
        return str(await self._call("command", ticket=ticket, line=line, images=images, files=files))

    async def record_command(self, name: str, argument: str, reply: str) -> None:
        command_id = f"{OWN_COMMAND_PREFIX}{uuid.uuid4()}"
        await self._call("recordCommand", commandId=command_id, name=name, args=f" {argument}".rstrip(), text=reply)

    async def settle(self, *, await_goal: bool) -> bool:
        """Returns when the work has ended. True means that a goal goes on in the background."""
        return bool(await self._call("settle", awaitGoal=await_goal))

    async def abort(self, ticket: int) -> None:
        await self._call("abort", ticket=ticket)

    async def stop(self) -> None:
        await self._call("stop")

    async def answer(self, ask_id: int, answer: object) -> None:
        await self._call("answer", id=ask_id, answer=answer)

    async def export_log(self, path: str) -> None:
        await self._call("exportLog", path=path)

    async def history(self) -> AsyncIterator[Event]:
        assert self._link
        reader = next(_readers)
        while page := await self._link.fetch(list[Event], "history", threadId=self.id, reader=reader):
            for event in page:
                yield event

    async def load_images(self, event: Event) -> None:
        """The log holds references to images. One that cannot be read stays without data."""
        for block in event.blocks if isinstance(event, UserMessage | Reply | ToolResult) else []:
            if block.type == "image":
                with contextlib.suppress(DshRefused, DshUnavailable):
                    block.data = await self._call("readImage", attachment=block.attachment)

    async def _reopen_after_crash(self) -> None:
        if self._lost is None and self._is_open:
            return
        before = self._lost = self._lost or self.state
        try:
            await (self.refresh() if self._is_open else self.open("resume", self._feed))
        except DshRefused as error:
            if error.kind != NOT_FOUND:
                raise
            await self.open("new", self._feed)  # dsh died before it had stored anything.
        # The log may have missed the last changes.
        lost = (name for name in Change.model_fields if getattr(before, name) != getattr(self.state, name))
        await self._configure(Change(**{name: getattr(before, name) for name in lost}))
        self._lost = None
        self._feed(Changed(type="changed"))

    async def _configure(self, change: Change) -> None:
        await self._call("configure", **change.model_dump(exclude_none=True))
        await self.refresh()

    async def _call(self, method: str, **params: Any) -> Any:
        assert self._link
        return await self._link.call(method, threadId=self.id, **params)
