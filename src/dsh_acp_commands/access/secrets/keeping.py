"""Keeps the plugin's list of a thread's secret values up to date."""

import os
import re
from pathlib import Path

from dsh_acp_commands.access.project import ProjectAccess
from dsh_acp_commands.access.secrets.finder import SecretFinder
from dsh_acp_commands.disk.landmarks import Landmarks
from dsh_acp_commands.disk.users_git import UsersGit
from dsh_acp_commands.dsh.asks import ResultReady
from dsh_acp_commands.dsh.thread import Thread

_NAMED_DOTENV = re.compile(r"[\w./~\\:-]{0,300}\.env[\w.]*")


class SecretKeeper:
    def __init__(self, thread: Thread, project: ProjectAccess, landmarks: Landmarks, git: UsersGit) -> None:
        self._thread, self._project = thread, project
        of_servers = {
            name: value
            for each in thread.project.servers
            for part in ("env", "headers")
            for name, value in each.get(part, {}).items()
        }
        settings = {name: value.removeprefix("Bearer ") for name, value in (dict(os.environ) | of_servers).items()}
        self.finder = SecretFinder(Path(project.folders[0]), landmarks, git, settings)

    async def update(self, result: ResultReady | None = None) -> None:
        named = [Path(result.path)] if result and result.path else []
        if result and result.command:
            named += [Path(result.folder, os.path.expanduser(word)) for word in _NAMED_DOTENV.findall(result.command)]  # noqa: PTH111
        withheld = await self._project.with_access(lambda now: self.finder.look(now, everywhere=True, named=named))
        await self._thread.withhold(withheld)
