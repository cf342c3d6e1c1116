"""Has the guard look after each of a thread's calls and jobs, and tells the user and the model what it put back."""

import asyncio
import collections
import contextlib
import time
import uuid
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from dsh_acp_commands import deadlines
from dsh_acp_commands.access.git_guard.guard import GitGuard, PutBack
from dsh_acp_commands.dsh import tools
from dsh_acp_commands.dsh.asks import CallEnded, CallStarting
from dsh_acp_commands.dsh.launch import DshUnavailable
from dsh_acp_commands.dsh.link import DshRefused
from dsh_acp_commands.dsh.thread import Thread
from dsh_acp_commands.protocol.updates import Button
from dsh_acp_commands.view.for_model import notice
from dsh_acp_commands.view.markdown import code, inline, short_path

# Nobody may be there, and the change is harmless by now. The question stays open while the work goes on.
_ANSWER_SECONDS = 60
_KEEP, _LEAVE = Button("keep", "Make the change again", "allow_once"), Button("put-back", "Leave it out", "reject_once")


class User(Protocol):
    async def confirm(self, title: str, markdown: str, yes: Button, no: Button) -> bool: ...


class _Open(NamedTuple):
    id: str
    agent: str
    began: float


class GitWatch:
    def __init__(
        self,
        guard: GitGuard,
        thread: Thread,
        user: User,
        keep: Callable[[Mapping[Path, tuple[int, bytes]]], Awaitable[bool]],
        say: Callable[[str], None],
    ) -> None:
        """`keep` stores files for /recover, each with its mode, and returns whether it could."""
        self._guard, self._thread, self._user, self._keep, self._say = guard, thread, user, keep, say
        self._open: dict[int, _Open] = {}
        self._news: dict[str, list[str]] = collections.defaultdict(list)
        self._questions: set[asyncio.Task[None]] = set()
        # The end of a call that is stopped at once must not overtake its start.
        self._in_order = asyncio.Lock()

    async def starting(self, call: CallStarting) -> bool:
        """Returns whether it watches this call. What the user lets out of the sandbox can change anything."""
        if call.name in tools.HARMLESS or call.name in tools.JOB_READERS or call.level == tools.NO_SANDBOX:
            return False
        opened = self._open[call.call] = _Open(uuid.uuid4().hex, call.agent, time.monotonic())
        await self._report(lambda: self._guard.begin(opened.id), call.agent, may_be_users=True)
        return True

    async def ended(self, call: CallEnded) -> None:
        if opened := self._open.get(call.call) if call.goes_on else self._open.pop(call.call, None):
            is_sure = time.monotonic() - opened.began < deadlines.QUICK_COMMAND and len(self._open) <= call.goes_on
            ending = None if call.goes_on else opened.id
            await self._report(
                lambda: self._guard.look(ending=ending), opened.agent, may_be_users=not is_sure and not call.was_stopped
            )

    async def news_for(self, agent: str) -> list[str]:
        """A job that runs on is looked after before each step."""
        if self._open:
            await self._report(self._guard.look, agent, may_be_users=True)
        return self._news.pop(agent, [])

    async def after_a_crash(self) -> None:
        """Looks after the calls that a killed process left open."""
        if not self._open and await asyncio.to_thread(self._guard.has_open_calls):
            name = uuid.uuid4().hex
            await self._report(
                lambda: [*self._guard.begin(name), *self._guard.look(ending=name)], self._thread.id, may_be_users=True
            )

    async def end_all(self) -> None:
        for question in self._questions:
            question.cancel()
        for call in list(self._open):
            await self.ended(CallEnded(id=0, type="call-ended", call=call, was_stopped=True, goes_on=False))

    async def _report(self, look: Callable[[], list[PutBack]], agent: str, *, may_be_users: bool) -> None:
        try:
            async with self._in_order:
                if not (changes := await asyncio.to_thread(look)):
                    return
        except (OSError, ValueError) as error:
            self._say(
                f"**git's hooks and settings could not be checked:** {inline(str(error))}. Look at `.git` before you "
                "run git."
            )
            return
        project = Path(self._thread.project.folders[0])
        names = ", ".join(
            code(short_path(each.path, project)) + "".join(f" ({code(key)})" for key in each.keys) for each in changes
        )
        is_kept = await self._keep(
            {each.path: (each.changed.mode, each.changed.content) for each in changes if each.changed}
        )
        said = (
            f"**A change to git's hooks or settings was put back:** {names}. Your own git would have run it outside "
            "the sandbox."
        )
        with contextlib.suppress(DshRefused, DshUnavailable):  # The thread may have closed.
            await self._thread.calls.record_note(text=said + " `/recover PATH` makes the change again." * is_kept)
        self._news[agent].append(
            notice(
                "These changes to git's hooks or settings were put back, because they would run outside the sandbox: "
                f"{names}. "
                "If the task needs them, ask to run that command with danger-full-access, or tell the user."
            )
        )
        if may_be_users or not is_kept:
            self._questions.add(question := asyncio.create_task(self._ask(changes, names)))
            await asyncio.wait([question], timeout=_ANSWER_SECONDS)

    async def _ask(self, changes: Sequence[PutBack], names: str) -> None:
        text = (
            f"{names} changed while a command or a job of the agent's ran, and was put back. Make the change again "
            "only if it is yours, or you trust it."
        )
        if await self._user.confirm("Did you change git's hooks or settings?", text, _KEEP, _LEAVE):
            await asyncio.to_thread(self._guard.bring_back, changes)
