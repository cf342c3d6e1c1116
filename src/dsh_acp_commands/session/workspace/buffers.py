"""What the editor holds of a file, and whether that or the disk is the newer."""

import asyncio
import collections
import time
from pathlib import Path
from typing import NamedTuple

from dsh_acp_commands.session.editor import Editor
from dsh_acp_commands.session.workspace.recorder import Recorder
from dsh_acp_commands.session.workspace.text import OnDisk, on_disk, plain

MAX_BUFFER_CHARACTERS = 2_000_000
LAG_SECONDS = 2
_REMEMBERED_CHARACTERS = 20_000_000


class BothChanged(Exception):
    pass


class Current(NamedTuple):
    disk: OnDisk
    unsaved: str | None


class Buffers:
    def __init__(self, editor: Editor, folders: list[str], recorder: Recorder) -> None:
        """`folders` as the editor spells them."""
        self._editor, self._recorder = editor, recorder
        self._spellings = {Path(folder).resolve(): Path(folder) for folder in folders}
        self._agreed: dict[Path, str] = {}
        """The text on which buffer and disk last agreed."""

    def address(self, path: Path) -> str | None:
        """The editor's name for a real path, if it is in the project."""
        inside = (
            given / path.relative_to(real) for real, given in self._spellings.items() if path.is_relative_to(real)
        )
        return next(map(str, inside), None)

    async def current(self, path: Path) -> Current | None:
        """None for a file that stays out of the editor."""
        address, deadline = self.address(path), time.monotonic() + LAG_SECONDS
        while address and (disk := await asyncio.to_thread(on_disk, path)) and _fits(stored := plain(disk.raw or "")):
            held = plain(await self._editor.read(address, exists=disk.raw is not None))
            if held == stored:
                self.agree(path, stored)
                return Current(disk, None)
            if time.time() - disk.changed_at > LAG_SECONDS or time.monotonic() > deadline:
                return Current(disk, await self._unsaved(path, disk, held))
            await asyncio.sleep(0.1)  # The editor may not have noticed the disk's change yet.
        return None

    async def write(self, path: Path, text: str) -> str:
        """Returns what the buffer holds afterwards, which the editor may have formatted."""
        address = self.address(path)
        assert address
        await self._editor.write(address, text)
        held = plain(await self._editor.read(address, exists=True))
        if (disk := await asyncio.to_thread(on_disk, path)) and disk.raw is not None:
            self.agree(path, plain(disk.raw))
        return held

    def agree(self, path: Path, text: str) -> None:
        self._agreed.pop(path, None)
        self._agreed[path] = text
        while sum(map(len, self._agreed.values())) > _REMEMBERED_CHARACTERS:
            del self._agreed[next(iter(self._agreed))]

    async def _unsaved(self, path: Path, disk: OnDisk, held: str) -> str | None:
        base, stored = self._agreed.get(path), plain(disk.raw or "")
        earlier = [base]
        if base != stored and (before := await self._recorder.content_before(path)) is not None:
            earlier.append(plain(before.decode(errors="replace")))
            base = earlier[-1] if base is None else base
        if held in earlier:
            return None  # The buffer is merely behind.
        if disk.raw is None or (base is not None and not _includes(held, base, stored)):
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
