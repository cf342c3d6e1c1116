"""A stamp is the facts of a file that change whenever it does, so comparing two stamps saves reading it."""

import operator
import os
import sys
import time
from pathlib import Path

TICK_NS = 20_000_000
FIELDS = ("st_mode", "st_size", "st_ino", "st_mtime_ns", "st_ctime_ns")

Stamp = tuple[int, ...]

if sys.platform == "win32":

    def stamp_of(facts: os.stat_result) -> Stamp:
        """Our listing has the time of creation apart. `os.stat` gives it as `st_ctime`."""
        return *operator.attrgetter(*FIELDS)(facts), getattr(facts, "created_ns", facts.st_ctime_ns)

else:
    stamp_of = operator.attrgetter(*FIELDS)


def tick_ns(facts: os.stat_result) -> int:
    """Returns how slowly the clock of its file system ticks."""
    return TICK_NS if facts.st_mtime_ns % 10**9 else 2 * 10**9


def is_settled(facts: os.stat_result, now_ns: int) -> bool:
    """A file that was written within the last tick can change again under the same stamp."""
    return max(facts.st_mtime_ns, facts.st_ctime_ns) < now_ns - tick_ns(facts)


def stamp_at(path: str | Path) -> object:
    """Returns a value that equals a later one only if the file has not changed in between. A link is followed."""
    try:
        facts = os.stat(path)  # noqa: PTH116
    except (OSError, ValueError):
        return None
    return stamp_of(facts) if is_settled(facts, time.time_ns()) else object()
