"""A session's inbox: everything that can change it, or be shown, in one order."""

import asyncio
from dataclasses import dataclass

from dsh_acp_commands.core import turns
from dsh_acp_commands.core.updates import Json
from dsh_acp_commands.dsh.events import Event


@dataclass(frozen=True)
class Note:
    markdown: str


@dataclass(frozen=True)
class Show:
    update: Json


@dataclass(frozen=True)
class Barrier:
    reached: asyncio.Event


Item = Event | turns.Submitted | turns.Admitted | turns.Cancelled | turns.Settled | Note | Show | Barrier


class Inbox(asyncio.Queue[Item]):
    _abandoned = False

    async def caught_up(self) -> None:
        """Returns once everything put in so far has been handled, or never will be."""
        if not self._abandoned:
            barrier = Barrier(asyncio.Event())
            self.put_nowait(barrier)
            await barrier.reached.wait()

    def abandon(self) -> None:
        self._abandoned = True
        while not self.empty():
            if isinstance(item := self.get_nowait(), Barrier):
                item.reached.set()
