"""A thread's view of its project's access file, off the event loop."""

import asyncio
import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from dsh_acp_commands.access.git_folders import GitFolders, git_folders
from dsh_acp_commands.access.rules import Access, Rule
from dsh_acp_commands.access.store import AccessFile, RulesUnusable
from dsh_acp_commands.view.markdown import inline

T = TypeVar("T")


class ProjectAccess:
    def __init__(self, folders: Sequence[str], say_once: Callable[[str], None]) -> None:
        self.folders, self.file, self._say_once = folders, AccessFile(folders), say_once
        self.is_damaged = False
        """As of the last reading."""
        self.last_read = Access.model_construct()

    @functools.cached_property
    def git(self) -> GitFolders:
        """As they were before the thread's first call."""
        return git_folders(list(map(Path, self.folders)))

    async def with_access(self, work: Callable[[Access], T]) -> T:
        """Does blocking work with the file as it is now. One that cannot be used grants nothing, and is named."""
        try:
            result = await asyncio.to_thread(lambda: work(self._read()))
            while self.file.conflicts:
                self._say_once(self.file.conflicts.pop())
            return result
        except RulesUnusable as reason:
            self.is_damaged = True
            self._say_once(
                f"**This project's rules cannot be read:** {inline(str(reason))}. Until then, every command asks first."
            )
            return await asyncio.to_thread(work, Access(hidden=self.last_read.hidden))

    def _read(self) -> Access:
        access = self.file.read()
        self.is_damaged, self.last_read = False, access
        return access

    async def add_rule(self, rule: Rule) -> None:
        try:
            await asyncio.to_thread(self.file.change, lambda access: access.with_rule(rule))
        except RulesUnusable as reason:
            self._say_once(f"**The command is allowed this once, but the rule was not saved:** {inline(str(reason))}.")
