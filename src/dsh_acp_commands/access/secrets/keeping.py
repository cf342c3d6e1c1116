"""Keeps the plugin's list of a thread's secret values up to date."""

import os
import re
from pathlib import Path

from dsh_acp_commands.access.origin import OriginFinder
from dsh_acp_commands.access.project import ProjectAccess
from dsh_acp_commands.access.secrets.finder import SecretFinder
from dsh_acp_commands.disk.landmarks import Landmarks
from dsh_acp_commands.disk.users_git import UsersGit
from dsh_acp_commands.dsh.asks import ResultReady
from dsh_acp_commands.dsh.thread import Thread

_COULD_BE_A_PATH = re.compile(r"[\w./~\\:-]{2,300}")
_MOST_WORDS = 100


class SecretKeeper:
    def __init__(
        self, thread: Thread, project: ProjectAccess, landmarks: Landmarks, git: UsersGit, origin: OriginFinder
    ) -> None:
        self._thread = thread
        self._project = project
        of_servers = {
            name: value
            for each in thread.project.servers
            for part in ("env", "headers")
            for name, value in each.get(part, {}).items()
        }
        given = {name: value.removeprefix("Bearer ") for name, value in (dict(os.environ) | of_servers).items()}
        self.finder = SecretFinder(list(map(Path, project.folders)), landmarks, git, origin, given)

    async def update(self, result: ResultReady | None = None) -> None:
        withheld = await self._project.with_access(
            lambda now: self.finder.look(now, everywhere=True, named=_files_named_by(result) if result else [])
        )
        await self._thread.withhold(withheld)


def _files_named_by(result: ResultReady) -> list[Path]:
    words = [*dict.fromkeys(_COULD_BE_A_PATH.findall(result.command or ""))][:_MOST_WORDS]
    places = [os.path.normpath(Path(result.folder, os.path.expanduser(word))) for word in words]  # noqa: PTH111
    return [Path(each) for each in [*places, result.path] if each and os.path.isfile(each)]  # noqa: PTH113
