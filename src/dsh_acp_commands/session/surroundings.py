"""Tells dsh what can change around an open thread: its sandbox and secrets, the user's files for agents, the date."""

import asyncio
import platform
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from dsh_acp_commands.access import caches
from dsh_acp_commands.access.project import ProjectAccess
from dsh_acp_commands.access.rules import Access
from dsh_acp_commands.access.sandbox import sandbox_for
from dsh_acp_commands.commands.written import imports, running
from dsh_acp_commands.commands.written.finding import Finder, Found
from dsh_acp_commands.dsh import values
from dsh_acp_commands.dsh.thread import Thread
from dsh_acp_commands.view.markdown import code, inline

if TYPE_CHECKING:
    from dsh_acp_commands.access.secrets.finder import SecretFinder

_LOOK_SECONDS = 2


class Surroundings:
    def __init__(
        self,
        thread: Thread,
        access: ProjectAccess,
        secrets: Callable[[], "SecretFinder"],
        say_once: Callable[[str], None],
    ) -> None:
        self._thread, self._access, self._secrets, self._say_once = thread, access, secrets, say_once
        self._finder = Finder(thread.project.folders)
        self.written = Found()
        self._sandbox: tuple[Access, values.Sandbox, str] | None = None
        self._imports = ""
        self._has_had_a_call = False

    async def find_files(self) -> None:
        self.written = await asyncio.to_thread(self._finder.find)

    async def follow_files(self, on_change: Callable[[], None]) -> None:
        """Zed refuses a command that is not in its menu, so a new file cannot wait for the next prompt."""
        shown = self.written
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            await self.find_files()
            if self.written != shown:
                shown = self.written
                on_change()

    async def update_for_a_prompt(self) -> None:
        def gather(access: Access) -> tuple[values.Surroundings, list[values.Withheld], list[tuple[Path, str]]]:
            self._imports, unusable = imports.imported(self._thread.project.folders)
            return self._gather(access), self._secrets().look(access, everywhere=False), unusable

        self._has_had_a_call = False
        surroundings, withheld, unusable = await self._access.with_access(gather)
        for path, reason in [*self.written.unusable, *unusable]:
            self._say_once(f"{code(str(path))} is not used: {inline(reason)}.")
        await self._thread.withhold(withheld)
        await self._thread.surround(surroundings)

    async def update_for_a_call(self, *, afresh: bool = False) -> Access:
        """Returns the project's rules as they are now."""
        if afresh or not self._has_had_a_call:
            # A folder or a key may have come or gone since the last prompt, which matters only to what now runs.
            self._sandbox, self._has_had_a_call = None, True
        access, surroundings = await self._access.with_access(lambda now: (now, self._gather(now)))
        await self._thread.surround(surroundings)
        return access

    async def update_after_a_ruling(self) -> None:
        """The ruling has just read the rules, so the disk is needed again only if they have changed."""
        access = self._access.last_read
        if self._has_had_a_call and self._sandbox and self._sandbox[0] == access and not self._access.is_damaged:
            await self._thread.surround(self._gather(access))
        else:
            await self.update_for_a_call()

    async def trim_caches(self) -> None:
        await asyncio.to_thread(caches.trim)

    def _gather(self, access: Access) -> values.Surroundings:
        folders = self._thread.project.folders
        if not (known := self._sandbox) or known[0] != access:
            sandbox, of_sandbox = sandbox_for(access, self._access, self._thread.supervisor.launch)
            known = self._sandbox = (
                access,
                sandbox.replacing(masked=self._secrets().masked(access, folders)),
                of_sandbox,
            )
        _, sandbox, of_sandbox = known
        # dsh adds this at the end of the history whenever it changes, so a new day costs no cache.
        system = platform.system().replace("Darwin", "macOS")
        today = f"Today is {date.today():%A %Y-%m-%d}. The user's system is {system} on {platform.machine()}."
        skills = list(filter(None, map(running.for_the_model, self.written.files)))
        briefing = f"{of_sandbox}\n\n{today}"
        return values.Surroundings(
            sandbox=sandbox, briefing=briefing, imports=self._imports, skills=skills, check=access.check
        )
