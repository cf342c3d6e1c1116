"""Reads what is at a path as a `Version`."""

import os
import stat
import sys
from collections.abc import Callable
from pathlib import Path

from dsh_acp_commands.changes.record import UNSTORED, Version
from dsh_acp_commands.disk.facts import is_real_folder
from dsh_acp_commands.disk.paths import reachable

MAX_FILE_BYTES = 16 * 1024 * 1024


def mode_of(facts: os.stat_result) -> int:
    # Windows makes up an executable bit from the name, but not when it lists a folder.
    return facts.st_mode & ~0o111 if sys.platform == "win32" else facts.st_mode


def mark_of(facts: os.stat_result) -> str:
    return f"{facts.st_size}:{facts.st_mtime_ns}"


def content_of(path: Path, facts: os.stat_result) -> bytes | None:
    """None for what we keep no copy of."""
    path = reachable(path)
    try:
        if stat.S_ISLNK(facts.st_mode):
            return os.fsencode(os.readlink(path))  # noqa: PTH115
        if stat.S_ISREG(facts.st_mode) and facts.st_size <= MAX_FILE_BYTES:
            # It may have become a link or a pipe since it was looked at.
            flags = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
            with open(path, "rb", buffering=0, opener=lambda name, access: os.open(name, access | flags)) as file:
                return file.readall()
    except OSError:
        pass
    return None


def version_of(path: Path, facts: os.stat_result, identify: Callable[[bytes], str]) -> Version:
    if is_real_folder(facts):
        return Version(mode_of(facts))
    data = content_of(path, facts)
    return Version(mode_of(facts), UNSTORED + mark_of(facts) if data is None else identify(data))
