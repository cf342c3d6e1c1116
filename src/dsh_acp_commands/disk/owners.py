"""Names this process in the files that it leaves, so that others can tell whether it still runs."""

import contextlib
import os
import sys
import time
from pathlib import Path


def _start_in_ticks(pid: int) -> int | None:
    """Linux counts it from the boot. The time of day that it works out from that moves when the clock is stepped."""
    with contextlib.suppress(OSError, IndexError):
        state, *fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        return None if state == b"Z" else int(fields[18])
    return None


THIS_PROCESS = f"{os.getpid()}-{_start_in_ticks(os.getpid()) if sys.platform == 'linux' else int(time.time())}"


def still_runs(name: str) -> bool:
    """The time in the name tells it from a later process that got the same id."""
    pid, _, named_at = name.partition("-")
    if name == THIS_PROCESS or not (pid.isdecimal() and named_at.isdecimal()):
        return name == THIS_PROCESS
    if sys.platform == "linux":
        return _start_in_ticks(int(pid)) == int(named_at)
    else:
        import psutil  # Not for start-up to import.

        with contextlib.suppress(psutil.Error):
            process = psutil.Process(int(pid))
            return process.status() != psutil.STATUS_ZOMBIE and process.create_time() <= int(named_at) + 2
        return False
