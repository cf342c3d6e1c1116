"""What is at a path: a file, a link, a folder or nothing."""

import os
import stat
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

MAX_FILE_BYTES = 16 * 1024 * 1024

_UNSTORED = "?"


class Version(NamedTuple):
    mode: int
    """All of `st_mode`. git itself would keep only the executable bit."""
    blob: str = ""

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_stored(self) -> bool:
        return not self.blob.startswith(_UNSTORED)


class Change(NamedTuple):
    before: Version | None
    after: Version | None


def unstored(mode: int = stat.S_IFREG, mark: str = "") -> Version:
    """Content that we have no copy of. The mark changes when it does."""
    return Version(mode, _UNSTORED + mark)


def is_real_folder(facts: os.stat_result) -> bool:
    """A Windows junction calls itself a folder, but leads elsewhere as a link does."""
    junction = 0xA0000003
    return stat.S_ISDIR(facts.st_mode) and getattr(facts, "st_reparse_tag", 0) != junction


def version_of(path: str, facts: os.stat_result, identify: Callable[[bytes], str]) -> Version:
    # Windows makes up an executable bit from the name, but not when it lists a folder.
    mode = facts.st_mode & ~0o111 if sys.platform == "win32" else facts.st_mode
    if is_real_folder(facts):
        return Version(mode)
    data = None
    try:
        if stat.S_ISLNK(facts.st_mode):
            data = os.fsencode(os.readlink(path))  # noqa: PTH115
        elif stat.S_ISREG(facts.st_mode) and facts.st_size <= MAX_FILE_BYTES:
            # It may have become a link or a pipe since it was looked at.
            flags = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
            with open(path, "rb", buffering=0, opener=lambda name, access: os.open(name, access | flags)) as file:
                data = file.readall()
    except OSError:
        pass
    if data is None:
        return unstored(mode, f"{facts.st_size}:{facts.st_mtime_ns}")
    return Version(mode, identify(data))


def is_reachable(root: Path, name: str) -> bool:
    """Whether the path lies in the root, with no link on the way to it."""
    parent = (root / name).parent
    return parent.is_relative_to(root) and Path(os.path.realpath(parent)) == parent


def version_at(root: Path, name: str, identify: Callable[[bytes], str]) -> Version | None:
    try:
        facts = (root / name).lstat()
    except OSError:
        return None
    return version_of(str(root / name), facts, identify) if is_reachable(root, name) else None
