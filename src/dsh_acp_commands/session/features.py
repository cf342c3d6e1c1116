"""Puts together the features that serve a thread's tools and commands. Each is imported when it is first used."""

import functools
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from dsh_acp_commands.dsh import asks, events
from dsh_acp_commands.dsh.thread import Thread
from dsh_acp_commands.session.approvals import Approvals
from dsh_acp_commands.session.editor import Editor
from dsh_acp_commands.session.inbox import Inbox
from dsh_acp_commands.session.questions import Questioner
from dsh_acp_commands.view.cards import Cards

if TYPE_CHECKING:
    from dsh_acp_commands.buffers.buffers import Buffers
    from dsh_acp_commands.buffers.file_tools import FileTools
    from dsh_acp_commands.undo.actions import Actions
    from dsh_acp_commands.undo.recorder import Recorder


class Features:
    def __init__(self, thread: Thread, editor: Editor, inbox: Inbox, cards: Cards, folders: list[str]) -> None:
        """`folders` as the editor spells them."""
        self._thread, self._editor, self._inbox, self._folders = thread, editor, inbox, folders
        self.questioner = Questioner(editor, inbox, cards)
        self._approvals = Approvals(self.questioner, cards, editor.client)

    @functools.cached_property
    def undo(self) -> "Actions":
        from dsh_acp_commands.undo.actions import Actions

        return Actions(self._thread, self._recorder, self.questioner, self._unsaved_among)

    async def answer(self, ask: asks.Ask) -> object:
        match ask:
            case asks.Approval():
                return await self._approvals.decide(ask)
            case asks.Questions():
                return await self.questioner.answer(ask)
            case asks.StepStarting():
                others = await self._recorder.news() if ask.agent == self._thread.id else []
                return asks.StepAnswer(notices=[*self._file_tools.news_for(ask.agent), *others])
            case asks.CallStarting():
                return await self._recorder.starting(ask)
            case asks.CallEnded():
                await self._recorder.ended(ask)
            case asks.FileWanted():
                return await self._file_tools.read(ask)
            case asks.FileChanging():
                return await self._file_tools.change(ask)
        return None

    def follow(self, event: events.Event | events.Crashed) -> None:
        if isinstance(event, events.CallAnnounced):
            self._recorder.expect(event.name)
        elif isinstance(event, events.Crashed) and self._has_recorded:
            self._recorder.end_all()

    async def close(self) -> None:
        if self._has_recorded:
            await self._recorder.close()

    async def _unsaved_among(self, paths: Iterable[Path]) -> set[Path]:
        return await self._buffers.unsaved_among(paths) if self._buffers else set()

    @property
    def _has_recorded(self) -> bool:
        return "_recorder" in vars(self)

    @functools.cached_property
    def _recorder(self) -> "Recorder":
        from dsh_acp_commands.undo.recorder import Recorder

        return Recorder(self._thread.id, self._thread.project.folders, self._inbox.note)

    @functools.cached_property
    def _buffers(self) -> "Buffers | None":
        from dsh_acp_commands.buffers.buffers import Buffers

        uses_buffers = self._thread.project.uses_buffers
        return Buffers(self._editor, self._folders, self._recorder.content_before) if uses_buffers else None

    @functools.cached_property
    def _file_tools(self) -> "FileTools":
        from dsh_acp_commands.buffers.file_tools import FileTools

        return FileTools(self._buffers, self._recorder, self._thread.project.folders)
