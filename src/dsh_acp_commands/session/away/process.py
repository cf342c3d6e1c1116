"""Starts the process of a goal, so that nothing which ends the editor's children reaches it."""

import asyncio
import contextlib
import json
import subprocess
import sys
import threading
from collections.abc import Sequence

from dsh_acp_commands.session.away.order import Order


class TiedToTheEditor(Exception):
    """The system would end the process with the editor."""


class GoalProcess:
    def __init__(self, own_command: Sequence[str], thread_id: str, folder: str) -> None:
        """It does nothing before it has its order. Raises TiedToTheEditor or OSError."""
        self._parent = _start_apart([*own_command, "run", "--thread", thread_id, "--detach", "-"], folder)
        self.ended = asyncio.Event()
        self.error = "its process ended at once."

    def send(self, order: Order | None) -> None:
        """None has it end."""
        given = order.model_dump_json().encode() if order else b""
        loop = asyncio.get_running_loop()
        # It must be a daemon, because we do not wait for the goal when the editor closes.
        threading.Thread(target=self._talk, args=(given, loop), daemon=True).start()

    def _talk(self, given: bytes, loop: asyncio.AbstractEventLoop) -> None:
        """The goal's process has inherited both pipes, so its output ends when it does."""
        with contextlib.suppress(OSError, ValueError):
            self.error = json.loads(self._parent.communicate(given)[0])["error"] or self.error
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(self.ended.set)


def _start_apart(argv: Sequence[str], folder: str) -> subprocess.Popen[bytes]:
    pipe = subprocess.PIPE
    if sys.platform == "win32":
        flags = subprocess.CREATE_BREAKAWAY_FROM_JOB | subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
        try:
            process = subprocess.Popen(
                argv, cwd=folder, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, creationflags=flags
            )
        except PermissionError:
            raise TiedToTheEditor from None
        # Among nested jobs, it leaves only those that allow it, and Windows reports no error.
        if _is_in_a_job(process):
            process.kill()
            process.communicate()
            raise TiedToTheEditor
        return process
    else:
        return subprocess.Popen(
            argv, cwd=folder, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, start_new_session=True
        )


if sys.platform == "win32":

    def _is_in_a_job(process: subprocess.Popen[bytes]) -> bool:
        import ctypes.wintypes  # Not for start-up to import.

        answer = ctypes.wintypes.BOOL()
        handle = ctypes.wintypes.HANDLE(int(getattr(process, "_handle")))  # noqa: B009
        ctypes.windll.kernel32.IsProcessInJob(handle, None, ctypes.byref(answer))
        return bool(answer.value)
