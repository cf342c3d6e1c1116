"""One thread in dsh: its calls, its latest state, and how much of its log has been passed on."""

import asyncio
import contextlib
import itertools
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

from dsh_acp_commands import deadlines
from dsh_acp_commands.dsh import events
from dsh_acp_commands.dsh.calls import Group, Opening, ThreadCalls, remote
from dsh_acp_commands.dsh.compaction import reserve_for
from dsh_acp_commands.dsh.launch import DshUnavailable
from dsh_acp_commands.dsh.link import DshRefused, Feed, Link, build_decoders
from dsh_acp_commands.dsh.place_values import Project, Surroundings, Withheld
from dsh_acp_commands.dsh.supervisor import Supervisor
from dsh_acp_commands.dsh.values import Job, Route, Settings, ThreadState

NOT_FOUND = "SessionPersistenceNotFoundError"
OLD_FORMAT = "OldFormat"
REFUSED_ATTACHMENT = "Attachment:"
NOT_STORED = "NotStored"
HELD_ELSEWHERE = "SessionAlreadyOwnedError"

_readers = itertools.count()


class Thread:
    state: ThreadState
    """As dsh last reported it."""

    def __init__(self, supervisor: Supervisor, thread_id: str, project: Project, feed: Feed) -> None:
        self.supervisor, self.id, self.cwd = supervisor, thread_id, project.cwd
        self.project, self._feed = project, feed
        self.calls = self.only(ThreadCalls)
        self._link: Link | None = None
        self._servers_due = 0.0
        self._surroundings: Surroundings | None = None
        self._withheld: list[Withheld] = []
        self._was_resumed = False
        self._length = 0
        self._seen: dict[str, int] = {}
        """How many events of this log, and of each subagent's, have been passed on."""

    def only(self, group: Callable[..., Group]) -> Group:
        """This thread's calls of one group."""
        return remote(group, self._send)

    async def open(
        self,
        how: Opening,
        route: Route,
        *,
        source: str | None = None,
        may_migrate: bool = False,
        files_read: dict[str, str] | None = None,
    ) -> None:
        """Takes dsh's lock, and so may write. `route` is for a thread whose log names no model."""
        await self._attach(
            lambda: self.calls.open(
                how=how,
                source=source,
                may_migrate=may_migrate,
                route=route,
                project=self.project,
                files_read=files_read or {},
            )
        )
        self._servers_due = time.monotonic() + deadlines.MCP_CONNECT
        self._surroundings, self._withheld, self._was_resumed = None, [], how != "new"

    async def read(self, route: Route) -> None:
        """Gets the state of a thread that somebody else may hold."""
        await self._attach(lambda: self.calls.read(cwd=self.cwd, route=route))

    async def close(self) -> None:
        try:
            with contextlib.suppress(DshUnavailable):
                if self._link:
                    await self.calls.close()
        finally:
            self.detach()

    def detach(self) -> None:
        if self._link:
            self._link.feeds.pop(self.id, None)

    async def configure(self, settings: Settings) -> None:
        await self.calls.configure(settings=settings)
        await self.fit_compaction()

    async def fit_compaction(self) -> None:
        """Needed before the model is asked anything."""
        if reserve := reserve_for(self.state.model, (await self.supervisor.hello()).compaction_headroom):
            await self.calls.fit_compaction(route=self.state.route, **reserve._asdict())

    async def await_servers(self) -> None:
        """Give MCP servers that are still connecting what is left of their time."""
        await self._await_servers([server.name for server in self.state.servers], self._servers_due - time.monotonic())

    async def await_reconnection(self, before: ThreadState) -> None:
        """A request without a server's tools would lose the provider's cache for the whole thread."""
        settled = [server.name for server in before.servers if server.state != "connecting"]
        await self._await_servers(settled, deadlines.MCP_RECONNECT)
        self._servers_due = 0

    async def record_command(self, name: str, argument: str) -> str:
        """Returns the id under which its reply is to be recorded."""
        command_id = f"{events.OWN_COMMAND_PREFIX}{uuid.uuid4()}"
        await self.calls.record_command(command_id=command_id, name=name, args=f" {argument}".rstrip())
        return command_id

    async def surround(self, surroundings: Surroundings) -> None:
        if surroundings != self._surroundings:
            await self.calls.surround(surroundings=surroundings)
            self._surroundings = surroundings

    async def withhold(self, withheld: list[Withheld]) -> None:
        if withheld is not self._withheld and withheld != self._withheld:
            self.supervisor.secrets.learn(each.text for each in withheld if not each.after)
            await self.calls.withhold(secret=withheld)
            self._withheld = withheld

    async def lost_jobs(self) -> list[Job]:
        may_have_lost, self._was_resumed = self._was_resumed, False
        return await self.calls.report_lost_jobs() if may_have_lost else []

    def answer(self, ask_id: int, answer: object) -> None:
        assert self._link
        self._link.answer(ask_id, answer)

    async def history(self, seen: dict[str, int] | None = None) -> AsyncIterator[events.Event]:
        reader = next(_readers)
        while page := await self.calls.history(reader=reader, seen=seen or {}):
            for event in page:
                yield event

    async def unseen(self) -> AsyncIterator[events.Event]:
        """What the log holds beyond what has been passed on, with its images."""
        async for event in self.history(dict(self._seen)):
            await self.load_images(event)
            self._mark_seen(event)
            yield event

    def skip_history(self) -> None:
        self._seen[self.id] = self._length

    async def load_images(self, event: object) -> None:
        """The log holds references to images. One that cannot be read stays without data."""
        for block in events.images_in(event):
            with contextlib.suppress(DshRefused, DshUnavailable):
                block.data = await self.calls.read_image(attachment=block.attachment)

    async def _await_servers(self, names: list[str], seconds: float) -> None:
        if seconds > 0 and any(each.state == "connecting" and each.name in names for each in self.state.servers):
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self.calls.await_servers(names=names), seconds)

    async def _attach(self, opening: Callable[[], Awaitable[int]]) -> None:
        build_decoders()
        self._link = await self.supervisor.link()
        self._link.feeds[self.id] = self._hear
        call = asyncio.ensure_future(opening())
        try:
            self._length = await asyncio.shield(call)
        finally:
            # dsh goes on opening when we are cancelled, and only then can the thread be closed.
            await asyncio.gather(call, return_exceptions=True)
        # A crash may have cost the log its last events.
        self._seen[self.id] = min(self._seen.get(self.id, 0), self._length)

    def _hear(self, event: events.Event | events.Crashed) -> None:
        if isinstance(event, ThreadState):
            self.state = event
        elif isinstance(event, events.Happening):
            self._mark_seen(event)
        self._feed(event)

    def _mark_seen(self, event: events.Event) -> None:
        log = self.id
        while isinstance(event, events.SubagentEvent):
            log, event = event.child, event.event
        if isinstance(event, events.Happening) and event.seq >= 0:
            self._seen[log] = event.seq + 1

    async def _send(self, method: str, params: dict[str, Any], result: object) -> Any:
        assert self._link
        return await self._link.send(method, {"threadId": self.id, **params}, result)
