"""Shows what another process adds to a thread's log, until its goal has ended."""

import asyncio
import functools
import time

from dsh_acp_commands.dsh import events
from dsh_acp_commands.session.hold.holder import Holder
from dsh_acp_commands.session.hold.states import Hold
from dsh_acp_commands.session.hold.taking import Taker
from dsh_acp_commands.session.parts import Parts
from dsh_acp_commands.view.projection import Projection

_SHORTEST_PAUSE_SECONDS = 0.3
_LONGEST_PAUSE_SECONDS = 4
# Each look decodes the whole log, so a long one is looked at less often.
_PAUSE_TO_LOOK = 10


class Watcher:
    def __init__(self, holder: Holder, taker: Taker, parts: Parts) -> None:
        self._holder = holder
        self._taker = taker
        self._parts = parts
        self.has_shown_anything = False

    async def until_the_end(self) -> None:
        while await self.is_running():
            began = time.monotonic()
            await self.show_news()
            pause = _PAUSE_TO_LOOK * (time.monotonic() - began)
            await asyncio.sleep(min(max(pause, _SHORTEST_PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS))
        await self.show_news()
        await self._report_if_cut_off()

    async def is_running(self) -> bool:
        presence = await self._holder.presence_elsewhere()
        return bool(presence and presence.is_away)

    async def show_news(self) -> None:
        async with self._holder.order:
            if self._holder.hold is Hold.OWNED or self._taker.is_taking:
                return  # Taking the thread has shown the rest.
            async for event in self._parts.thread.unseen():
                self.has_shown_anything = True
                self._parts.tally.follow(event)
                if isinstance(event, events.GoalReported):
                    self._parts.tally.reports.append(event.report)
                self._parts.inbox.show(functools.partial(Projection.replay, event=event))
                await self._parts.editor.room()

    async def _report_if_cut_off(self) -> None:
        thread = self._parts.thread
        if self._holder.hold is Hold.OWNED or await self._holder.presence_elsewhere():
            return
        await thread.read(self._holder.state.route)
        if thread.state.is_report_due:
            self._parts.tally.was_stopped = True
            async with self._taker.turn_to_write():
                await (await self._parts.features()).after_taking(self._holder.times_taken)
