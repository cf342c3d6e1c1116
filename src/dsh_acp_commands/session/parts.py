"""The parts of a session that are there from its opening, and the features that join them while dsh boots."""

import asyncio
import importlib
import time
from typing import TYPE_CHECKING

from dsh_acp_commands.access.project import ProjectAccess
from dsh_acp_commands.dsh.calls import GoalCalls
from dsh_acp_commands.dsh.needs import Needs
from dsh_acp_commands.dsh.thread import Thread
from dsh_acp_commands.goals.report.result import Tally
from dsh_acp_commands.session.command_files import CommandFiles
from dsh_acp_commands.session.editor import Editor
from dsh_acp_commands.session.inbox import Inbox
from dsh_acp_commands.session.options import Options
from dsh_acp_commands.session.questions import Questioner
from dsh_acp_commands.view.cards import Cards

if TYPE_CHECKING:
    from dsh_acp_commands.session.features import Features


class Parts:
    def __init__(
        self, thread: Thread, editor: Editor, inbox: Inbox, cards: Cards, folders: list[str], options: Options
    ) -> None:
        self.options = options
        self.thread = thread
        self.editor = editor
        self.inbox = inbox
        self.cards = cards
        self.folders = folders
        """As the editor spells them."""
        self.tally = Tally(since_ms=time.time() * 1000)
        self.is_closing = False
        """The thread is being closed. That ends its work here as Stop does, but not a goal that runs by itself."""
        self.needs = Needs(thread.only(GoalCalls))
        self.questioner = Questioner(editor, inbox, cards, self.needs)
        self.access = ProjectAccess(thread.project.folders, inbox.note_once)
        self.command_files = CommandFiles(thread.project.folders)
        self.loaded: Features | None = None
        """Nothing can run before they are loaded, so until then there is nothing for them to follow or to close."""

    async def features(self) -> "Features":
        """Importing them takes a third as long as opening a thread does, so the opening does not wait for it."""
        if not self.loaded:
            module = await asyncio.to_thread(importlib.import_module, "dsh_acp_commands.session.features")
            self.loaded = self.loaded or module.Features(self)
        return self.loaded
