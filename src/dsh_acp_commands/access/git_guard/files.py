"""Finds and reads the files that decide what git runs in a project. Blocking."""

import contextlib
import os
import re
import stat
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from dsh_acp_commands.disk.atomic import write_atomically
from dsh_acp_commands.disk.checkouts import folder_named_by
from dsh_acp_commands.disk.listing import listing
from dsh_acp_commands.disk.paths import real
from dsh_acp_commands.disk.users_git import UsersGit

_MOST_POINTER_BYTES = 1024 * 1024
_HOOK_NAME = re.compile(r"[a-z0-9-]+(\.legacy|\.exe)?|husky\.sh")


class Kind(StrEnum):
    HOOK = "hook"
    SETTINGS = "settings"
    POINTER = "pointer"
    """A `.git` file or a `commondir`, which sends git to another folder."""


class Guarded(NamedTuple):
    kind: Kind
    mode: int
    content: bytes
    """For a link, where it leads."""


Files = dict[Path, Guarded]
Elsewhere = dict[Path, Kind]
"""Hooks and settings that a repository takes from outside its own folder."""


def read(path: Path, kind: Kind) -> Guarded | None:
    with contextlib.suppress(OSError):
        facts = path.lstat()
        if stat.S_ISLNK(facts.st_mode):
            return Guarded(kind, facts.st_mode, os.fsencode(path.readlink()))
        if stat.S_ISREG(facts.st_mode):
            with path.open("rb") as file:
                return Guarded(kind, facts.st_mode, file.read(_MOST_POINTER_BYTES if kind is Kind.POINTER else -1))
    return None


def write(path: Path, wanted: Guarded | None) -> None:
    """Puts this version in the path's place, and writes through no link."""
    if Path(real(path.parent)) != path.parent:
        raise OSError(f"{path.parent} has become a link")
    path.parent.mkdir(exist_ok=True)
    with contextlib.suppress(PermissionError):
        if not path.parent.stat().st_mode & stat.S_IWUSR:
            path.parent.chmod(path.parent.stat().st_mode | stat.S_IWUSR)
    if path.is_dir() and not path.is_symlink():
        path.rename(path.with_name(f"{path.name}.put-back-{time.time_ns()}"))
    if wanted is None or path.is_symlink() or stat.S_ISLNK(wanted.mode):
        path.unlink(missing_ok=True)
    if wanted and stat.S_ISLNK(wanted.mode):
        path.symlink_to(os.fsdecode(wanted.content))
    elif wanted:
        write_atomically(path, wanted.content, mode=stat.S_IMODE(wanted.mode))


def written_ns(path: Path) -> int:
    """Returns the time of its last change, which no program can set. For what has gone, that of its folder."""
    for place in (path, *path.parents):
        with contextlib.suppress(OSError, KeyError):
            # On Windows only our own listing has that time.
            facts = listing(str(place.parent))[place.name] if sys.platform == "win32" else place.lstat()
            return facts.st_ctime_ns
    return 0


def files_of(repositories: Iterable[Path], elsewhere: Elsewhere, roots: Sequence[Path]) -> Files:
    """`repositories` are paths named `.git`. Only what lies in `roots` can have been written by the model."""
    wanted = [
        pair for each in repositories for pair in [(each, Kind.POINTER), *_in_git_folder(folder_named_by(each), set())]
    ]
    for path, kind in elsewhere.items():
        wanted += [(path, kind), *(_hooks_in(path) if kind is Kind.HOOK else [])]
    found = {path: read(path, kind) for path, kind in wanted}
    return {path: each for path, each in found.items() if each and any(map(path.is_relative_to, roots))}


def taken_from_elsewhere(git: UsersGit, repository: Path, files: Files) -> Elsewhere:
    top, own = repository.parent, folder_named_by(repository)
    found: Elsewhere = {}
    for key, value in git.settings(top) or []:
        if key == "core.hookspath":
            found[Path(real(top / os.path.expanduser(value)))] = Kind.HOOK  # noqa: PTH111
        elif re.fullmatch(r"include(if\..*)?\.path", key):
            found[Path(real(own / os.path.expanduser(value)))] = Kind.SETTINGS  # noqa: PTH111
    links = (path for path, each in files.items() if stat.S_ISLNK(each.mode) and each.kind is not Kind.POINTER)
    found |= {Path(real(path)): files[path].kind for path in links}
    # husky's hooks only pass on to the files of the same names, one folder up.
    return found | {path.parent: Kind.HOOK for path in found if path.parts[-2:] == (".husky", "_")}


def _in_git_folder(folder: Path, seen: set[Path]) -> Iterator[tuple[Path, Kind]]:
    if folder in seen:
        return
    seen.add(folder)
    names = _names_in(folder)
    own = {"config": Kind.SETTINGS, "config.worktree": Kind.SETTINGS, "commondir": Kind.POINTER, "hooks": Kind.HOOK}
    for name in names:
        if kind := own.get(name.lower()):
            yield folder / name, kind
            yield from _hooks_in(folder / name) if kind is Kind.HOOK else []
    if "commondir" in names:
        yield from _in_git_folder(folder_named_by(folder / "commondir"), seen)
    # A submodule's name can have slashes, so any folder on the way to one is entered.
    inner = [name for name in names if name in ("modules", "worktrees")] if "HEAD" in names else names
    for name in inner if "HEAD" in names or {"modules", "worktrees"} & set(folder.parts) else []:
        if not (folder / name).is_symlink():
            yield from _in_git_folder(folder / name, seen)


def _hooks_in(folder: Path) -> list[tuple[Path, Kind]]:
    names = [] if folder.is_symlink() else _names_in(folder)
    return [(folder / name, Kind.HOOK) for name in names if _HOOK_NAME.fullmatch(name.lower())]


def _names_in(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208
    except OSError:
        return []
