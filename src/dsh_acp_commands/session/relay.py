"""Answers what the plugin asks, each question in a task of its own."""

import asyncio
import contextlib
import logging
from typing import TYPE_CHECKING

from dsh_acp_commands.dsh import asks
from dsh_acp_commands.dsh.launch import DshUnavailable
from dsh_acp_commands.dsh.thread import Thread
from dsh_acp_commands.session.approvals import Approvals
from dsh_acp_commands.session.asking import Asking
from dsh_acp_commands.session.editor import Editor
from dsh_acp_commands.session.inbox import Inbox
from dsh_acp_commands.session.tasks import Tasks

if TYPE_CHECKING:
    from dsh_acp_commands.session.workspace.workspace import Workspace


class Relay:
    def __init__(
        self, thread: Thread, editor: Editor, inbox: Inbox, asking: Asking, approvals: Approvals, folders: list[str]
    ) -> None:
        self._thread, self._editor, self._inbox, self._folders = thread, editor, inbox, folders
        self._asking, self._approvals = asking, approvals
        self._tasks = Tasks()
        self._open: dict[int, asyncio.Task[None]] = {}
        self._workspace: Workspace | None = None

    def workspace(self) -> "Workspace":
        from dsh_acp_commands.session.workspace.workspace import Workspace  # Not for start-up to import.

        self._workspace = self._workspace or Workspace(self._thread, self._editor, self._inbox, self._folders)
        return self._workspace

    def take(self, ask: asks.Ask) -> None:
        self._open[ask.id] = self._tasks.spawn(self._relay(ask))
        self._open[ask.id].add_done_callback(lambda _: self._open.pop(ask.id, None))

    def withdraw(self, ask_id: int) -> None:
        if task := self._open.get(ask_id):
            task.cancel()

    def withdraw_all(self) -> None:
        self._tasks.cancel()
        if self._workspace:
            self._workspace.recorder.end_all()

    async def close(self) -> None:
        self.withdraw_all()
        if self._workspace:
            await self._workspace.recorder.close()

    async def _relay(self, ask: asks.Ask) -> None:
        try:
            answer = await self._answer(ask)
        except Exception:
            logging.getLogger(__name__).exception("Could not answer %s", type(ask).__name__)
            answer = None  # dsh would wait for ever.
        with contextlib.suppress(DshUnavailable):
            await self._thread.answer(ask.id, answer)

    async def _answer(self, ask: asks.Ask) -> object:
        match ask:
            case asks.Approval():
                return await self._approvals.decide(ask)
            case asks.Questions():
                return await self._asking.answer(ask)
            case asks.CallStarting():
                return await self.workspace().recorder.starting(ask)
            case asks.CallEnded():
                await self.workspace().recorder.ended(ask.call)
            case asks.FileWanted():
                return await self.workspace().files.read(ask)
            case asks.FileChanging():
                return await self.workspace().files.change(ask)
        return None
