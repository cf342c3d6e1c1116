"""Finds the folders of dependencies in which something has changed. They have no snapshots, so it goes by times."""

import contextlib
import os
import re
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from dsh_acp_commands.changes.record import CACHE

_NAMES = {"node_modules", "bower_components", "site-packages", ".venv", "venv"}
# Tools write these whenever they run.
_SCRATCH = re.compile(r"\.(vite.*|tmp|temp|lock|astro)|.*\.(log|tsbuildinfo)")
_MOST_SECONDS = 3


def changed_among(
    folders: Iterable[Path], since_ms: float, check_wanted: Callable[[], None] = lambda: None
) -> list[Path]:
    """Blocking. Of these folders it looks at those that hold dependencies."""
    deadline = time.monotonic() + _MOST_SECONDS
    wanted = {each for each in folders if each.name in _NAMES or os.path.lexists(each / "pyvenv.cfg")}
    return [each for each in sorted(wanted) if _has_changed(each, int(since_ms * 1e6), deadline, check_wanted)]


def _has_changed(top: Path, since_ns: int, deadline: float, check_wanted: Callable[[], None]) -> bool:
    waiting = [str(top)]
    while waiting and time.monotonic() < deadline:
        check_wanted()
        with contextlib.suppress(OSError), os.scandir(folder := waiting.pop()) as scanning:
            entries = list(scanning)
            own = [each for each in entries if not _is_scratch(each.name)]
            # A folder's own time shows that a name has come or gone, unless a cache inside it explains that.
            if len(own) == len(entries) and own and Path(folder).stat().st_mtime_ns > since_ns:
                return True
            for each in own:
                if each.is_dir(follow_symlinks=False):
                    waiting.append(each.path)
                elif _is_newer(each.stat(follow_symlinks=False), since_ns):
                    return True
    return False


def _is_scratch(name: str) -> bool:
    return bool(_SCRATCH.fullmatch(name) or CACHE.fullmatch(name))


def _is_newer(facts: os.stat_result, since_ns: int) -> bool:
    """The time of change says too much: it also moves when a file is linked, or parted from its links."""
    return facts.st_mtime_ns > since_ns
