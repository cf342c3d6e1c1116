"""Applies the user's picks. One that is made while dsh starts is shown at once, and applied later."""

import collections
from collections.abc import Callable

from dsh_acp_commands.dsh.link import DshRefused
from dsh_acp_commands.dsh.values import Settings
from dsh_acp_commands.session.hold.holder import Holder
from dsh_acp_commands.session.hold.states import Hold
from dsh_acp_commands.view import options
from dsh_acp_commands.view.markdown import inline


class Picks:
    def __init__(self, holder: Holder, say: Callable[[str], None]) -> None:
        self._holder, self._supervisor, self._say = holder, holder.thread.supervisor, say
        self._early: collections.deque[tuple[str, object]] = collections.deque()

    def settle_without_dsh(self, option_id: str, value: object) -> Settings | None:
        """Returns the change, or None if the pick needs dsh."""
        holder, catalogue = self._holder, self._supervisor.catalogue
        try:
            change = options.change_for(catalogue, holder.state, option_id, value)
        except options.BadOption:
            if holder.hold is not Hold.WAITING:
                raise
            return None
        if holder.hold is not Hold.WAITING:
            return change if change == Settings() else None
        self._early.append((option_id, value))
        holder.shown = options.foreseen(catalogue, holder.state, change)
        return change

    async def apply(self, option_id: str, value: object) -> Settings:
        change = options.change_for(self._supervisor.catalogue, self._holder.thread.state, option_id, value)
        await self._holder.thread.configure(change)
        return change

    async def apply_early(self) -> str | None:
        """Returns why one of them was refused, if one was."""
        refused = None
        while self._early:
            try:
                await self.apply(*self._early[0])
            except (options.BadOption, DshRefused) as error:
                refused = f"dsh did not take a choice that you made while it started: {error}"
                self._say(inline(refused))
            self._early.popleft()
        return refused
