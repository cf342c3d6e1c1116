"""Gets a session the hold on its thread that each action needs. Prompts and picks pass through it in order."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable

from dsh_acp_commands.dsh.calls import Opening
from dsh_acp_commands.dsh.link import DshRefused, build_decoders
from dsh_acp_commands.dsh.thread import HELD_ELSEWHERE, NOT_FOUND, OLD_FORMAT
from dsh_acp_commands.dsh.values import Route, Settings
from dsh_acp_commands.session.hold.handover import HeldElsewhere
from dsh_acp_commands.session.hold.holder import Holder
from dsh_acp_commands.session.hold.missed import pass_on_missed
from dsh_acp_commands.session.hold.picks import Picks
from dsh_acp_commands.session.hold.states import Cause, Hold
from dsh_acp_commands.session.inbox import Inbox
from dsh_acp_commands.session.tasks import Tasks
from dsh_acp_commands.signin import default_model
from dsh_acp_commands.view import options


class Taker:
    def __init__(self, holder: Holder, inbox: Inbox, tasks: Tasks) -> None:
        self._holder, self.thread, self._supervisor = holder, holder.thread, holder.thread.supervisor
        self._inbox, self._tasks, self._picks = inbox, tasks, Picks(holder, inbox.note)
        self._taking: asyncio.Task[None] | None = None

    @property
    def is_taking(self) -> bool:
        return self._taking is not None and not self._taking.done()

    async def open(self, how: Opening, source: str | None) -> None:
        supervisor = self._supervisor
        supervisor.wake()
        may_recall = how == "new" and supervisor.is_starting
        remembered = await asyncio.to_thread(supervisor.last_run.recall, self.thread.cwd) if may_recall else None
        if remembered and supervisor.is_starting:
            supervisor.catalogue, self._holder.shown = remembered.catalogue, remembered.state
            return
        route = await default_model.for_new_thread(supervisor)
        try:
            await (self._create(route) if how == "new" else self.thread.open(how, route, source=source))
        except DshRefused as error:
            if how != "resume" or error.kind not in (HELD_ELSEWHERE, OLD_FORMAT):
                raise
            await self.thread.read(route)
            self._holder.step(Cause.READ)
        else:
            self._holder.step(Cause.TAKEN)

    def catch_up_with_dsh(self) -> None:
        """For a thread that was shown from memory. If this fails, the first prompt tries again and says why."""
        if self._holder.hold is Hold.WAITING:
            self._start_taking()

    @contextlib.asynccontextmanager
    async def turn_to_write(
        self, wants_take_over: Callable[[str], Awaitable[bool]] | None = None
    ) -> AsyncIterator[None]:
        """The editor has been told all that changed meanwhile. Later picks and prompts wait for the block's end."""
        async with self._holder.order:
            try:
                await self._own()
            except HeldElsewhere as held:
                if not (held.doing and wants_take_over and await wants_take_over(held.doing)):
                    raise
                await self._own(insist=True)
            yield

    async def choose(self, option_id: str, value: object) -> Settings:
        async with self._holder.order:
            if (change := self._picks.settle_without_dsh(option_id, value)) is not None:
                return change
            await self._own()
            return await self._picks.apply(option_id, value)

    async def close(self) -> None:
        try:
            if self._taking:
                self._taking.cancel()
                await asyncio.wait([self._taking])
            await self.thread.close()
        finally:
            self._holder.step(Cause.CLOSED)

    async def _own(self, *, insist: bool = False) -> None:
        if self._holder.hold is not Hold.OWNED:
            # Stop ends the wait. It cannot end what dsh has begun.
            await asyncio.shield(self._start_taking(insist=insist))
            await self._inbox.caught_up()

    def _start_taking(self, *, insist: bool = False) -> asyncio.Task[None]:
        if self._taking is None or self._taking.done():
            self._taking = self._tasks.spawn(self._take(insist=insist))
            self._taking.add_done_callback(lambda task: task.cancelled() or task.exception())
        return self._taking

    async def _take(self, *, insist: bool) -> None:
        self._holder.shown = self._holder.state
        if self._holder.hold is Hold.WAITING:
            build_decoders()
            await self._create(await default_model.for_new_thread(self._supervisor))
        else:
            await self._resume(insist=insist)
        refused = await self._picks.apply_early()
        self._holder.step(Cause.TAKEN)
        self._inbox.put(self._holder.state)
        if refused:
            raise options.BadOption(f"{refused} Nothing was sent. Check the pickers, then send it again.")

    async def _create(self, route: Route) -> None:
        thread, supervisor = self.thread, self._supervisor
        await thread.open("new", route)
        self._tasks.spawn(
            asyncio.to_thread(supervisor.last_run.remember, thread.cwd, supervisor.catalogue, thread.state)
        )

    async def _resume(self, *, insist: bool) -> None:
        thread, before, crashed = self.thread, self._holder.state, self._holder.hold is Hold.LOST
        files_read = self._holder.files_read
        try:
            await self._holder.handover.take(
                thread.id,
                lambda: thread.open("resume", before.route, may_migrate=True, files_read=files_read),
                insist=insist,
            )
        except DshRefused as error:
            if not crashed or error.kind != NOT_FOUND:
                raise
            await thread.open("new", before.route)  # dsh died before it had stored anything.
        try:
            if not await pass_on_missed(thread, self._inbox, after_crash=crashed) and crashed:
                # The log may have missed the last changes.
                lost = (name for name in Settings.model_fields if getattr(before, name) != getattr(thread.state, name))
                await thread.configure(Settings(**{name: getattr(before, name) for name in lost}))
            if self._holder.hold is Hold.ASLEEP:
                await thread.await_reconnection(before)
        except DshRefused:
            await thread.close()  # Or the next attempt would find it locked by ourselves.
            raise
