"""Puts back what a call has changed of git's hooks and settings. Blocking.

All threads and windows of a project share one note of how things were, under a lock. It is renewed only while no call
is open, so one thread never takes another's planted hook for the user's, and a crash loses nothing.
docs/formats.md has the format.
"""

import contextlib
import itertools
import json
import os
import stat
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from dsh_acp_commands.access.git_guard import files, settings
from dsh_acp_commands.access.git_guard.files import Elsewhere, Files, Guarded, Kind
from dsh_acp_commands.access.git_guard.submodules import Submodules
from dsh_acp_commands.disk import folders, owners
from dsh_acp_commands.disk.atomic import write_atomically
from dsh_acp_commands.disk.landmarks import Landmarks
from dsh_acp_commands.disk.paths import real
from dsh_acp_commands.disk.users_git import UsersGit

_LOCK_SECONDS = 30


class PutBack(NamedTuple):
    path: Path
    changed: Guarded | None
    """What the call had made of it."""
    keys: Sequence[str] = ()


class GitGuard:
    def __init__(
        self, roots: Sequence[Path], landmarks: Landmarks, git: UsersGit, pointers: Sequence[Path] = ()
    ) -> None:
        """`roots` are all that the model can write, the main folder first. `pointers` may not even be removed."""
        self._pointers = dict.fromkeys(pointers, Kind.POINTER)
        self._roots, self._landmarks, self._git = roots, landmarks, git
        self._folder = folders.state() / "git-guard" / folders.project_key(roots[0])
        self._lock = FileLock(self._folder / "lock", timeout=_LOCK_SECONDS)
        self._submodules = Submodules(git)
        self._above = [folder / ".git" for folder in roots[0].parents]
        self._elsewhere: tuple[Files | None, Elsewhere] = None, {}

    def watches(self, path: Path) -> bool:
        """Whether writing this real path could change what git runs."""
        parts = [part.lower().rstrip(". ") for part in path.parts]
        if ".git" in parts:
            return (
                parts[-1] in (".git", "config", "config.worktree", "commondir", "gitdir")
                or "hooks" in parts[parts.index(".git") :]
            )
        found, elsewhere = self._as_now(may_be_late=True)
        return (
            path in found
            or path in elsewhere
            or path.parent in elsewhere
            or path.parent in {each.parent / "hooks" for each in found}
        )

    def begin(self, call: str) -> list[PutBack]:
        """Returns what had to be put back for a call that a crash left open."""
        with self._locked():
            open_calls = list((self._folder / "open").iterdir())
            crashed = [each for each in open_calls if not owners.still_runs(each.name.partition("+")[0])]
            put_back = self._put_back() if crashed else []
            for each in crashed:
                each.unlink()
            if open_calls == crashed:
                self._note(*self._as_now())
            self._marker(call).touch()
        return put_back

    def look(self, *, ending: str | None = None) -> list[PutBack]:
        with self._locked():
            put_back = self._put_back()
            if ending:
                self._marker(ending).unlink(missing_ok=True)
        return put_back

    def has_open_calls(self) -> bool:
        return any(self._folder.glob("open/*"))

    def bring_back(self, changes: Sequence[PutBack]) -> None:
        """For changes that the user wants after all."""
        with self._locked():
            for change in changes:
                self._write(change.path, change.changed)
            self._note(*self._as_now())

    def _put_back(self) -> list[PutBack]:
        before, elsewhere = self._noted()
        found: list[PutBack] = []
        # A link or a pointer that is put back uncovers other files, which are then compared too.
        for _ in range(3):
            now = files.files_of(self._repositories(), elsewhere, self._roots)
            if now == before:
                return found
            if not (changes := [each for path in sorted({*before, *now}) if (each := self._mend(path, before, now))]):
                break
            found += changes
        self._note(*self._as_now())
        return found

    def _mend(self, path: Path, before: Files, now: Files) -> PutBack | None:
        old, new = before.get(path), now.get(path)
        if old == new or (new is None and not self._is_still_needed(path, before[path])):
            return None
        # A repository that was moved keeps its hooks and settings.
        moved = [
            each for place, each in before.items() if place.name == path.name and not self._is_still_needed(place, each)
        ]
        if not old and new and (new in moved or self._is_harmless_pointer(path, new)):
            return None
        wanted, keys = old, list[str]()
        if new and new.kind is Kind.SETTINGS and stat.S_ISREG(new.mode) and (not old or stat.S_ISREG(old.mode)):
            content, keys = settings.taken_back(
                self._git,
                next((each.content for each in [old, *moved] if each), b""),
                new.content,
                lambda named: any(map(Path(real(path.parent / named)).is_relative_to, self._roots)),
            )
            if content == new.content:
                return None
            wanted = new._replace(content=content)
        return PutBack(path, new, keys) if self._write(path, wanted) else None

    def _is_still_needed(self, path: Path, old: Guarded) -> bool:
        """Whether its repository is still there."""
        home = path.parent.parent if old.kind is Kind.HOOK and path.parent.name == "hooks" else path.parent
        if path in self._pointers:
            return True
        return path.name != ".git" and (os.path.lexists(home / "HEAD") or (".git" not in path.parts and home.is_dir()))

    def _is_harmless_pointer(self, path: Path, new: Guarded) -> bool:
        """A new worktree or submodule leads to a folder that is watched too."""
        if new.kind is not Kind.POINTER or (path.name == "commondir" and path.parent.parent.name != "worktrees"):
            return False
        return any(map(files.folder_named_by(path).is_relative_to, self._roots))

    def _write(self, path: Path, wanted: Guarded | None) -> bool:
        if Path(real(path.parent)) != path.parent:
            return False  # A link on the way is put back first.
        path.parent.mkdir(exist_ok=True)
        if path.is_dir() and not path.is_symlink():
            path.rename(path.with_name(f"{path.name}.put-back-{time.time_ns()}"))
        if wanted and stat.S_ISREG(wanted.mode) and not path.is_symlink():
            write_atomically(path, wanted.content, mode=stat.S_IMODE(wanted.mode))
            return True
        with contextlib.suppress(PermissionError):
            path.parent.chmod(path.parent.stat().st_mode | stat.S_IWUSR)
        path.unlink(missing_ok=True)
        if wanted and stat.S_ISLNK(wanted.mode):
            path.symlink_to(os.fsdecode(wanted.content))
        elif wanted:
            write_atomically(path, wanted.content, mode=stat.S_IMODE(wanted.mode))
        return True

    def _repositories(self, *, may_be_late: bool = False) -> list[Path]:
        inside = [path for path in self._landmarks.everywhere(may_be_late=may_be_late) if path.name.lower() == ".git"]
        return self._submodules.added_to([*inside, *itertools.islice(filter(os.path.lexists, self._above), 1)])

    def _as_now(self, *, may_be_late: bool = False) -> tuple[Files, Elsewhere]:
        repositories = self._repositories(may_be_late=may_be_late)
        known, elsewhere = self._elsewhere
        if (found := files.files_of(repositories, elsewhere, self._roots)) != known:
            elsewhere = self._pointers | {
                path: kind
                for each in repositories
                for path, kind in files.taken_from_elsewhere(self._git, each, found).items()
            }
            self._elsewhere = (found := files.files_of(repositories, elsewhere, self._roots)), elsewhere
        return found, elsewhere

    def _note(self, found: Files, elsewhere: Elsewhere) -> None:
        listed = {str(path): [each.kind, each.mode, each.content.decode("latin-1")] for path, each in found.items()}
        note = json.dumps(
            {"version": 1, "files": listed, "elsewhere": {str(path): kind for path, kind in elsewhere.items()}}
        ).encode()
        if not (path := self._folder / "before.json").exists() or path.read_bytes() != note:
            write_atomically(path, note)

    def _noted(self) -> tuple[Files, Elsewhere]:
        note = json.loads((self._folder / "before.json").read_bytes())
        found = {
            Path(path): Guarded(Kind(kind), mode, text.encode("latin-1"))
            for path, (kind, mode, text) in note["files"].items()
        }
        return found, {Path(path): Kind(kind) for path, kind in note["elsewhere"].items()}

    def _marker(self, call: str) -> Path:
        return self._folder / "open" / f"{owners.THIS_PROCESS}+{call}"

    def _locked(self) -> FileLock:
        if not (self._folder / "open").is_dir():
            self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self._folder / "open").mkdir(parents=True, exist_ok=True)
        return self._lock
