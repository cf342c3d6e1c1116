"""What the system knows of a file, beyond `os.stat`."""

import contextlib
import ctypes
import os
import stat
import struct
import sys
from collections.abc import Iterable
from pathlib import Path


def is_real_folder(facts: os.stat_result) -> bool:
    """A Windows junction calls itself a folder, but leads elsewhere as a link does."""
    junction = 0xA0000003
    return stat.S_ISDIR(facts.st_mode) and getattr(facts, "st_reparse_tag", 0) != junction


def born_ns(path: Path, facts: os.stat_result) -> int | None:
    """When the file was made, which a move keeps and a copy does not. None if the file system does not tell."""
    if sys.platform == "linux":
        here, no_follow, birth, found = -100, 0x100, 0x800, ctypes.create_string_buffer(256)
        statx = getattr(ctypes.CDLL(None), "statx", None)
        if not statx or statx(here, os.fsencode(path), no_follow, birth, found):
            return None
        (known,), (seconds, nanoseconds) = struct.unpack_from("I", found), struct.unpack_from("qI", found, 80)
        return int(seconds * 10**9 + nanoseconds) if known & birth and seconds else None
    else:
        return int(getattr(facts, "st_birthtime", facts.st_ctime) * 10**9)


def names_within(path: Path, folders: Iterable[Path]) -> list[Path] | None:
    """All the hard links to a file, its own name first. None if one of them lies outside these folders."""
    facts, names = path.stat(), [path]
    waiting = list(folders)
    while waiting and len(names) < facts.st_nlink:
        with contextlib.suppress(OSError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    waiting += [Path(entry.path)] if is_real_folder(entry.stat(follow_symlinks=False)) else []
                elif entry.inode() == facts.st_ino and Path(entry.path) not in names and path.samefile(entry.path):
                    names.append(Path(entry.path))
    return names if len(names) >= facts.st_nlink else None
