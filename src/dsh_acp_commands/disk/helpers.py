"""Runs a helper program, such as git, so that Stop or a deadline can end it. Blocking."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

_PATIENCE_SECONDS = 0.25


@contextlib.contextmanager
def running(
    argv: Sequence[str],
    folder: str | Path | None,
    env: Mapping[str, str],
    check_wanted: Callable[[], None],
    *,
    seconds: float = float("inf"),
    stdout: int = subprocess.PIPE,
    stderr: int = subprocess.PIPE,
) -> Iterator[subprocess.Popen[bytes]]:
    """Kills the program once `check_wanted` raises, and raises the same. At the deadline it raises TimeoutError."""
    process = _start(argv, folder, env, stdout, stderr)
    deadline = time.monotonic() + seconds
    is_done = threading.Event()
    reasons: list[BaseException] = []

    def watch() -> None:
        try:
            while not is_done.wait(_PATIENCE_SECONDS):
                check_wanted()
                if time.monotonic() > deadline:
                    raise TimeoutError(f"{Path(argv[0]).stem} took over {seconds:g} seconds")
        except BaseException as reason:
            reasons.append(reason)
            _kill(process)

    threading.Thread(target=watch, daemon=True).start()
    try:
        with process:
            yield process
    finally:
        is_done.set()
        if reasons:
            raise reasons[0]


def _start(
    argv: Sequence[str], folder: str | Path | None, env: Mapping[str, str], stdout: int, stderr: int
) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        argv,
        cwd=folder,
        env=env,
        stdin=subprocess.PIPE,
        stdout=stdout,
        stderr=stderr,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def _kill(process: subprocess.Popen[bytes]) -> None:
    """Its children go too, because they would hold its pipes open."""
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
