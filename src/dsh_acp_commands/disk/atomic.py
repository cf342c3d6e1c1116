"""Replaces a file so that a reader, or a crash, finds the old one or the new."""

import contextlib
import os
import shutil
import sys
import tempfile
from pathlib import Path

from dsh_acp_commands.disk.paths import reachable


def write_atomically(path: Path, data: bytes, *, mode: int | None = None) -> None:
    """Without a mode, an existing file keeps its permissions. A new one is for its owner alone."""
    path = reachable(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name[:40]}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        if path.exists():
            shutil.copymode(path, draft)
            if sys.platform != "win32":
                with contextlib.suppress(PermissionError):
                    os.chown(draft, path.stat().st_uid, path.stat().st_gid)
        if mode is not None:
            Path(draft).chmod(mode)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
