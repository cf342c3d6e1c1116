"""Looks up what the decider needs to know of the disk for one call."""

import asyncio
import contextlib
import os
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from dsh_acp_commands.access import removals
from dsh_acp_commands.access.command_line import without_leading_cd
from dsh_acp_commands.access.decider import Situation, wider_level, writes_a_file
from dsh_acp_commands.access.git_folders import would_delete_a_ref
from dsh_acp_commands.access.git_guard.inspector import Inspector
from dsh_acp_commands.access.origin import OriginFinder
from dsh_acp_commands.access.rules import Access
from dsh_acp_commands.access.secrets.finder import SecretFinder
from dsh_acp_commands.access.sending.finding import sendings_of
from dsh_acp_commands.changes import losses
from dsh_acp_commands.changes.recorder import Recorder
from dsh_acp_commands.disk.checkouts import top_above
from dsh_acp_commands.disk.landmarks import BULK
from dsh_acp_commands.disk.paths import real
from dsh_acp_commands.disk.users_git import UsersGit
from dsh_acp_commands.dsh import tools
from dsh_acp_commands.dsh.asks import CallProposed
from dsh_acp_commands.view.markdown import short_path

_HOOKS_OF_FETCH_AND_PUSH = ("pre-push", "reference-transaction", "pre-auto-gc", "post-checkout", "push-to-checkout")


class SituationFinder:
    def __init__(
        self,
        folders: Sequence[str],
        secrets: SecretFinder,
        inspector: Inspector,
        git: UsersGit,
        recorder: Recorder,
        origin: OriginFinder,
    ) -> None:
        self._folders = folders
        self._secrets = secrets
        self._inspector = inspector
        self._git = git
        self._recorder = recorder
        self._origin = origin

    async def without_a_copy(self, call: CallProposed) -> list[str]:
        """Returns the names of the files that a command would remove for good."""
        if call.name not in tools.SHELLS or not call.command or call.level == tools.NO_SANDBOX:
            return []
        if not removals.may_remove(call.command):
            return []
        is_powershell = call.name == "pwsh"
        targets = await asyncio.to_thread(
            removals.paths_removed, call.command, Path(call.folder), self._git, powershell=is_powershell
        )
        roots = list(map(Path, self._folders))
        since_ns = self._recorder.spans.prompt_began_ns
        files = await asyncio.to_thread(losses.untracked_data_in, targets, roots, self._git, since_ns)
        copied = await self._recorder.consult(losses.copied_files) if files else None
        return [short_path(path, roots[0]) for path in files if path not in (copied or ())]

    def situation_of(self, call: CallProposed, access: Access) -> Situation:
        """Blocking."""
        path = Path(call.path) if call.path and call.name in (*tools.FILE_READERS, *tools.FILE_WRITERS) else None
        situation = Situation(
            access,
            self._folders,
            sendings=sendings_of(call, self._folders, self._git, self._origin),
            would_half_succeed=call.runner == "landlock"
            and call.level == tools.WORKSPACE_WRITE
            and would_delete_a_ref(call.command or "", Path(call.folder)),
            names_a_secret=bool(path and self._secrets.is_closed(path, access)),
            names_gits_programs=bool(path and writes_a_file(call) and self._inspector.watches(path)),
            writes_a_placeholder=call.name not in tools.HARMLESS
            and any(not _holds(path, each) for each in call.placeholders),
        )
        if call.name not in tools.SHELLS or not call.command or not wider_level(call):
            return situation
        target, line = without_leading_cd(call.command)
        folder = Path(real(Path(call.folder, target)))
        if not call.folder or not folder.is_dir() or not any(map(folder.is_relative_to, self._folders)):
            return situation
        return situation._replace(
            coverable=line, git_runs_project_files="git" in line and self._git_runs_project_files(folder, line)
        )

    def _git_runs_project_files(self, folder: Path, line: str) -> bool:
        """Whether a fetch or a push here could run something that the model can write."""
        hooks = self._git.ask(folder, "rev-parse", "--git-path", "hooks")
        if hooks is None or not BULK.isdisjoint(folder.parts[len(Path(self._folders[0]).parts) :]):
            return True
        place = Path(real(folder / hooks.strip()))
        if self._is_writable(place) and ".git" not in place.parts:
            return True
        # A hook of the user's own usually runs the project's tests.
        if any((place / name).exists() and not _holds(place / name, "git lfs") for name in _HOOKS_OF_FETCH_AND_PUSH):
            return True
        # A push to a folder runs the hooks of the repository there.
        urls = [
            value
            for key, value in self._git.settings(folder) or []
            if re.fullmatch(r"remote\..*url|branch\..*remote", key)
        ]
        words = [word.strip("'\"").removeprefix("--repo=").removeprefix("file://") for word in [*urls, *line.split()]]
        top = top_above(folder) or folder
        places = (Path(real(top / f"{word}{ending}")) for word in words if word != "." for ending in ("", ".git"))
        return "push" in words and any(
            self._is_writable(each) and (os.path.lexists(each / "HEAD") or os.path.lexists(each / ".git"))
            for each in places
        )

    def _is_writable(self, path: Path) -> bool:
        return any(map(path.is_relative_to, [*self._folders, real("/tmp"), real(tempfile.gettempdir())]))


def _holds(path: Path | None, text: str) -> bool:
    with contextlib.suppress(OSError):
        return (
            path is not None and path.is_file() and path.stat().st_size < 2**24 and text.encode() in path.read_bytes()
        )
    return False
