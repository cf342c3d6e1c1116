"""Names this process in the files that it leaves, so that others can tell whether it still runs."""

import contextlib
import os
import time

THIS_PROCESS = f"{os.getpid()}-{int(time.time())}"


def still_runs(name: str) -> bool:
    """The time in the name tells it from a later process that got the same id."""
    if name == THIS_PROCESS:
        return True
    import psutil  # Not for start-up to import.

    pid, _, named_at = name.partition("-")
    with contextlib.suppress(psutil.Error, ValueError):
        process = psutil.Process(int(pid))
        return process.status() != psutil.STATUS_ZOMBIE and process.create_time() <= int(named_at) + 2
    return False
