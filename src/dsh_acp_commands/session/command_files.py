"""The commands and skills that the user has written for other agents, as they are on the disk now."""

import asyncio
from collections.abc import Callable, Sequence

from dsh_acp_commands.commands.written.finding import Finder, Found

_LOOK_SECONDS = 2


class CommandFiles:
    def __init__(self, folders: Sequence[str]) -> None:
        self._finder = Finder(folders)
        self.found = Found()

    async def find(self) -> None:
        self.found = await asyncio.to_thread(self._finder.find)

    async def follow(self, on_change: Callable[[], None]) -> None:
        """Zed refuses a command that is not in its menu, so a new file cannot wait for the next prompt."""
        shown = self.found
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            await self.find()
            if self.found != shown:
                shown = self.found
                on_change()
