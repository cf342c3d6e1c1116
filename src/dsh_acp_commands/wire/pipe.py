"""Lines of bytes over two blocking files.

Threads do the blocking, because asyncio cannot watch an inherited pipe on Windows.
"""

import asyncio
import contextlib
import math
import queue
import threading
from collections.abc import Callable, Iterator
from typing import IO

MAX_LINE_BYTES = 128 * 1024 * 1024
_PIECE_BYTES = 1024 * 1024
_LINES_READ_AHEAD = 32
_BYTES_WRITTEN_AHEAD = 1024 * 1024


class LineTooLong(Exception):
    """A line past the limit was skipped. The next one can be read."""

    def __init__(self, head: bytes) -> None:
        self.head = head


class LinePipe:
    def __init__(self, source: IO[bytes], sink: IO[bytes]) -> None:
        self._loop = asyncio.get_running_loop()
        self._lines: asyncio.Queue[bytes | LineTooLong] = asyncio.Queue()
        self._read_slots = threading.Semaphore(_LINES_READ_AHEAD)
        self._outbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._gathered: list[bytes] | None = None
        # The loop alone counts the first and the writing thread the second, so neither waits for the other.
        self._bytes_queued = self._bytes_written = 0
        self._most_unwritten: float = _BYTES_WRITTEN_AHEAD
        self._room = asyncio.Event()
        self._room.set()
        self._closed = asyncio.Event()
        threading.Thread(target=self._read_lines, args=(source,), daemon=True).start()
        threading.Thread(target=self._write_lines, args=(sink,), daemon=True).start()

    async def read(self) -> bytes:
        """The next line, or nothing at the end of input."""
        line = await self._lines.get()
        self._read_slots.release()
        if isinstance(line, LineTooLong):
            raise line
        return line

    def end_input(self) -> None:
        """Make `read` report the end, after the lines that have already come."""
        self._lines.put_nowait(b"")

    def write(self, line: bytes) -> None:
        """Never blocks. Whoever can produce without bound awaits `room` in between."""
        if self._gathered is not None:
            self._gathered.append(line)
            return
        self._bytes_queued += len(line)
        if not self._has_room():
            self._room.clear()
        self._outbox.put(line)

    @contextlib.contextmanager
    def in_one_write(self) -> Iterator[None]:
        self._gathered = []
        try:
            yield
        finally:
            data, self._gathered = b"".join(self._gathered), None
            if data:
                self.write(data)

    async def room(self) -> None:
        await self._room.wait()

    def stop_holding_back(self) -> None:
        """From now on there is always room, so that a reader who has stopped cannot hold up our exit."""
        self._most_unwritten = math.inf
        self._room.set()

    async def close_output(self) -> None:
        """Returns once everything is written, or the reader has gone."""
        self._outbox.put(b"")
        await self._closed.wait()

    def _on_loop(self, action: Callable[..., object], *arguments: object) -> None:
        with contextlib.suppress(RuntimeError):  # The loop has closed: the program is ending.
            self._loop.call_soon_threadsafe(action, *arguments)

    def _read_lines(self, source: IO[bytes]) -> None:
        with contextlib.suppress(OSError):
            while line := _next_line(source):
                self._read_slots.acquire()
                self._on_loop(self._lines.put_nowait, line)
        self._on_loop(self.end_input)

    def _write_lines(self, sink: IO[bytes]) -> None:
        ended = False
        while not ended:
            lines = [self._outbox.get() for _ in range(max(1, self._outbox.qsize()))]
            ended = b"" in lines
            data = b"".join(lines)
            with contextlib.suppress(OSError):  # A reader that has gone shows as the end of its output.
                sink.write(data)
                sink.flush()
            self._bytes_written += len(data)
            if not self._room.is_set():
                self._on_loop(self._note_room)
        with contextlib.suppress(OSError):
            sink.close()
        self._on_loop(self._closed.set)

    def _has_room(self) -> bool:
        return self._bytes_queued - self._bytes_written <= self._most_unwritten

    def _note_room(self) -> None:
        if self._has_room():
            self._room.set()


def _next_line(source: IO[bytes]) -> bytes | LineTooLong:
    """In pieces, so that a line which memory cannot hold is skipped as one past the limit is."""
    piece = source.readline(_PIECE_BYTES)
    pieces, head = [piece], piece[:1024]
    with contextlib.suppress(MemoryError):
        while piece and not piece.endswith(b"\n") and len(pieces) * _PIECE_BYTES < MAX_LINE_BYTES:
            pieces.append(piece := source.readline(_PIECE_BYTES))
        if not piece or piece.endswith(b"\n"):
            return b"".join(pieces)
    pieces.clear()
    while piece and not piece.endswith(b"\n"):
        piece = source.readline(_PIECE_BYTES)
    return LineTooLong(head)
