"""Puts together the features that serve a thread's tools and commands. Each is imported when it is first used."""

import asyncio
import functools
import importlib
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from dsh_acp_commands.access import platform_notes
from dsh_acp_commands.access.project import ProjectAccess
from dsh_acp_commands.disk import paths
from dsh_acp_commands.dsh import asks, events, tools, wording
from dsh_acp_commands.dsh.calls import GoalCalls
from dsh_acp_commands.dsh.thread import Thread
from dsh_acp_commands.dsh.tool_work import ToolWork
from dsh_acp_commands.goals.keeper import GoalKeeper
from dsh_acp_commands.goals.outcome import Endings
from dsh_acp_commands.protocol.updates import WorkDone
from dsh_acp_commands.session.editor import Editor
from dsh_acp_commands.session.inbox import Inbox
from dsh_acp_commands.session.questions import Questioner
from dsh_acp_commands.session.steps import Steps
from dsh_acp_commands.session.surroundings import Surroundings
from dsh_acp_commands.session.tasks import Tasks
from dsh_acp_commands.session.window_watch import WindowWatch
from dsh_acp_commands.view.cards import Cards
from dsh_acp_commands.view.markdown import short_path
from dsh_acp_commands.view.presentation import text_of
from dsh_acp_commands.view.prompt import Prompt

if TYPE_CHECKING:
    from dsh_acp_commands.access.gatekeeper import Gatekeeper
    from dsh_acp_commands.access.git_guard.watch import GitWatch
    from dsh_acp_commands.access.guards import Guards
    from dsh_acp_commands.buffers.buffers import Buffers
    from dsh_acp_commands.buffers.file_tools import FileTools
    from dsh_acp_commands.goals.completion import Completion
    from dsh_acp_commands.linter.linter import Linter
    from dsh_acp_commands.undo.actions import Actions
    from dsh_acp_commands.undo.recorder import Recorder


_DEEPSEEK_SEARCH = "@deepseek-ai/dsh-web-search-deepseek"


class Features:
    def __init__(self, thread: Thread, editor: Editor, inbox: Inbox, cards: Cards, folders: list[str]) -> None:
        """`folders` as the editor spells them."""
        self._thread, self._editor, self._inbox, self._folders = thread, editor, inbox, folders
        self.questioner = Questioner(editor, inbox, cards)
        self._cards, self._tasks, self._tool_work = cards, Tasks(), ToolWork()
        self.access = ProjectAccess(thread.project.folders, inbox.note_once)
        self.surroundings = Surroundings(thread, self.access, lambda: self._guards.secrets.finder, inbox.note_once)
        self._window_watch = WindowWatch(thread, inbox.note)
        self._goals = GoalKeeper(thread.only(GoalCalls), self.access.file, self._tasks.spawn)
        self._steps = Steps(thread, self._goals, self._news_for, self.questioner)

    async def follow_a_move(self) -> None:
        """A project that has been renamed keeps its rules."""
        if earlier := self._thread.state.earlier_folders:
            for folder in earlier:
                self.access.file.take_in(Path(paths.real(folder)))
            await self.access.with_access(lambda _: None)

    async def warm_up(self) -> None:
        """Imports what the first prompt needs. Worth doing while dsh boots."""
        await asyncio.to_thread(importlib.import_module, "dsh_acp_commands.access.guards")

    async def prepare_turn(self, prompt: Prompt) -> None:
        await self.surroundings.update_for_a_prompt()
        self._tool_work.begin_prompt()
        if "_git_watch" not in vars(self):
            await self._git_watch.after_a_crash()
        if prompt.whole_files:
            versions, on_disk = await self._file_tools.as_read(prompt.whole_files)
            await self._thread.calls.mark_read(versions=versions, on_disk=on_disk)

    async def finish_recording(self) -> bool:
        return self._has_recorded and await self._recorder.catch_up()

    async def run_check(self, command: str, ticket: int) -> str:
        await self.surroundings.update_for_a_call(afresh=True)
        if not await self._may_start_sandbox(self._thread.state.level):
            return "The check did not run."
        result = await self._completion.checks.run_for_user(command, ticket)
        await self._guards.secrets.update()
        return result

    async def without_secrets(self, text: str) -> str:
        await self._guards.secrets.update()
        return await self._thread.calls.without_secrets(secret=text)

    async def outcome(self) -> WorkDone:
        endings = Endings()
        async for event in self._thread.history():
            endings.follow(event)
        cost, changed = await self._thread.calls.cost(), await self._completion.files_changed(0)
        names = None if changed is None else [short_path(each, self.access.file.project) for each in changed]
        return WorkDone(endings.of_goals, cost.dollars, cost.unpriced, cost.tokens, names)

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
                return await self._steps.before(ask)
            case asks.ReplyFlawed() | asks.RequestFailed():
                return await self._steps.after_trouble(ask)
            case asks.GoalEnding():
                await self._completion.at_the_end()
            case asks.CallProposed():
                return await self._rule_on(ask)
            case asks.CallStarting():
                is_counted = self._tool_work.starting(ask)
                return any([is_counted, await self._git_watch.starting(ask), await self._recorder.starting(ask)])
            case asks.ResultReady():
                await self._guards.secrets.update(ask)
                return True
            case asks.CallEnded():
                self._tool_work.ended(ask)
                await self._git_watch.ended(ask)
                await self._recorder.ended(ask)
            case asks.FileWanted():
                answer = await self._file_tools.read(ask)
                await asyncio.to_thread(self._guards.secrets.finder.learn_unsaved, Path(ask.path), answer.text or "")
                return answer
            case asks.FileChanging():
                self._tool_work.writing()
                return await self._file_tools.change(ask)
        return None

    def follow(self, event: events.Event | events.Crashed) -> None:
        if not isinstance(event, events.Crashed):
            self._goals.follow(event)
            self._steps.follow(event)
        if isinstance(event, events.CallAnnounced):
            self._recorder.expect(event.name)
        elif isinstance(event, events.ToolResult) and wording.tells_of_a_broken_sandbox(text_of(event.blocks)):
            self._inbox.note_once(platform_notes.BROKEN)
        elif isinstance(event, events.Reply) and self._window_watch.cares_for(event):
            self._tasks.spawn(self._window_watch.compare(event))
        elif isinstance(event, events.TurnEnded) and self._has_recorded:
            self._tasks.spawn(self.surroundings.trim_caches())
        elif isinstance(event, events.Crashed) and self._has_recorded:
            self._tasks.spawn(self._git_watch.end_all())
            self._recorder.end_all()

    async def close(self) -> None:
        self._tasks.cancel()
        if self._has_recorded:
            await self._git_watch.end_all()
            await self._recorder.close()

    async def _news_for(self, agent: str) -> list[str]:
        of_others = await self._recorder.news() if agent == self._thread.id else []
        if of_files := [*self._file_tools.news_for(agent), *of_others, *await self._linter.news()]:
            await self._guards.secrets.update()  # They quote what has changed.
        return [*of_files, *await self._git_watch.news_for(agent)]

    async def _rule_on(self, call: asks.CallProposed) -> asks.Ruling:
        completes_goal = call.goal_action == "complete" and call.agent == self._thread.id
        if may_change_files := call.name not in tools.HARMLESS or completes_goal:
            await self.finish_recording()
        runs_the_check = completes_goal and (await self.surroundings.update_for_a_call()).check
        if (call.name in tools.SHELLS or runs_the_check) and not await self._may_start_sandbox(call.level_if_allowed):
            return asks.Ruling(denial=platform_notes.NOT_AGREED)
        ruling = await self._gatekeeper.rule_on(
            call,
            goal_objection=await self._completion.objection_to(call) if completes_goal else None,
            searches_at_deepseek=_DEEPSEEK_SEARCH in (await self._thread.supervisor.hello()).packages,
        )
        if may_change_files:
            await self.surroundings.update_after_a_ruling()
        # Another tool may have an argument of the same name.
        has_sandbox = call.name in (*tools.SHELLS, *tools.FILE_WRITERS, tools.PROGRAM)
        return ruling.replacing(
            needs_no_more_access=has_sandbox and call.needs_no_more_access, quotes_nothing=call.name == tools.WRITE
        )

    async def _may_start_sandbox(self, level: str | None) -> bool:
        return level != tools.WORKSPACE_WRITE or await self._gatekeeper.may_start_sandbox()

    @functools.cached_property
    def _completion(self) -> "Completion":
        from dsh_acp_commands.goals.checks import Checks
        from dsh_acp_commands.goals.completion import Completion

        checks = Checks(self._thread, self._recorder, self._unsaved_among)
        return Completion(self._thread, self.access.file, checks, self._goals, self._recorder, self._tool_work)

    @functools.cached_property
    def _linter(self) -> "Linter":
        from dsh_acp_commands.linter.linter import Linter

        return Linter(self._thread, self.access, self._recorder, self._tool_work, self._inbox.note_once)

    @functools.cached_property
    def _guards(self) -> "Guards":
        from dsh_acp_commands.access.guards import Guards

        return Guards(self._thread, self.access)

    @functools.cached_property
    def _git_watch(self) -> "GitWatch":
        from dsh_acp_commands.access.git_guard.watch import GitWatch

        return GitWatch(
            self._guards.git, self._thread, self.questioner, lambda files: self._recorder.keep(files), self._inbox.note
        )

    @functools.cached_property
    def _gatekeeper(self) -> "Gatekeeper":
        from dsh_acp_commands.access.approvals import Approvals
        from dsh_acp_commands.access.gatekeeper import Gatekeeper

        return Gatekeeper(
            Approvals(self.questioner, self._cards, self._editor.client, self._thread.id),
            self.access,
            self._guards.surveyor,
        )

    async def _unsaved_among(self, files: Iterable[Path]) -> set[Path]:
        return await self._buffers.unsaved_among(files) if self._buffers else set()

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
        return Buffers(self._editor, self._folders, self._recorder.last_change) if uses_buffers else None

    @functools.cached_property
    def _file_tools(self) -> "FileTools":
        from dsh_acp_commands.buffers.file_tools import FileTools

        return FileTools(self._buffers, self._recorder, self._thread.project.folders)
