"""One thread in dsh, as typed calls. It knows how much of its log has been passed on."""

import asyncio
import contextlib
import itertools
import time
import uuid
from collections.abc import AsyncIterator, Sequence
from typing import Any, Literal

from dsh_acp_commands.dsh import events
from dsh_acp_commands.dsh.launch import DshUnavailable
from dsh_acp_commands.dsh.link import DshRefused, Feed, Link, build_decoders
from dsh_acp_commands.dsh.methods import Method
from dsh_acp_commands.dsh.records import (
    Change,
    ImagePart,
    Job,
    Occupation,
    Part,
    Project,
    PromptMessage,
    Record,
    ThreadState,
    Tokens,
    Usage,
)
from dsh_acp_commands.dsh.supervisor import Supervisor

MCP_WAIT_SECONDS = 10
NOT_FOUND = "SessionPersistenceNotFoundError"
OLD_FORMAT = "OldFormat"
REFUSED_ATTACHMENT = "Attachment:"
NOT_STORED = "NotStored"
HELD_ELSEWHERE = "SessionAlreadyOwnedError"

Opening = Literal["new", "resume", "fork"]
Work = Literal["goal", "turn", "none"]
_readers = itertools.count()


class Thread:
    state: ThreadState
    """As dsh last reported it."""

    def __init__(self, supervisor: Supervisor, thread_id: str, project: Project, feed: Feed) -> None:
        self.supervisor, self.id, self.cwd = supervisor, thread_id, project.cwd
        self.project, self._feed = project, feed
        self._link: Link | None = None
        self._servers_due = 0.0
        self._length = 0
        self._seen: dict[str, int] = {}
        """How many events of this log, and of each subagent's, have been passed on."""

    async def open(self, how: Opening, source: str | None = None, *, may_migrate: bool = False) -> None:
        """Takes dsh's lock, and so may write."""
        await self._attach(
            "open", how=how, source=source, mayMigrate=may_migrate, **self.project.model_dump(exclude={"cwd"})
        )
        self._servers_due = time.monotonic() + MCP_WAIT_SECONDS

    async def read(self) -> None:
        """Gets the state of a thread that somebody else may hold."""
        await self._attach("read")

    async def release(self) -> Occupation | None:
        """Gives up the lock, unless something is still running."""
        found = await self._call("release")
        return found and Occupation.model_validate(found)

    async def occupation(self) -> Occupation | None:
        found = await self._call("occupation")
        return found and Occupation.model_validate(found)

    async def undo(self, prompts: list[int], messages: list[int], start: int, marker: str) -> list[int]:
        """The model sees `marker` in place of all from `start` on. Returns the messages that a summary has kept."""
        kept: list[int] = await self._call("undo", prompts=prompts, messages=messages, marker=marker, **{"from": start})
        return kept

    async def redo(self, prompts: list[int], accounts: list[str]) -> None:
        await self._call("redo", prompts=prompts, accounts=accounts)

    async def close(self) -> None:
        if self._link:
            try:
                with contextlib.suppress(DshUnavailable):
                    await self._call("close")
            finally:
                self._link.feeds.pop(self.id, None)

    async def refresh(self) -> None:
        await self._call("refresh")

    async def configure(self, change: Change) -> None:
        await self._call("configure", **_plain(change))

    async def await_servers(self) -> None:
        """Give MCP servers that are still connecting what is left of their time."""
        remaining = self._servers_due - time.monotonic()
        if remaining > 0 and any(server.state == "connecting" for server in self.state.servers):
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._call("awaitServers"), remaining)

    async def probe_servers(self) -> None:
        await self._call("probeServers")

    async def prompt(self, ticket: int, parts: Sequence[Part], files: list[str], *, steer: bool) -> None:
        await self._call("prompt", ticket=ticket, parts=list(map(_plain, parts)), files=files, steer=steer)

    async def command(self, ticket: int, line: str, images: Sequence[ImagePart], files: list[str]) -> Work:
        """Returns the work that the command started. Its reply comes in the feed."""
        work: Work = await self._call(
            "command", ticket=ticket, line=line, images=list(map(_plain, images)), files=files
        )
        return work

    async def compact(self, ticket: int, focus: str, instruction: str) -> None:
        await self._call("compact", ticket=ticket, focus=focus, instruction=instruction)

    async def follow_sign_in(self) -> None:
        await self._call("followSignIn", route=self.supervisor.route)

    async def rename(self, title: str) -> str:
        """Returns it as dsh keeps it."""
        return str(await self._call("rename", title=title))

    async def tokens(self) -> Tokens:
        return Tokens.model_validate(await self._call("tokens"))

    async def usage(self) -> Usage | None:
        """The first call after an opening goes through the whole log."""
        found = await self._call("usage")
        return found and Usage.model_validate(found)

    async def jobs(self) -> list[Job]:
        return [Job.model_validate(job) for job in await self._call("jobs")]

    async def job_output(self, job: Job, most: int) -> str:
        return str(await self._call("jobOutput", id=job.id, most=most))

    async def stop_job(self, job: Job) -> None:
        await self._call("stopJob", id=job.id)

    async def server_prompt(self, server: str, name: str, values: dict[str, str]) -> list[PromptMessage]:
        found = await self._call("serverPrompt", server=server, name=name, values=values)
        return [PromptMessage.model_validate(message) for message in found]

    async def record_command(self, name: str, argument: str, reply: str) -> None:
        command_id = f"{events.OWN_COMMAND_PREFIX}{uuid.uuid4()}"
        await self._call("recordCommand", commandId=command_id, name=name, args=f" {argument}".rstrip(), text=reply)

    async def settle(self, *, await_goal: bool) -> bool:
        """Returns when the work has ended. True means that a goal goes on in the background."""
        return bool(await self._call("settle", awaitGoal=await_goal))

    async def abort(self, ticket: int) -> None:
        await self._call("abort", ticket=ticket)

    async def stop(self) -> None:
        await self._call("stop")

    async def answer(self, ask_id: int, answer: object) -> None:
        await self._call("answer", id=ask_id, answer=_plain(answer))

    async def export_log(self, path: str) -> None:
        await self._call("exportLog", path=path)

    async def history(self, seen: dict[str, int] | None = None) -> AsyncIterator[events.Event]:
        assert self._link
        reader = next(_readers)
        while page := await self._link.fetch_events("history", threadId=self.id, reader=reader, seen=seen or {}):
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
                block.data = await self._call("readImage", attachment=block.attachment)

    async def _attach(self, method: Method, **params: Any) -> None:
        build_decoders()
        self._link = await self.supervisor.link()
        self._link.feeds[self.id] = self._hear
        call = asyncio.ensure_future(self._call(method, cwd=self.cwd, route=self.supervisor.route, **params))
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

    async def _call(self, method: Method, **params: Any) -> Any:
        assert self._link
        return await self._link.call(method, threadId=self.id, **params)


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_plain, value))
    return value.model_dump(exclude_none=True) if isinstance(value, Record) else value
