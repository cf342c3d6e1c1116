"""Standard input, where it is no terminal."""

import contextlib
import os
import stat
import sys

from dsh_acp_commands.cli.flags import Failed

MOST_BYTES = 8 * 1024 * 1024


def read_message() -> str:
    data = sys.stdin.buffer.read(MOST_BYTES + 1) if sys.stdin else b""
    if len(data) > MOST_BYTES:
        raise Failed(f"Standard input holds over {MOST_BYTES >> 20} MB. Put it in a file, and name that in a prompt.")
    text = data.decode("utf-8-sig", errors="replace")
    if not text.strip():
        raise Failed("`-` stands for standard input, which is empty. No prompt was sent.")
    return text


def has_unread_text() -> bool:
    """Reads nothing, and never waits."""
    with contextlib.suppress(OSError):
        facts = os.fstat(0)
        if stat.S_ISREG(facts.st_mode):
            return facts.st_size > os.lseek(0, 0, os.SEEK_CUR)
        return stat.S_ISFIFO(facts.st_mode) and _pipe_holds_anything()
    return False


def _pipe_holds_anything() -> bool:
    if sys.platform == "win32":
        import _winapi
        import msvcrt

        return bool(_winapi.PeekNamedPipe(msvcrt.get_osfhandle(0))[-2])
    else:
        import fcntl
        import termios

        return any(fcntl.ioctl(0, termios.FIONREAD, bytes(4)))
