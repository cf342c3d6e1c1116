"""Processes that share the scan of a large project, nearly all of which is asking the system about each file.

Threads would not help, because each answer needs Python's lock. The scan walks from the top, and the helpers work from
the other end. The scan takes what they have ready and never waits, so a helper that is slow or broken costs only time.
"""

import collections
import contextlib
import functools
import json
import os
import queue
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from dsh_acp_commands.invocation import IS_ARCHIVE
from dsh_acp_commands.undo.picture import Row

FILES_FOR_EACH_HELPER = 5000
MOST_HELPERS = min(3, (os.cpu_count() or 1) - 1)
IDLE_SECONDS = 60
_FILES_IN_A_BATCH = 500
_PACKAGES = Path(__file__).parents[2]
_PROGRAM = "import sys; sys.path.append(sys.argv[1]); from dsh_acp_commands.undo.digests import serve; serve()"


class _Job(NamedTuple):
    prefix: str
    waiting: collections.deque[list[str]]
    digests: dict[str, int | None]


@contextlib.contextmanager
def digests_ahead(prefix: str, rows: Mapping[str, Row]) -> Iterator[Mapping[str, int | None]]:
    """Gives the present digests of these folders by name, and fills that in while the caller walks."""
    job = _Job(prefix, collections.deque(), {})
    if helpers := min(MOST_HELPERS, sum(row.files for row in rows.values()) // FILES_FOR_EACH_HELPER):
        job.waiting.extend(_batches(rows))
        for number in range(helpers):
            _jobs_of_helper(number).put(job)
    try:
        yield job.digests
    finally:
        job.waiting.clear()


def _batches(rows: Mapping[str, Row]) -> Iterator[list[str]]:
    """In the order of the scan's own walk."""
    order, files = [""], 0
    for folder in order:
        order += [f"{folder}{name}/" for name in rows[folder].subfolder_names if f"{folder}{name}/" in rows]
    batch: list[str] = []
    for folder in order:
        batch.append(folder)
        if (files := files + rows[folder].files) >= _FILES_IN_A_BATCH:
            yield batch
            batch, files = [], 0
    yield batch


@functools.cache
def _jobs_of_helper(number: int) -> queue.SimpleQueue[_Job]:
    """All threads of a window share the helpers."""
    jobs = queue.SimpleQueue[_Job]()
    threading.Thread(target=_keep_a_helper, args=(jobs,), name=f"scan helper {number}", daemon=True).start()
    return jobs


def _keep_a_helper(jobs: queue.SimpleQueue[_Job]) -> None:
    """Its process starts with a job, and ends when none has come for a while."""
    while True:
        job = jobs.get()
        with contextlib.suppress(queue.Empty, OSError, ValueError), _start() as process:
            while True:
                _work_on(job, process)
                job = jobs.get(timeout=IDLE_SECONDS)


def _work_on(job: _Job, process: subprocess.Popen[bytes]) -> None:
    assert process.stdin and process.stdout
    with contextlib.suppress(IndexError):
        while True:
            names = job.waiting.pop()
            process.stdin.write(json.dumps([job.prefix + name for name in names]).encode() + b"\n")
            process.stdin.flush()
            job.digests.update(zip(names, json.loads(process.stdout.readline()), strict=True))


def _start() -> subprocess.Popen[bytes]:
    """With -I and -S, Python takes nothing from the project or from the environment."""
    arguments = ["--take-digests"] if IS_ARCHIVE else ["-I", "-S", "-c", _PROGRAM, str(_PACKAGES)]
    return subprocess.Popen(
        [sys.executable, *arguments],
        cwd=_PACKAGES,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
