"""Owns the state of a session's hold on its thread."""

import asyncio

from dsh_acp_commands.dsh.thread import Thread
from dsh_acp_commands.dsh.values import ThreadState
from dsh_acp_commands.session.hold import states
from dsh_acp_commands.session.hold.handover import GiveUp, Handover, Presence
from dsh_acp_commands.session.hold.states import Cause, Hold


class Holder:
    def __init__(self, thread: Thread, handover: Handover, give_up: GiveUp) -> None:
        self.thread, self.handover, self._give_up = thread, handover, give_up
        self.hold = Hold.WAITING
        self.times_taken = 0
        self._published: tuple[int, Presence] | None = None
        self.order = asyncio.Lock()
        """Prompts, picks and releases take turns under it."""
        self.shown: ThreadState | None = None
        """What the pickers show while dsh's state is not yet the one that counts."""
        self.files_read: dict[str, str] = {}
        """dsh keeps these in memory alone, and would have the model read each file again after a sleep."""

    @property
    def state(self) -> ThreadState:
        return self.shown or self.thread.state

    def publish(self, presence: Presence) -> None:
        if self.hold is Hold.OWNED and self._published != (self.times_taken, presence):
            self._published = self.times_taken, presence
            self.handover.publish(self.thread.id, presence)

    async def presence_elsewhere(self) -> Presence | None:
        if self.hold in (Hold.OWNED, Hold.WAITING):
            return None
        return await asyncio.to_thread(self.handover.presence_of, self.thread.id)

    def step(self, cause: Cause) -> None:
        if self.hold is Hold.OWNED:
            self.shown = self.thread.state
        self.hold = states.after(self.hold, cause)
        if self.hold is Hold.OWNED:
            self.shown = None
            self.times_taken += 1
            self.handover.hold(self.thread.id, self._give_up)
        else:
            self.handover.drop(self.thread.id)
