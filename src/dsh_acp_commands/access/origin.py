"""What the project's repositories were before a thread could change them. The thread's log keeps that."""

import asyncio
import threading
from collections.abc import Sequence
from pathlib import Path

from dsh_acp_commands.access.sending.pushes import push_addresses
from dsh_acp_commands.disk.checkouts import top_above
from dsh_acp_commands.disk.landmarks import Landmarks
from dsh_acp_commands.disk.users_git import UsersGit
from dsh_acp_commands.dsh.thread import Thread
from dsh_acp_commands.dsh.values import Origin


class OriginFinder:
    def __init__(self, thread: Thread, roots: Sequence[Path], landmarks: Landmarks, git: UsersGit) -> None:
        self._thread = thread
        self._roots = roots
        self._landmarks = landmarks
        self._git = git
        self._lock = threading.Lock()
        self._found: Origin | None = None

    def find(self) -> Origin:
        """Blocking. A thread that calls no tool may never need it."""
        with self._lock:
            self._found = self._found or self._as_recorded() or self._as_it_is()
            return self._found

    async def keep(self) -> None:
        """For before a call that can change anything."""
        if not self._thread.state.origin:
            await self._thread.calls.record_origin(origin=await asyncio.to_thread(self.find))

    def _as_recorded(self) -> Origin | None:
        origin = self._thread.state.origin
        if not origin:
            return None
        # The project may have been renamed since.
        moved_to = str(top_above(self._roots[0]))
        commits = {top if Path(top).exists() else moved_to: commit for top, commit in origin.commits.items()}
        return origin.replacing(commits=commits)

    def _as_it_is(self) -> Origin:
        tops = self._landmarks.repository_tops()
        heads = {str(top): self._git.words(top, "rev-parse", "--verify", "-q", "HEAD") for top in tops}
        remotes = {address for top in tops for each in push_addresses(self._git, top).values() for address in each}
        return Origin(commits={top: head[0] for top, head in heads.items() if head}, remotes=sorted(remotes))
