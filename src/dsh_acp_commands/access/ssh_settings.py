"""Lets ssh start under bubblewrap. Blocking.

There, root's files seem to belong to nobody, and ssh refuses an included file that is neither root's nor the user's.
So the sandbox shows copies of them, which are the user's.
"""

import contextlib
import glob
import os
import re
import sys
from pathlib import Path

from dsh_acp_commands.disk import folders
from dsh_acp_commands.disk.atomic import write_atomically

SYSTEM_SETTINGS = Path("/etc/ssh/ssh_config")


def stand_ins() -> dict[str, str]:
    """Returns each copy by the real path of its original."""
    found, waiting = dict[str, str](), [SYSTEM_SETTINGS] if sys.platform == "linux" else []
    while waiting:
        for path in _included_by(waiting.pop()):
            copy = folders.cache() / "ssh" / folders.file_name_for(str(path))
            with contextlib.suppress(OSError):
                if str(path) not in found and not _is_the_users(path):
                    if not copy.exists() or copy.read_bytes() != path.read_bytes():
                        write_atomically(copy, path.read_bytes())
                    found[str(path)] = str(copy)
                    waiting.append(path)
    return found


def _is_the_users(path: Path) -> bool:
    return sys.platform != "win32" and path.stat().st_uid == os.getuid()


def _included_by(file: Path) -> list[Path]:
    with contextlib.suppress(OSError):
        lines = re.findall(r"(?im)^\s*Include[\s=]+(.*)", file.read_text(encoding="utf-8", errors="replace"))
        patterns = (str(SYSTEM_SETTINGS.parent / word.strip('"')) for line in lines for word in line.split())
        return [Path(name).resolve() for pattern in patterns for name in glob.glob(pattern)]  # noqa: PTH207
    return []
