"""All that a subcommand prints passes here. Text that is not ours must not move the cursor, or hide a command."""

import contextlib
import io
import os
import re
import sys
from typing import TextIO

_CONTROL = re.compile(r"[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text.replace("\r\n", "\n"))


class Output(io.TextIOBase):
    """One of our two streams. Writing to a terminal that has gone is no error."""

    def __init__(self, stream: TextIO, *, escapes: bool = True) -> None:
        self.stream = stream
        self._escapes = escapes
        self._is_terminal = stream.isatty()

    def write(self, text: str) -> int:
        try:
            self.stream.write(printable(text) if self._escapes else text)
            self.stream.flush()
        except OSError:
            # Python flushes again at its exit, and would then change the exit status.
            with contextlib.suppress(OSError), open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), self.stream.fileno())
        return len(text)

    def isatty(self) -> bool:
        return self._is_terminal

    def fileno(self) -> int:
        return self.stream.fileno()

    @property
    def encoding(self) -> str:  # type: ignore[override]
        return self.stream.encoding


def guard_the_streams() -> None:
    sys.stdout = sys.stdout and Output(sys.stdout)
    sys.stderr = sys.stderr and Output(sys.stderr)
