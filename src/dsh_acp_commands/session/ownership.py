"""Gets a session the hold on its thread that each action needs. Prompts and picks pass through it in order."""

import asyncio
import collections
import contextlib
import functools
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Protocol

from dsh_acp_commands.dsh import events
from dsh_acp_commands.dsh.calls import Opening
from dsh_acp_commands.dsh.launch import DshUnavailable
from dsh_acp_commands.dsh.link import DshRefused, build_decoders
from dsh_acp_commands.dsh.sleep import would_lose_something
from dsh_acp_commands.dsh.thread import HELD_ELSEWHERE, NOT_FOUND, OLD_FORMAT, Thread
from dsh_acp_commands.dsh.values import Occupation, Route, Settings, ThreadState
from dsh_acp_commands.session import hold
from dsh_acp_commands.session.handover import Handover, HeldElsewhere
from dsh_acp_commands.session.hold import Cause, Hold
from dsh_acp_commands.session.inbox import Inbox
from dsh_acp_commands.session.tasks import Tasks
from dsh_acp_commands.signin import default_model
from dsh_acp_commands.view import options
from dsh_acp_commands.view.markdown import inline
from dsh_acp_commands.view.notices import not_stored
from dsh_acp_commands.view.projection import Projection


class Work(Protocol):
    """The session's prompts, and whatever dsh does for it."""

    @property
    def is_busy(self) -> bool: ...

    @property
    def doing(self) -> str | None: ...

    async def stop_all(self) -> None: ...


class Ownership:
    def __init__(self, thread: Thread, handover: Handover, inbox: Inbox, tasks: Tasks, work: Work) -> None:
        self.hold = Hold.WAITING
        self.thread, self._supervisor, self._handover = thread, thread.supervisor, handover
        self._inbox, self._tasks, self._work = inbox, tasks, work
        self._order = asyncio.Lock()
        self._taking: asyncio.Task[None] | None = None
        self._shown: ThreadState | None = None
        """What the pickers show while dsh's state is not yet the one that counts."""
        self._early_picks: collections.deque[tuple[str, object]] = collections.deque()
        self._files_read: dict[str, str] = {}
        """dsh keeps these in memory alone, and would have the model read each file again after a sleep."""

    @property
    def state(self) -> ThreadState:
        return self._shown or self.thread.state

    async def open(self, how: Opening, source: str | None) -> None:
        supervisor = self._supervisor
        supervisor.wake()
        may_recall = how == "new" and supervisor.is_starting
        remembered = await asyncio.to_thread(supervisor.last_run.recall, self.thread.cwd) if may_recall else None
        if remembered and supervisor.is_starting:
            supervisor.catalogue, self._shown = remembered.catalogue, remembered.state
            return
        route = await default_model.for_new_thread(supervisor)
        try:
            await (self._create(route) if how == "new" else self.thread.open(how, route, source=source))
        except DshRefused as error:
            if how != "resume" or error.kind not in (HELD_ELSEWHERE, OLD_FORMAT):
                raise
            await self.thread.read(route)
            self._step(Cause.READ)
        else:
            self._step(Cause.TAKEN)

    def catch_up_with_dsh(self) -> None:
        """For a thread that was shown from memory. If this fails, the first prompt tries again and says why."""
        if self.hold is Hold.WAITING:
            self._start_taking()

    @contextlib.asynccontextmanager
    async def turn_to_write(self, wants_take_over: Callable[[str], Awaitable[bool]]) -> AsyncIterator[None]:
        """The editor has been told all that changed meanwhile. Later picks and prompts wait for the block's end."""
        async with self._order:
            try:
                await self._own()
            except HeldElsewhere as held:
                if not held.doing or not await wants_take_over(held.doing):
                    raise
                await self._own(insist=True)
            yield

    async def choose(self, option_id: str, value: object) -> Settings:
        async with self._order:
            try:
                change = options.change_for(self._supervisor.catalogue, self.state, option_id, value)
            except options.BadOption:
                if self.hold is not Hold.WAITING:
                    raise
            else:
                if self.hold is Hold.WAITING:
                    self._early_picks.append((option_id, value))
                    self._shown = options.foreseen(self._supervisor.catalogue, self.state, change)
                if self.hold is Hold.WAITING or change == Settings():
                    return change
            await self._own()
            return await self._apply(option_id, value)

    def crashed(self) -> None:
        if self.hold is Hold.OWNED:
            self._shown = self.thread.state
        self._step(Cause.CRASHED)

    async def can_sleep(self) -> bool:
        if self._is_in_use():
            return False
        if self.hold is not Hold.OWNED:
            return True
        activity = await self.thread.calls.activity()
        self._files_read = activity.files_read
        return not would_lose_something(activity, (await self._supervisor.hello()).packages)

    async def fall_asleep(self) -> None:
        # A whole prompt may have come and gone while the other threads were asked.
        if not await self.can_sleep() or self._is_in_use():
            return
        async with self._order:
            if self.hold is Hold.OWNED and not await self._release(Cause.SLEPT, self.thread.calls.release):
                self._shown = self.thread.state
            if self.hold is not Hold.OWNED:
                self.thread.detach()

    async def close(self) -> None:
        try:
            if self._taking:
                self._taking.cancel()
                await asyncio.wait([self._taking])
            await self.thread.close()
        finally:
            self._step(Cause.CLOSED)

    def _is_in_use(self) -> bool:
        return self._work.is_busy or self._order.locked() or bool(self._taking and not self._taking.done())

    async def _give_up(self, stops_first: bool) -> Occupation | None:
        if stops_first:
            await self._work.stop_all()
            async with self._order:
                if self.hold is Hold.OWNED:
                    self._inbox.note("**Another window has taken this thread over.** Its work here was stopped.")
                    await self._release(Cause.HANDED_OVER, self.thread.calls.close)
            return None
        if self._is_in_use():
            return Occupation(work=self._work.doing)
        async with self._order:
            return (
                await self._release(Cause.HANDED_OVER, self.thread.calls.release) if self.hold is Hold.OWNED else None
            )

    async def _release(self, cause: Cause, close: Callable[[], Awaitable[Occupation | None]]) -> Occupation | None:
        try:
            if kept_for := await close():
                return kept_for
        except DshUnavailable:
            pass  # The lock went with dsh, and the crash is reported by itself.
        except DshRefused as error:  # The plugin closes the thread whatever fails on the way.
            self._inbox.note(inline(not_stored(str(error))))
        if self.hold is Hold.OWNED:
            self._step(cause)
        return None

    def _step(self, cause: Cause) -> None:
        self.hold = hold.after(self.hold, cause)
        if self.hold is Hold.OWNED:
            self._shown = None
            self._handover.hold(self.thread.id, self._give_up)
        else:
            self._handover.drop(self.thread.id)

    async def _own(self, *, insist: bool = False) -> None:
        if self.hold is not Hold.OWNED:
            # Stop ends the wait. It cannot end what dsh has begun.
            await asyncio.shield(self._start_taking(insist=insist))
            await self._inbox.caught_up()

    def _start_taking(self, *, insist: bool = False) -> asyncio.Task[None]:
        if self._taking is None or self._taking.done():
            self._taking = self._tasks.spawn(self._take(insist=insist))
            self._taking.add_done_callback(lambda task: task.cancelled() or task.exception())
        return self._taking

    async def _take(self, *, insist: bool) -> None:
        self._shown = self.state
        if self.hold is Hold.WAITING:
            build_decoders()
            await self._create(await default_model.for_new_thread(self._supervisor))
        else:
            await self._resume(insist=insist)
        refused = None
        while self._early_picks:
            try:
                await self._apply(*self._early_picks[0])
            except (options.BadOption, DshRefused) as error:
                refused = f"dsh did not take a choice that you made while it started: {error}"
                self._inbox.note(inline(refused))
            self._early_picks.popleft()
        preset = self.thread.state.preset
        if preset != self.state.preset and (warning := options.sandbox_warning(self._supervisor.catalogue, preset)):
            self._inbox.note(warning)
        self._step(Cause.TAKEN)
        self._inbox.put(self.state)
        if refused:
            raise options.BadOption(f"{refused} Nothing was sent. Check the pickers, then send it again.")

    async def _create(self, route: Route) -> None:
        thread, supervisor = self.thread, self._supervisor
        await thread.open("new", route)
        self._tasks.spawn(
            asyncio.to_thread(supervisor.last_run.remember, thread.cwd, supervisor.catalogue, thread.state)
        )

    async def _resume(self, *, insist: bool) -> None:
        thread, before, crashed = self.thread, self.state, self.hold is Hold.LOST
        files_read = self._files_read
        try:
            await self._handover.take(
                thread.id,
                lambda: thread.open("resume", before.route, may_migrate=True, files_read=files_read),
                insist=insist,
            )
        except DshRefused as error:
            if not crashed or error.kind != NOT_FOUND:
                raise
            await thread.open("new", before.route)  # dsh died before it had stored anything.
        try:
            if not await self._show_missed(after_crash=crashed) and crashed:
                # The log may have missed the last changes.
                lost = (name for name in Settings.model_fields if getattr(before, name) != getattr(thread.state, name))
                await thread.configure(Settings(**{name: getattr(before, name) for name in lost}))
            if self.hold is Hold.ASLEEP:
                await thread.await_reconnection(before)
        except DshRefused:
            await thread.close()  # Or the next attempt would find it locked by ourselves.
            raise

    async def _show_missed(self, *, after_crash: bool) -> bool:
        missed = False
        async for event in self.thread.unseen():
            if isinstance(event, events.PlanModeChanged):
                continue  # The picker shows it.
            if after_crash and not missed and not isinstance(event, events.TurnStarted | events.CommandStarted):
                continue  # This is dsh's repair of the turn that the editor has seen fail.
            # A job's end or a new title changes what is already on the screen, and leaves nothing to head.
            if not missed and not isinstance(event, events.JobEnded | events.Title):
                missed = True
                self._inbox.note("**Meanwhile, in another window:**")
            self._inbox.show(functools.partial(Projection.replay, event=event))
        if missed:
            self._inbox.show(Projection.wrap_up)
            self._inbox.note("**The thread goes on in this window.**")
        return missed

    async def _apply(self, option_id: str, value: object) -> Settings:
        change = options.change_for(self._supervisor.catalogue, self.thread.state, option_id, value)
        await self.thread.configure(change)
        return change
