"""Paths as Windows and macOS need them spelled."""

import contextlib
import os
import re
import sys
from pathlib import Path

_VERBATIM = "\\\\?\\"
# Windows takes 259 characters unless long paths are switched on. The rest is room for a draft's name.
_LONGEST_PLAIN = 200


def reachable(path: Path) -> Path:
    """For a call to the system alone. Without this, Windows reports a file with a long path as missing."""
    if sys.platform == "win32" and len(text := str(path)) > _LONGEST_PLAIN and not text.startswith(_VERBATIM):
        text = os.path.normpath(text)
        return Path(_VERBATIM + (f"UNC{text[1:]}" if text.startswith("\\\\") else text))
    return path


def as_typed(path: str) -> str:
    """The opposite of `reachable`. dsh cannot work in a folder that is spelled that way."""
    return re.sub(r"^\\\\\?\\(?:(?=[A-Za-z]:)|UNC(\\))", r"\1\1", path)


def real(path: str | Path) -> str:
    """With links resolved, and each name as the disk has it, which is how dsh reports a path."""
    resolved = as_typed(os.path.realpath(reachable(Path(path))))
    if sys.platform == "darwin":
        import fcntl

        # There `realpath` keeps a wrong case, and the composed form of a letter.
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            stack.callback(os.close, descriptor := os.open(resolved, os.O_RDONLY | os.O_NONBLOCK))
            return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).partition(b"\0")[0])
    return resolved
