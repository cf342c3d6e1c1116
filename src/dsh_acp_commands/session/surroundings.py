"""Tells dsh what can change around an open thread: its sandbox and secrets, the user's files for agents, the date."""

import asyncio
import platform
import tempfile
from datetime import date
from pathlib import Path

from dsh_acp_commands.access import caches, rule_slips
from dsh_acp_commands.access.explaining import Scene, explanation
from dsh_acp_commands.access.git_folders import GitFolders
from dsh_acp_commands.access.rules import Access
from dsh_acp_commands.access.sandbox import sandbox_for
from dsh_acp_commands.access.secrets import variables
from dsh_acp_commands.access.secrets.finder import SecretFinder
from dsh_acp_commands.commands.written import imports, running
from dsh_acp_commands.disk.paths import real
from dsh_acp_commands.dsh import place_values, tools
from dsh_acp_commands.session.parts import Parts
from dsh_acp_commands.view.markdown import code, inline


class Surroundings:
    def __init__(self, parts: Parts, git: GitFolders, secrets: SecretFinder) -> None:
        self._thread = parts.thread
        self._access = parts.access
        self._command_files = parts.command_files
        self._say_once = parts.inbox.note_once
        self._git = git
        self._secrets = secrets
        self._sandbox: tuple[Access, place_values.Sandbox, str] | None = None
        self._imports = ""
        self._has_had_a_call = False

    async def update_for_a_prompt(self) -> None:
        def gather(
            access: Access,
        ) -> tuple[place_values.Surroundings, list[place_values.Withheld], list[tuple[Path, str]]]:
            self._imports, unusable = imports.imported(self._thread.project.folders)
            return self._gather(access), self._secrets.look(access, everywhere=False), unusable

        self._has_had_a_call = False
        surroundings, withheld, unusable = await self._access.with_access(gather)
        for path, reason in [*self._command_files.found.unusable, *unusable]:
            self._say_once(f"{code(str(path))} is not used: {inline(reason)}.")
        for objection in filter(None, map(rule_slips.objection_to, self._access.last_read.rules)):
            self._say_once(f"{objection} `/access` lists the rules, and `/access remove N` removes one.")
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

    async def explain(self, command: str, output: str, level: str | None) -> str | None:
        """Returns how the sandbox is the cause of this output, if it is."""
        if not self._sandbox or level not in (tools.READ_ONLY, tools.WORKSPACE_WRITE):
            return None
        sandbox = self._sandbox[1]
        folders = self._thread.project.folders
        writable = [*folders, *sandbox.writable, *sandbox.of_project, real("/tmp"), real(tempfile.gettempdir())]
        scene = Scene(command, output, level, folders, writable if level == tools.WORKSPACE_WRITE else [])
        return await asyncio.to_thread(explanation, scene)

    async def trim_caches(self) -> None:
        await asyncio.to_thread(caches.trim)

    def _gather(self, access: Access) -> place_values.Surroundings:
        folders = self._thread.project.folders
        if not (known := self._sandbox) or known[0] != access:
            sandbox, of_sandbox = sandbox_for(access, self._access, self._git, self._thread.supervisor.launch)
            known = self._sandbox = (
                access,
                sandbox.replacing(masked=self._secrets.masked(access, folders)),
                f"{of_sandbox} {variables.briefing(access.variables)}".rstrip(),
            )
        _, sandbox, of_sandbox = known
        # dsh adds this at the end of the history whenever it changes, so a new day costs no cache.
        system = platform.system().replace("Darwin", "macOS")
        today = f"Today is {date.today():%A %Y-%m-%d}. The user's system is {system} on {platform.machine()}."
        skills = list(filter(None, map(running.for_the_model, self._command_files.found.files)))
        briefing = f"{of_sandbox}\n\n{today}"
        return place_values.Surroundings(
            sandbox=sandbox,
            variables=variables.let_through(access.variables),
            briefing=briefing,
            imports=self._imports,
            skills=skills,
            check=access.check,
        )
