"""Finds the repositories that another one's index names. Blocking.

`git status` enters each of them and obeys its settings, even in a folder of dependencies, where we look for none.
"""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from dsh_acp_commands.disk.checkouts import folder_named_by
from dsh_acp_commands.disk.stamps import stamp_at
from dsh_acp_commands.disk.users_git import UsersGit

_SUBMODULE = re.compile(r"\x00160000 [^\t]*\t([^\0]*)")


class Submodules:
    def __init__(self, git: UsersGit) -> None:
        self._git = git
        self._listed: dict[Path, tuple[object, list[Path]]] = {}

    def added_to(self, repositories: Iterable[Path]) -> list[Path]:
        """A repository is a path named `.git`."""
        found = list(repositories)
        seen = set(found)
        for repository in found:
            # git does not follow a link to one, and a link could lead round in a circle.
            new = [
                each
                for each in self._of(repository)
                if each not in seen and each.parent == Path(os.path.realpath(each.parent))
            ]
            seen.update(new)
            found += filter(os.path.lexists, new)
        return found

    def _of(self, repository: Path) -> list[Path]:
        """git is asked again only when the index has changed."""
        stamp = stamp_at(folder_named_by(repository) / "index")
        if stamp is None:
            return []
        if self._listed.get(repository, [None])[0] != stamp:
            entries = self._git.ask(repository.parent, "ls-files", "--stage", "-z") or ""
            names = _SUBMODULE.findall(f"\0{entries}")
            self._listed[repository] = stamp, [repository.parent / name / ".git" for name in names]
        return self._listed[repository][1]
