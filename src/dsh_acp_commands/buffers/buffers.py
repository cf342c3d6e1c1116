"""What the editor holds of a file, and whether that or the disk is the newer."""

import asyncio
import collections
import time
from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path
from typing import NamedTuple, Protocol

from dsh_acp_commands import deadlines
from dsh_acp_commands.buffers.text import OnDisk, on_disk, plain
from dsh_acp_commands.disk.paths import reachable, real
from dsh_acp_commands.protocol.requests import EditorFailed

MAX_BUFFER_CHARACTERS = 2_000_000
_REMEMBERED_CHARACTERS = 20_000_000
_ASKED_AT_ONCE = 50


class Editor(Protocol):
    async def read(self, path: str) -> str | None: ...
    async def write(self, path: str, text: str) -> None: ...


class BothChanged(Exception):
    pass


class Current(NamedTuple):
    disk: OnDisk
    unsaved: str | None


class Buffers:
    def __init__(
        self, editor: Editor, folders: list[str], last_change: Callable[[Path], Awaitable[tuple[bytes | None, bool]]]
    ) -> None:
        """`folders` are as the editor spells them.

        `last_change` gives what the agent's last change to a file replaced, and whether the disk still has its result.
        """
        self._editor, self._last_change = editor, last_change
        self._spellings = {Path(real(folder)): Path(folder) for folder in folders}
        self._agreed: dict[Path, str] = {}
        """The text on which buffer and disk last agreed."""

    def address(self, path: Path) -> str | None:
        """The editor's name for a real path, if it is in the project."""
        inside = (
            given / path.relative_to(real) for real, given in self._spellings.items() if path.is_relative_to(real)
        )
        return next(map(str, inside), None)

    def can_hold(self, path: Path, disk: OnDisk) -> bool:
        return self.address(path) is not None and _fits(plain(disk.raw or ""))

    async def current(self, path: Path) -> Current | None:
        """None for a file that stays out of the editor."""
        address, deadline = self.address(path), time.monotonic() + deadlines.BUFFER_LAG
        while address and (disk := await asyncio.to_thread(on_disk, path)) and _fits(stored := plain(disk.raw or "")):
            if (in_editor := await self._editor.read(address)) is None and disk.raw is not None:
                return None  # Its folder has left the editor's project.
            held = plain(in_editor or "")
            if held == stored:
                self.agree(path, stored)
                return Current(disk, None)
            if time.monotonic() < deadline and await asyncio.to_thread(on_disk, path) != disk:
                continue  # It was saved while the editor was asked.
            if time.time() - disk.changed_at > deadlines.BUFFER_LAG or time.monotonic() > deadline:
                return Current(disk, await self._unsaved(path, disk, held))
            await asyncio.sleep(0.1)  # The editor may not have noticed the disk's change yet.
        return None

    async def write(self, path: Path, text: str) -> str:
        """Returns what the buffer holds afterwards, which the editor may have formatted."""
        address = self.address(path)
        assert address
        if Path(real(path)) != path:  # A job can have put a link there since the sandbox allowed the write.
            raise EditorFailed("would write through a link")
        await self._editor.write(address, text)
        held = text if (saved := await self._editor.read(address)) is None else plain(saved)
        if (disk := await asyncio.to_thread(on_disk, path)) and disk.raw is not None:
            self.agree(path, plain(disk.raw))
        return held

    async def unsaved_among(self, paths: Iterable[Path]) -> set[Path]:
        waiting, found = iter(paths), set()

        async def ask_in_turn() -> None:
            for path in waiting:
                if await self._is_unsaved(path):
                    found.add(path)

        await asyncio.gather(*(ask_in_turn() for _ in range(_ASKED_AT_ONCE)))
        return found

    async def _is_unsaved(self, path: Path) -> bool:
        try:
            current = not reachable(path).is_symlink() and reachable(path).is_file() and await self.current(path)
        except BothChanged:
            return True
        except EditorFailed:
            return False  # Restoring writes only the disk, so a buffer loses nothing by it.
        return bool(current and current.unsaved is not None)

    def agree(self, path: Path, text: str) -> None:
        self._agreed.pop(path, None)
        self._agreed[path] = text
        while sum(map(len, self._agreed.values())) > _REMEMBERED_CHARACTERS:
            del self._agreed[next(iter(self._agreed))]

    async def _unsaved(self, path: Path, disk: OnDisk, held: str) -> str | None:
        base, stored = self._agreed.get(path), plain(disk.raw or "")
        earlier = [base]
        before, is_ours = await self._last_change(path) if base != stored else (None, False)
        if before is not None:
            earlier.append(plain(before.decode(errors="replace")))
            base = earlier[-1] if base is None else base
        if held in earlier:
            return None  # The buffer is merely behind.
        # What the user saved themselves, they may well have typed over since.
        if disk.raw is None or (
            is_ours and base is not None and not await asyncio.to_thread(_includes, held, base, stored)
        ):
            raise BothChanged
        self.agree(path, stored)
        return held


def _fits(text: str) -> bool:
    return len(text) <= MAX_BUFFER_CHARACTERS and "\r" not in text


def _includes(held: str, base: str, stored: str) -> bool:
    """Whether the buffer has all that the disk gained and lost since `base`, as after a save and more typing."""
    in_buffer, in_base, in_file = (collections.Counter(text.split("\n")) for text in (held, base, stored))
    if in_base == in_file:
        return base == stored
    gained, lost = in_file - in_base, in_base - in_file
    return all(in_buffer[line] >= in_file[line] for line in gained) and all(
        in_buffer[line] <= in_file[line] for line in lost
    )
