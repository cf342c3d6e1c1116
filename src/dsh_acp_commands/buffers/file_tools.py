"""Serves dsh's file tools: through the editor where a buffer can hold the file, and otherwise by way of dsh."""

import asyncio
import collections
import contextlib
import hashlib
import re
from collections.abc import Awaitable, Mapping, Sequence
from pathlib import Path, PurePath
from typing import Protocol

from dsh_acp_commands.buffers import text
from dsh_acp_commands.buffers.buffers import BothChanged, Buffers, Current
from dsh_acp_commands.buffers.text import BadEdit, plain
from dsh_acp_commands.disk.atomic import write_atomically
from dsh_acp_commands.disk.facts import names_within
from dsh_acp_commands.disk.paths import reachable
from dsh_acp_commands.dsh.asks import FileAnswer, FileChanging, FileOutcome, FileWanted
from dsh_acp_commands.protocol.requests import EditorFailed, NotInEditor
from dsh_acp_commands.view.diffs import lines_in_common
from dsh_acp_commands.view.for_model import changed_file, notice

# Ends a version whose text the model has not seen in full. It may edit that, but not overwrite it.
_UNSEEN = "~"


class _Refused(Exception):
    def __init__(self, message: str, code: str = "FS_IO_ERROR") -> None:
        super().__init__(message)
        self.code = code


class Recorder(Protocol):
    async def writing(
        self, call: int, place: int, names: Sequence[Path], unsaved: str | None, intended: str | None
    ) -> None:
        """Called just before the file is written, under these names."""

    async def keep(self, files: Mapping[Path, tuple[int, bytes]], why: str) -> bool:
        """Stores files for /recover, each with its mode."""


class FileTools:
    def __init__(self, buffers: Buffers | None, recorder: Recorder, folders: Sequence[str]) -> None:
        self._buffers, self._recorder, self._folders = buffers, recorder, list(map(Path, folders))
        self._news: dict[str, list[str]] = collections.defaultdict(list)

    def news_for(self, agent: str) -> list[str]:
        """How the editor changed what this agent wrote."""
        return self._news.pop(agent, [])

    async def as_read(self, attached: Mapping[PurePath, str]) -> tuple[dict[str, str], list[str]]:
        """Of files that the model was given whole: their versions in the editor, and those that match the disk."""
        versions, unchanged = {}, []
        for name, body in attached.items():
            path = await asyncio.to_thread(Path(name).resolve)
            if not (disk := await asyncio.to_thread(text.on_disk, path)) or disk.raw is None:
                continue
            if self._buffers and self._buffers.can_hold(path, disk):
                versions[str(path)] = _version(body)
            elif plain(disk.raw) == plain(body):
                unchanged.append(str(path))
        return versions, unchanged

    async def read(self, wanted: FileWanted) -> FileAnswer:
        return await _answered(wanted.path, self._read(Path(wanted.path)))

    async def change(self, change: FileChanging) -> FileAnswer:
        return await _answered(change.path, self._change(change, Path(change.path)))

    async def _read(self, path: Path) -> FileAnswer:
        current = self._buffers and await self._buffers.current(path)
        if not current or (raw := _latest(current)) is None:
            return FileAnswer()
        return FileAnswer(text=raw.removeprefix(text.BOM), version=_version(raw))

    async def _change(self, change: FileChanging, path: Path) -> FileAnswer:
        await asyncio.to_thread(_refuse_a_loss, change, path)
        current = self._buffers and await self._buffers.current(path)
        if self._buffers and current:
            return await self._change_buffer(change, path, self._buffers, current)
        disk, after = await asyncio.to_thread(text.on_disk, path), None
        with contextlib.suppress(BadEdit):  # dsh then says what is wrong, a stale read first.
            after = disk and await _applied(change, disk.raw)
        names = await self._names(path, disk)
        await self._recorder.writing(change.call, change.place, names, None, after)
        if disk is None or after is None:
            return FileAnswer()
        return FileAnswer(text=after, outcome=await _outcome(disk.raw, after), in_place=len(names) > 1)

    async def _names(self, path: Path, disk: text.OnDisk | None) -> list[Path]:
        """All that a write reaches. Package managers link files to a store outside the project, which it must not."""
        linked = await asyncio.to_thread(names_within, path, self._folders) if disk and disk.has_other_names else None
        return linked or [path]

    async def _change_buffer(self, change: FileChanging, path: Path, buffers: Buffers, current: Current) -> FileAnswer:
        before, stored = _latest(current), current.disk.raw
        mark = _check_read(change, before)
        after = await _applied(change, before)
        through_editor = text.survives_a_buffer(stored, after)
        if current.unsaved is not None and not through_editor:
            raise _Refused(
                "it has unsaved changes, and the editor cannot keep its BOM or line endings. Ask the user to save it"
            )
        if stored and current.unsaved is not None and set(plain(stored).split("\n")) - set(current.unsaved.split("\n")):
            await self._recorder.keep({path: (reachable(path).stat().st_mode, stored.encode())}, "edit")
        names = await self._names(path, current.disk)
        await self._recorder.writing(
            change.call, change.place, names, None if current.unsaved is None else before, after
        )
        if through_editor and current.disk.has_other_names and len(names) == 1 and stored is not None:
            await _part_from_other_names(path, stored)
        held = await _written(buffers, path, after, is_new=stored is None) if through_editor else None
        if held is None:
            outcome, in_place = await _outcome(before, after), len(names) > 1
            return FileAnswer(text=after, version=_version(after) + mark, outcome=outcome, in_place=in_place)
        if "\n" not in (stored or "") and "\r" not in after and len(names) == 1:
            await asyncio.to_thread(_keep_line_feeds, path, held)
        if held != plain(after):
            what = "was changed by the editor as it saved your edit, probably to format it"
            self._news[change.agent].append(
                notice(await asyncio.to_thread(changed_file, path, what, (plain(after), held)))
            )
        # A formatter moves words and punctuation. New words are the user's, typed meanwhile.
        if await asyncio.to_thread(lambda: _words(held) - _words(after)):
            mark = _UNSEEN
        return FileAnswer(version=_version(held) + mark, outcome=await _outcome(before, held))


def _refuse_a_loss(change: FileChanging, path: Path) -> None:
    if change.edit and text.would_lose_its_style(path):
        raise _Refused("it is over 32 MiB, so an edit would lose its BOM or its line ends. Change it with a script")
    written = change.edit.new_string if change.edit else change.content
    if "(line truncated" not in written:
        return
    disk = text.on_disk(path)
    if disk is None or text.lost_by_a_cut(disk.raw, written):
        raise _Refused(
            "your text holds the mark with which `read` cut a long line, so the rest of that line would be lost. "
            "Use `edit` on the part that you have seen"
        )


async def _written(buffers: Buffers, path: Path, raw: str, *, is_new: bool) -> str | None:
    """What the buffer then holds. None for a new file whose folder has left the editor's project."""
    try:
        return await buffers.write(path, plain(raw))
    except NotInEditor:
        if not is_new:
            raise
        return None


def _keep_line_feeds(path: Path, held: str) -> None:
    """Zed on Windows saves a file that had no line ending yet with CRLF, which breaks a shell script."""
    if "\n" in held and (disk := text.on_disk(path)) and disk.raw == held.replace("\n", "\r\n"):
        with contextlib.suppress(OSError):  # The text is there either way.
            write_atomically(path, held.encode())


async def _part_from_other_names(path: Path, stored: str) -> None:
    """An editor saves in place."""
    try:
        await asyncio.to_thread(write_atomically, path, stored.encode())
    except OSError as error:
        raise _Refused(
            f"it is a hard link to a file outside the project, and cannot be parted from it ({error})"
        ) from None


async def _applied(change: FileChanging, before: str | None) -> str:
    if change.edit is None:
        return text.in_the_style_of(before, change.content)
    if before is None:
        raise BadEdit("the file does not exist")
    return await asyncio.to_thread(text.edited, before, change.edit)


async def _answered(path: str, work: Awaitable[FileAnswer]) -> FileAnswer:
    try:
        return await work
    except BothChanged:
        reason = "both the file and the editor's unsaved copy have changed. Ask the user to save or discard that copy"
    except EditorFailed as failure:
        reason = f"the editor {failure}"
    except (BadEdit, _Refused) as refusal:
        return FileAnswer(
            error=f'cannot change "{path}": {refusal}', code=getattr(refusal, "code", "FS_EDIT_NOT_FOUND")
        )
    return FileAnswer(error=f'cannot use "{path}": {reason}.', code="FS_IO_ERROR")


def _latest(current: Current) -> str | None:
    return current.disk.raw if current.unsaved is None else text.in_the_style_of(current.disk.raw, current.unsaved)


def _check_read(change: FileChanging, before: str | None) -> str:
    """Refuses a change that rests on an outdated read. Returns the mark that the next version inherits."""
    if change.expected is None:
        return ""
    if (read := change.expected.version) is None:
        if before is not None:
            raise _Refused("it has not been read", "FS_NOT_OBSERVED")
        return ""
    if before is None or _version(before) != (read.removesuffix(_UNSEEN) if change.edit else read):
        raise _Refused("it has changed since it was read", "FS_STALE_VERSION")
    return _UNSEEN if read.endswith(_UNSEEN) else ""


def _version(raw: str) -> str:
    return hashlib.sha256(plain(raw).encode(errors="replace")).hexdigest()


def _words(raw: str) -> collections.Counter[str]:
    return collections.Counter(re.findall(r"\w+", raw.lower()))


async def _outcome(before: str | None, after: str) -> FileOutcome:
    return await asyncio.to_thread(_compared, before, after)


def _compared(before: str | None, after: str) -> FileOutcome:
    old, new = before and plain(before), plain(after)
    line = 1 + lines_in_common(old.split("\n"), new.split("\n")) if old and old != new else None
    return FileOutcome(operation="create" if old is None else "update", before=old, after=new, line=line)
