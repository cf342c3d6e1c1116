"""Measures and removes a folder of ours. Others may have written in it, so no link is followed."""

import contextlib
import shutil
import stat
import sys
from collections.abc import Iterator
from pathlib import Path

from dsh_acp_commands.disk.facts import is_real_folder


def size_of(path: Path) -> int:
    return sum(size for _, size, _ in _walk(path))


def remove(path: Path) -> None:
    """What is in use stays."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    shutil.rmtree(path, ignore_errors=True)
    # Go makes its folders read-only, and git its objects, which on Windows keeps a file from being removed.
    for left, _, is_locked in _walk(path):
        if is_locked:
            with contextlib.suppress(OSError):
                left.chmod(stat.S_IRWXU)
    shutil.rmtree(path, ignore_errors=True)


def _walk(top: Path) -> Iterator[tuple[Path, int, bool]]:
    """Each path comes before what is in it, with its size and whether its mode can keep something from going."""
    waiting = [top]
    while waiting:
        with contextlib.suppress(OSError):
            facts = (path := waiting.pop()).lstat()
            is_folder = is_real_folder(facts)
            yield path, facts.st_size, is_folder or (sys.platform == "win32" and stat.S_ISREG(facts.st_mode))
            waiting += path.iterdir() if is_folder else []
