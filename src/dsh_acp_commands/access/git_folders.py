"""What git must write outside the project, in a linked worktree or in a repository's subfolder. Blocking."""

import contextlib
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from dsh_acp_commands.access.command_line import all_commands
from dsh_acp_commands.disk.checkouts import checkout_of

_SHARED = ("objects", "refs", "logs", "reftable", "lfs", "rr-cache")
_DECIDE_WHAT_GIT_RUNS = ("config", "config.worktree", "commondir", "hooks")
_DELETES_A_REF = re.compile(
    r"git (rebase|cherry-pick|revert|am|bisect|gc|pack-refs|stash (pop|drop|clear|branch)"
    r"|remote (prune|remove|rm|rename)"
    r"|(branch|tag|update-ref)( .*)? (-\w*[dDmM]|--delete|--move)|pull( .*)? (-r|--rebase\S*)"
    r"|(fetch|pull|push)( .*)? (-[pd]|--prune\S*|--delete))( |$)"
)


class GitFolders(NamedTuple):
    writable: list[Path]
    closed: list[Path]
    """Inside those, and read-only where the system can see to that. The git guard watches them everywhere."""
    pointers: list[Path]
    """They tie a worktree to its repository, and so to its rules."""
    shared: list[Path]
    """A worktree's common folder. To delete any ref git makes a lock there, so new names must be allowed in it."""
    creatable: list[Path]
    """The hooks and settings that could be among those new names."""

    @property
    def guarded(self) -> list[Path]:
        return [*self.writable, *self.creatable]

    def prepare_for_landlock(self) -> None:
        """It opens only what exists, and a fresh bare clone lacks the folder in which a commit is logged."""
        for common in self.shared:
            with contextlib.suppress(OSError):
                (common / "logs").mkdir(exist_ok=True)


def git_folders(roots: Sequence[Path]) -> GitFolders:
    found = GitFolders([], [], [], [], [])
    for root in roots:
        checkout = checkout_of(root)
        # A repository of the home folder holds the user's settings, and is no part of any project in it.
        if not checkout or Path.home().resolve().is_relative_to(checkout.top):
            continue
        own, common = checkout.own, checkout.common
        if checkout.is_linked:
            pointers = [checkout.top / ".git", own / "gitdir", own / "commondir"]
            found.writable.extend([own, *(common / name for name in _SHARED)])
            found.closed.extend([*pointers, own / "config.worktree"])
            found.pointers.extend(pointers)
            if not any(map(common.is_relative_to, roots)):
                found.shared.append(common)
                settings = (common / name for name in _DECIDE_WHAT_GIT_RUNS)
                found.creatable.extend(each for each in settings if each.is_symlink() or not os.path.lexists(each))
        elif checkout.top != root:
            found.writable.append(common)
            found.closed.extend([common / "config", common / "hooks"])
    return found


def would_delete_a_ref(line: str, folder: Path) -> bool:
    """Only in a linked worktree."""
    checkout = checkout_of(folder) if "git" in line else None
    if not checkout or not checkout.is_linked:
        return False
    commands = [" ".join(each) for each in all_commands(line, powershell=False) if "--help" not in each]
    is_unfinished = any((checkout.own / name).exists() for name in ("CHERRY_PICK_HEAD", "REVERT_HEAD"))
    return any(_DELETES_A_REF.match(each) or (is_unfinished and each.startswith("git commit")) for each in commands)
