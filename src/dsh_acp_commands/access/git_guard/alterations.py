"""Tells how git's hooks and settings differ from the note of them, and takes one difference back. Blocking."""

import os
import stat
from collections.abc import Container, Sequence
from pathlib import Path
from typing import NamedTuple

from dsh_acp_commands.access.git_guard import files, settings
from dsh_acp_commands.access.git_guard.files import Files, Guarded, Kind
from dsh_acp_commands.disk.checkouts import folder_named_by
from dsh_acp_commands.disk.paths import real
from dsh_acp_commands.disk.users_git import UsersGit

State = Guarded | list[str] | None
"""What a file is, or the values that a key has."""


class Alteration(NamedTuple):
    path: Path
    key: str
    """The one setting that differs. Empty where the file counts as a whole."""
    before: State
    after: State

    def joined_with(self, other: "Alteration") -> "Alteration":
        """Returns the other, starting where this one started if it is the next change of the same thing."""
        is_next = (other.path, other.key, other.before) == (self.path, self.key, self.after)
        return other._replace(before=self.before) if is_next else other


class ChangedAgain(Exception):
    pass


class Comparison(NamedTuple):
    before: Files
    now: Files
    roots: Sequence[Path]
    pointers: Container[Path]
    """They tie a worktree to its repository, so they may not even be removed."""
    git: UsersGit

    def differing(self) -> list[Path]:
        return sorted(path for path in {*self.before, *self.now} if self.before.get(path) != self.now.get(path))

    def alterations_at(self, path: Path) -> list[Alteration]:
        """Leaves out what cannot make git run anything new."""
        old = self.before.get(path)
        new = self.now.get(path)
        if new is None:
            return [Alteration(path, "", old, None)] if old and self._is_still_needed(path, old) else []
        moved = self._left_behind(path.name)
        if not old and (new in moved or self._is_harmless_pointer(path, new)):
            return []
        if new.kind is Kind.SETTINGS and all(stat.S_ISREG(each.mode) for each in (old, new) if each):
            earlier = next((each.content for each in [old, *moved] if each), b"")
            by_key = self._by_key(path, earlier, new.content)
            if by_key is not None:
                return by_key
        return [Alteration(path, "", old, new)]

    def _by_key(self, path: Path, earlier: bytes, text: bytes) -> list[Alteration] | None:
        def is_in_project(named: str) -> bool:
            return any(map(Path(real(path.parent / named)).is_relative_to, self.roots))

        old = settings.values_in(self.git, earlier)
        new = settings.values_in(self.git, text)
        if old is None or new is None:
            return None
        found = []
        for key in sorted({*old, *new}):
            before, after = old.get(key, []), new.get(key, [])
            if before != after and not all(settings.is_harmless(key, each, is_in_project) for each in before + after):
                found.append(Alteration(path, key, before, after))
        return found

    def _left_behind(self, name: str) -> list[Guarded]:
        """Returns the files of this name whose repository has gone. One that was moved keeps its hooks and settings."""
        named = [(path, each) for path, each in self.before.items() if path.name == name]
        return [each for path, each in named if not self._is_still_needed(path, each)]

    def _is_still_needed(self, path: Path, old: Guarded) -> bool:
        """Returns whether its repository is still there."""
        if path in self.pointers:
            return True
        if path.name == ".git":
            return False
        home = path.parent.parent if old.kind is Kind.HOOK and path.parent.name == "hooks" else path.parent
        return os.path.lexists(home / "HEAD") or (".git" not in path.parts and home.is_dir())

    def _is_harmless_pointer(self, path: Path, new: Guarded) -> bool:
        """A new worktree or submodule leads to a folder that is watched too."""
        if new.kind is not Kind.POINTER or (path.name == "commondir" and path.parent.parent.name != "worktrees"):
            return False
        return any(map(folder_named_by(path).is_relative_to, self.roots))


def take_back(git: UsersGit, alteration: Alteration) -> Guarded | None:
    """Returns the file as it has been written. Writes nothing if it has changed again since."""
    path, key, before, after = alteration
    now = files.read(path, after.kind if isinstance(after, Guarded) else Kind.SETTINGS)
    if isinstance(before, list):
        values = settings.values_in(git, now.content) if now and stat.S_ISREG(now.mode) else None
        if now is None or values is None or values.get(key, []) != after:
            raise ChangedAgain
        before = now._replace(content=settings.with_values(git, now.content, {key: before}))
    elif now != after:
        raise ChangedAgain
    files.write(path, before)
    return files.read(path, before.kind) if before else None
