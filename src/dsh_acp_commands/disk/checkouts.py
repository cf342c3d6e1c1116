"""Finds the repository that a project's folder belongs to. Blocking.

A `.git` file is the model's to write. So a folder counts as a linked worktree only if the repository's own record of
that worktree points back at it.
"""

import contextlib
import os
from pathlib import Path
from typing import NamedTuple

from dsh_acp_commands.disk.paths import real

_MOST_BYTES = 8192


class Checkout(NamedTuple):
    top: Path
    own: Path
    """git's folder for this work tree."""
    common: Path
    """The one that all the repository's work trees share."""

    @property
    def is_linked(self) -> bool:
        return self.own != self.common

    @property
    def main_top(self) -> Path:
        """For a bare repository, the repository itself."""
        return self.common.parent if self.common.name == ".git" else self.common


def top_above(folder: Path) -> Path | None:
    """Returns the nearest folder that has a `.git`, starting with this one."""
    return next((each for each in (folder, *folder.parents) if os.path.lexists(each / ".git")), None)


def folders_above(project: Path) -> list[Path]:
    """Returns those that hold a package, up to the top of its repository."""
    top = top_above(project)
    return list(project.parents[: len(project.parts) - len(top.parts)]) if top else []


def folder_named_by(pointer: Path) -> Path:
    """Returns the real folder that a `.git` or a `commondir` stands for."""
    return _named_in(pointer) or Path(real(pointer))


def as_git_finds_it(top: Path) -> Checkout | None:
    """Follows the pointers wherever they lead. The result may be read, but must grant no access."""
    own = folder_named_by(top / ".git")
    if not os.path.lexists(own / "HEAD"):
        return None
    return Checkout(top, own, _named_in(own / "commondir") or own)


def checkout_of(folder: Path) -> Checkout | None:
    """Returns the checkout that holds this folder, unless its `.git` may have been forged."""
    top = top_above(folder)
    if top is None:
        return None
    pointer = top / ".git"
    if pointer.is_dir():
        return None if pointer.is_symlink() else Checkout(top, pointer, pointer)
    own = folder_named_by(pointer)
    points_back = own.parent.name == "worktrees" and _named_in(own / "gitdir") == pointer
    return Checkout(top, own, own.parent.parent) if points_back and not own.is_relative_to(top) else None


def in_main_checkout(folder: Path) -> Path:
    """The folder that stands for this one in every work tree of its repository."""
    checkout = checkout_of(folder)
    return checkout.main_top / folder.relative_to(checkout.top) if checkout else folder


def in_linked_worktrees(folder: Path) -> list[Path]:
    if not (checkout := checkout_of(folder)):
        return []
    pointers = filter(None, map(_named_in, sorted(checkout.common.glob("worktrees/*/gitdir"))))
    others = (checkout_of(pointer.parent) for pointer in pointers)
    linked = (each for each in others if each and each.is_linked and each.common == checkout.common)
    return [each.top / folder.relative_to(checkout.top) for each in linked]


def _named_in(file: Path) -> Path | None:
    with contextlib.suppress(OSError, ValueError):
        if file.is_file() and file.stat().st_size <= _MOST_BYTES:
            return Path(real(file.parent / os.fsdecode(file.read_bytes()).removeprefix("gitdir:").strip()))
    return None
