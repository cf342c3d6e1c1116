"""A thread's view of its project's access file, off the event loop."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from dsh_acp_commands.access.rules import Access
from dsh_acp_commands.access.store import AccessFile, RulesUnusable
from dsh_acp_commands.disk.paths import real
from dsh_acp_commands.view.markdown import inline

T = TypeVar("T")


class ProjectAccess:
    def __init__(self, folders: Sequence[str], say_once: Callable[[str], None]) -> None:
        self.folders, self.file, self.say_once = folders, AccessFile(folders), say_once
        self.is_damaged = False
        """As of the last reading."""
        self.last_read = Access.model_construct()

    async def with_access(self, work: Callable[[Access], T]) -> T:
        """Does blocking work with the file as it is now. One that cannot be used grants nothing, and is named."""
        try:
            result = await asyncio.to_thread(lambda: work(self._read()))
            while self.file.conflicts:
                self.say_once(self.file.conflicts.pop())
            return result
        except RulesUnusable as reason:
            self.is_damaged = True
            self.say_once(
                f"**This project's rules cannot be read:** {inline(str(reason))}. Until then, every command asks first."
            )
            return await asyncio.to_thread(lambda: work(self._still_hidden()))

    async def follow_a_move(self, earlier_folders: Sequence[str]) -> None:
        """A project that has been renamed keeps its rules."""
        for folder in earlier_folders:
            self.file.take_in(Path(real(folder)))
        if earlier_folders:
            await self.with_access(lambda _: None)

    def _still_hidden(self) -> Access:
        return Access(hidden=list(dict.fromkeys([*self.last_read.hidden, *self.file.hidden_despite_damage()])))

    def _read(self) -> Access:
        access = self.file.read()
        if access.hidden != self.last_read.hidden:
            self.file.copy_hidden(access)
        self.is_damaged, self.last_read = False, access
        return access

    async def remember(self, edit: Callable[[Access], Access]) -> None:
        """For an answer that is to last."""
        try:
            await asyncio.to_thread(self.file.change, edit)
        except RulesUnusable as reason:
            self.say_once(f"**The command is allowed this once, but the rule was not saved:** {inline(str(reason))}.")
