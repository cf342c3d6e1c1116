"""The parts of a thread's workspace, put together."""

import asyncio
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from dsh_acp_commands.changes.journal import Journal
from dsh_acp_commands.dsh.thread import Thread
from dsh_acp_commands.session.editor import Editor, EditorFailed
from dsh_acp_commands.session.inbox import Inbox
from dsh_acp_commands.session.workspace.buffers import BothChanged, Buffers
from dsh_acp_commands.session.workspace.files import Files
from dsh_acp_commands.session.workspace.recorder import Recorder

# The editor opens a buffer for each file that it is asked about.
MOST_BUFFERS_CHECKED = 200

T = TypeVar("T")


class Workspace:
    def __init__(self, thread: Thread, editor: Editor, inbox: Inbox, folders: list[str]) -> None:
        self.recorder = Recorder(thread.id, thread.project.folders, inbox.note)
        self._buffers = Buffers(editor, folders, self.recorder) if thread.project.uses_buffers else None
        self.files = Files(self._buffers, self.recorder)

    async def use_journal(self, work: Callable[[Journal], T]) -> T:
        return await self.recorder.use(work)

    async def unsaved_among(self, paths: Iterable[Path]) -> set[Path]:
        asked = list(paths)[:MOST_BUFFERS_CHECKED]
        return {
            path
            for path, found in zip(asked, await asyncio.gather(*map(self._is_unsaved, asked)), strict=True)
            if found
        }

    async def _is_unsaved(self, path: Path) -> bool:
        try:
            current = self._buffers and not path.is_symlink() and path.is_file() and await self._buffers.current(path)
        except BothChanged:
            return True
        except EditorFailed:
            return False  # Restoring writes only the disk, so a buffer loses nothing by it.
        return bool(current and current.unsaved is not None)
