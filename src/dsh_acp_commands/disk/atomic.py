"""Replaces a file so that a reader, or a crash, finds the old one or the new."""

import contextlib
import os
import shutil
import stat
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from dsh_acp_commands.disk.paths import reachable

_RETRY_PAUSES = (0.05, 0.1, 0.2, 0.4) if sys.platform == "win32" else ()


def write_atomically(path: Path, data: bytes, *, mode: int | None = None, waits_for_disk: bool = True) -> None:
    """Without a mode, an existing file keeps its permissions. A new one is for its owner alone."""
    path = reachable(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name[:40]}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            if waits_for_disk:
                file.flush()
                os.fsync(descriptor)
        if path.exists():
            shutil.copymode(path, draft)
            if sys.platform != "win32":
                with contextlib.suppress(PermissionError):
                    os.chown(draft, path.stat().st_uid, path.stat().st_gid)
        if mode is not None:
            Path(draft).chmod(mode)
        insisting(lambda: Path(draft).replace(path))
    finally:
        Path(draft).unlink(missing_ok=True)


def insisting(action: Callable[[], object], replaced: Path | None = None) -> None:
    """Windows refuses to replace a file that a virus scanner or dsh has open for a moment, or that is read-only.

    Only `replaced` is made writable for it.
    """
    for pause in _RETRY_PAUSES:
        try:
            action()
            return
        except PermissionError:
            if replaced and not os.access(replaced, os.W_OK):
                replaced.chmod(stat.S_IWRITE)
            time.sleep(pause)
    action()
