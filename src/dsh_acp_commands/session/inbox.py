"""A session's inbox: everything that can change it, or be shown, in one order."""

import asyncio
import collections
from collections.abc import Callable
from typing import NamedTuple

from dsh_acp_commands.dsh.events import Crashed, Event
from dsh_acp_commands.protocol.updates import Update
from dsh_acp_commands.session import turns
from dsh_acp_commands.view.projection import Projection


class Show(NamedTuple):
    """Updates that are made when their turn comes, from the view as it is then."""

    make: Callable[[Projection], list[Update]]


class Barrier(NamedTuple):
    """The pickers and the menu are brought up to date here."""

    reached: asyncio.Event


class Missed(NamedTuple):
    """An event that happened while this window did not hold the thread."""

    event: Event


Item = Event | Missed | Crashed | turns.Submitted | turns.Admitted | turns.Cancelled | turns.Settled | Show | Barrier


class Inbox:
    def __init__(self) -> None:
        self._ready: asyncio.Queue[Item] = asyncio.Queue()
        self._held: collections.deque[tuple[Item, asyncio.Task[None] | None]] = collections.deque()
        self._abandoned = False
        self._noted: set[str] = set()
        self.get = self._ready.get
        self.warn: Callable[[str], None] = self.note
        """For a note that must be kept in the thread where nobody reads along."""

    def put(self, item: Item, *, after: asyncio.Task[None] | None = None) -> None:
        """An item that needs a task's work keeps its place in the order. Stop cuts that work short."""
        self._held.append((item, after))
        if after:
            after.add_done_callback(self._pass_on)
        if isinstance(item, turns.Cancelled):
            for _, task in self._held:
                if task:
                    task.cancel()
        self._pass_on()

    def show(self, make: Callable[[Projection], list[Update]]) -> None:
        self.put(Show(make))

    def note(self, markdown: str) -> None:
        self.show(lambda view: view.note(markdown))

    def note_once(self, markdown: str) -> None:
        if markdown not in self._noted:
            self._noted.add(markdown)
            self.warn(markdown)

    async def caught_up(self) -> None:
        """Returns once everything put in so far has been handled, or never will be."""
        if not self._abandoned:
            barrier = Barrier(asyncio.Event())
            self.put(barrier)
            await barrier.reached.wait()

    def abandon(self) -> None:
        self._abandoned = True
        left = [self._ready.get_nowait() for _ in range(self._ready.qsize())] + [item for item, _ in self._held]
        for item in left:
            if isinstance(item, Barrier):
                item.reached.set()

    def _pass_on(self, _: object = None) -> None:
        while self._held and ((task := self._held[0][1]) is None or task.done()):
            self._ready.put_nowait(self._held.popleft()[0])
