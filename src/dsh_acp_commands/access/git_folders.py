"""What a commit must write outside the project, in a linked worktree or in a repository's subfolder. Blocking."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from dsh_acp_commands.disk.checkouts import checkout_of

_SHARED = ("objects", "refs", "logs", "reftable", "lfs", "rr-cache")


class GitFolders(NamedTuple):
    writable: list[Path]
    closed: list[Path]
    """Inside those, and read-only where the system can see to that. The git guard watches them everywhere."""
    pointers: list[Path]
    """They tie a worktree to its repository, and so to its rules."""


def git_folders(roots: Sequence[Path]) -> GitFolders:
    found = GitFolders([], [], [])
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
        elif checkout.top != root:
            found.writable.append(common)
            found.closed.extend([common / "config", common / "hooks"])
    return found
