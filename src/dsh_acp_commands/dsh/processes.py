"""What the system knows of dsh and its tools. Not imported until something goes wrong."""

import contextlib
import os

import psutil

from dsh_acp_commands.dsh.launch import RUN_MARK


def cpu_seconds(pid: int) -> float:
    with contextlib.suppress(psutil.Error):
        return float(sum(psutil.Process(pid).cpu_times()[:2]))
    return 0


def end_survivors(mark: str) -> None:
    """Tools have process groups of their own, and only a dsh that exits cleanly ends them."""
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if process.pid != os.getpid() and process.environ().get(RUN_MARK) == mark:
                for each in [process, *process.children(recursive=True)]:  # A child may have cleared its environment.
                    with contextlib.suppress(psutil.Error):
                        each.kill()
