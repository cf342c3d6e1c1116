"""Closes a thread in dsh, so that dsh can sleep or another window can have it."""

from collections.abc import Awaitable, Callable
from typing import Protocol

from dsh_acp_commands.dsh.launch import DshUnavailable
from dsh_acp_commands.dsh.link import DshRefused
from dsh_acp_commands.dsh.sleep import would_lose_something
from dsh_acp_commands.dsh.values import Occupation
from dsh_acp_commands.session.hold.handover import Presence
from dsh_acp_commands.session.hold.holder import Holder
from dsh_acp_commands.session.hold.states import Cause, Hold
from dsh_acp_commands.session.hold.taking import Taker
from dsh_acp_commands.view.markdown import inline
from dsh_acp_commands.view.notices import not_stored


class Work(Protocol):
    """The session's prompts, and whatever dsh does for it."""

    @property
    def presence(self) -> Presence: ...

    @property
    def doing(self) -> str | None: ...

    async def stop_all(self) -> None: ...


class LettingGo:
    def __init__(self, holder: Holder, taker: Taker, work: Work, say: Callable[[str], None]) -> None:
        self._holder, self._thread, self._taker, self._work, self._say = holder, holder.thread, taker, work, say

    async def can_sleep(self) -> bool:
        if self._is_in_use():
            return False
        if not self._is_owned():
            return True
        activity = await self._thread.calls.activity()
        self._holder.files_read = activity.files_read
        return not would_lose_something(activity, (await self._thread.supervisor.hello()).packages)

    async def fall_asleep(self) -> None:
        # A whole prompt may have come and gone while the other threads were asked.
        if not await self.can_sleep() or self._is_in_use():
            return
        async with self._holder.order:
            await self._release(Cause.SLEPT, self._thread.calls.release)
            if not self._is_owned():
                self._thread.detach()

    async def give_up(self, stops_first: bool) -> Occupation | None:
        """Hands the thread to another window, or returns what keeps it here."""
        if stops_first:
            await self._work.stop_all()
        elif self._is_in_use():
            presence = self._work.presence
            return Occupation(work=self._work.doing, is_waiting=presence.state == "waiting", is_away=presence.is_away)
        async with self._holder.order:
            if stops_first and self._is_owned():
                self._say("**Another window has taken this thread over.** Its work here was stopped.")
            calls = self._thread.calls
            return await self._release(Cause.HANDED_OVER, calls.close if stops_first else calls.release)

    async def leave(self) -> None:
        """Lets the thread go though a prompt is open. Its jobs end."""
        async with self._holder.order:
            await self._release(Cause.HANDED_OVER, self._thread.calls.close)

    def _is_owned(self) -> bool:
        return self._holder.hold is Hold.OWNED

    def _is_in_use(self) -> bool:
        return self._work.presence.state != "idle" or self._holder.order.locked() or self._taker.is_taking

    async def _release(self, cause: Cause, close: Callable[[], Awaitable[Occupation | None]]) -> Occupation | None:
        try:
            if self._is_owned() and (kept_for := await close()):
                return kept_for
        except DshUnavailable:
            pass  # The lock went with dsh, and the crash is reported by itself.
        except DshRefused as error:  # The plugin closes the thread whatever fails on the way.
            self._say(inline(not_stored(str(error))))
        if self._is_owned():
            self._holder.step(cause)
        return None
