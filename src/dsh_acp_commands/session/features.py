"""Puts together the features that serve a thread's tools and commands. Each is imported when it is first used."""

import functools
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from dsh_acp_commands.access import platform_notes
from dsh_acp_commands.access.project import ProjectAccess
from dsh_acp_commands.access.rules import Access
from dsh_acp_commands.dsh import asks, events, tools, wording
from dsh_acp_commands.dsh.calls import GoalCalls
from dsh_acp_commands.dsh.thread import Thread
from dsh_acp_commands.goals.keeper import GoalKeeper
from dsh_acp_commands.session.editor import Editor
from dsh_acp_commands.session.inbox import Inbox
from dsh_acp_commands.session.questions import Questioner
from dsh_acp_commands.session.surroundings import Surroundings
from dsh_acp_commands.session.tasks import Tasks
from dsh_acp_commands.session.window_watch import WindowWatch
from dsh_acp_commands.view.cards import Cards
from dsh_acp_commands.view.presentation import text_of
from dsh_acp_commands.view.prompt import Prompt

if TYPE_CHECKING:
    from dsh_acp_commands.access.gatekeeper import Gatekeeper
    from dsh_acp_commands.buffers.buffers import Buffers
    from dsh_acp_commands.buffers.file_tools import FileTools
    from dsh_acp_commands.undo.actions import Actions
    from dsh_acp_commands.undo.recorder import Recorder


class Features:
    def __init__(self, thread: Thread, editor: Editor, inbox: Inbox, cards: Cards, folders: list[str]) -> None:
        """`folders` as the editor spells them."""
        self._thread, self._editor, self._inbox, self._folders = thread, editor, inbox, folders
        self.questioner = Questioner(editor, inbox, cards)
        self._cards, self._tasks = cards, Tasks()
        self.access = ProjectAccess(thread.project.folders, inbox.note_once)
        self.surroundings = Surroundings(thread, self.access, inbox.note_once)
        self._window_watch = WindowWatch(thread, inbox.note)
        self.goals = GoalKeeper(thread.only(GoalCalls), self.access.file, lambda: self._recorder, self._tasks.spawn)

    async def prepare_turn(self, prompt: Prompt) -> None:
        await self.surroundings.update()
        if prompt.whole_files:
            versions, on_disk = await self._file_tools.as_read(prompt.whole_files)
            await self._thread.calls.mark_read(versions=versions, on_disk=on_disk)

    @functools.cached_property
    def undo(self) -> "Actions":
        from dsh_acp_commands.undo.actions import Actions

        return Actions(self._thread, self._recorder, self.questioner, self._unsaved_among)

    async def answer(self, ask: asks.Ask) -> object:
        match ask:
            case asks.Approval():
                return await self._gatekeeper.answer_hook(ask)
            case asks.Questions():
                return await self.questioner.answer(ask)
            case asks.StepStarting():
                return await self._before_step(ask)
            case asks.CallProposed():
                return await self._rule_on(ask)
            case asks.CallStarting():
                await self._warn_of_the_sandbox(ask)
                return await self._recorder.starting(ask)
            case asks.CallEnded():
                await self._recorder.ended(ask)
            case asks.FileWanted():
                return await self._file_tools.read(ask)
            case asks.FileChanging():
                return await self._file_tools.change(ask)
        return None

    def follow(self, event: events.Event | events.Crashed) -> None:
        if not isinstance(event, events.Crashed):
            self.goals.follow(event)
        if isinstance(event, events.CallAnnounced):
            self._recorder.expect(event.name)
        elif isinstance(event, events.ToolResult) and wording.tells_of_a_broken_sandbox(text_of(event.blocks)):
            self._inbox.note_once(platform_notes.BROKEN)
        elif isinstance(event, events.Reply) and self._window_watch.cares_for(event):
            self._tasks.spawn(self._window_watch.compare(event))
        elif isinstance(event, events.TurnEnded) and self._has_recorded:
            self._tasks.spawn(self.surroundings.trim_caches())
        elif isinstance(event, events.Crashed) and self._has_recorded:
            self._recorder.end_all()

    async def close(self) -> None:
        self._tasks.cancel()
        if self._has_recorded:
            await self._recorder.close()

    async def _before_step(self, step: asks.StepStarting) -> asks.StepAnswer:
        is_own = step.agent == self._thread.id
        of_goal = await self.goals.before_step(step.run, is_own=is_own) if step.run else []
        of_others = await self._recorder.news() if is_own else []
        return asks.StepAnswer(notices=[*self._file_tools.news_for(step.agent), *of_others, *of_goal])

    async def _rule_on(self, call: asks.CallProposed) -> asks.Ruling:
        from dsh_acp_commands.access.decider import Situation

        completes_goal = call.goal_action == "complete" and call.agent == self._thread.id
        needs_rules = call.name not in tools.HARMLESS or completes_goal
        access = await self.surroundings.update_for_a_call() if needs_rules else Access()
        objection = await self.goals.before_completion(call) if completes_goal else None
        return await self._gatekeeper.rule_on(call, Situation(access, self.access.folders, goal_objection=objection))

    async def _warn_of_the_sandbox(self, call: asks.CallStarting) -> None:
        is_confined = call.name in tools.SHELLS and call.level == tools.WORKSPACE_WRITE
        if is_confined and (note := platform_notes.before_first_command(self._thread.project.folders[0])):
            self._inbox.note(note)
            await self._inbox.caught_up()

    @functools.cached_property
    def _gatekeeper(self) -> "Gatekeeper":
        from dsh_acp_commands.access.approvals import Approvals
        from dsh_acp_commands.access.gatekeeper import Gatekeeper

        return Gatekeeper(Approvals(self.questioner, self._cards, self._editor.client, self._thread.id), self.access)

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
