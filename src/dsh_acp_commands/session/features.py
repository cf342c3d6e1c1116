"""Puts together the features that serve a thread's tools and commands, and hands each what the plugin asks of it."""

import asyncio
from collections.abc import Iterable
from pathlib import Path

from dsh_acp_commands.access import hard_links, platform_notes
from dsh_acp_commands.access.approvals import Approvals
from dsh_acp_commands.access.gatekeeper import Gatekeeper
from dsh_acp_commands.access.git_folders import git_folders
from dsh_acp_commands.access.git_guard.guard import GitGuard
from dsh_acp_commands.access.git_guard.inspector import Inspector
from dsh_acp_commands.access.origin import OriginFinder
from dsh_acp_commands.access.project_programs import KnownPrograms
from dsh_acp_commands.access.rules import Access
from dsh_acp_commands.access.secrets.keeping import SecretKeeper
from dsh_acp_commands.access.situation import SituationFinder
from dsh_acp_commands.buffers.buffers import Buffers
from dsh_acp_commands.buffers.file_tools import FileTools
from dsh_acp_commands.changes.recorder import Recorder
from dsh_acp_commands.disk.folders import file_name_for
from dsh_acp_commands.disk.landmarks import Landmarks
from dsh_acp_commands.disk.users_git import UsersGit
from dsh_acp_commands.dsh import asks, events, tools, wording
from dsh_acp_commands.dsh.calls import GoalCalls
from dsh_acp_commands.goals.beginning import Beginning
from dsh_acp_commands.goals.checks import Checks
from dsh_acp_commands.goals.completion import Completion
from dsh_acp_commands.goals.keeper import GoalKeeper
from dsh_acp_commands.goals.report.reporter import Reporter
from dsh_acp_commands.linter.linter import Linter
from dsh_acp_commands.session.calls import CallSequence
from dsh_acp_commands.session.endings import Endings
from dsh_acp_commands.session.parts import Parts
from dsh_acp_commands.session.steps import Steps
from dsh_acp_commands.session.surroundings import Surroundings
from dsh_acp_commands.session.tasks import Tasks
from dsh_acp_commands.session.window_watch import WindowWatch
from dsh_acp_commands.undo.actions import Actions
from dsh_acp_commands.view.presentation import text_of
from dsh_acp_commands.view.prompt import Prompt
from dsh_acp_commands.view.replies import Refused

_DEEPSEEK_SEARCH = "@deepseek-ai/dsh-web-search-deepseek"


class Features:
    def __init__(self, parts: Parts) -> None:
        self._thread = thread = parts.thread
        self._inbox = inbox = parts.inbox
        self.access = access = parts.access
        self.questioner = user = parts.questioner
        self._tasks = Tasks()
        self._catching_up = asyncio.Lock()
        self._caught_up_with = 0

        roots = list(map(Path, thread.project.folders))
        landmarks = Landmarks(roots)
        git = UsersGit(roots)
        # They are found before the first call, which could forge the files that name them.
        self._of_git = of_git = git_folders(roots)
        self._recorder = recorder = Recorder(thread.id, thread.project.folders, of_git.guarded, inbox.warn)
        inspector = Inspector(file_name_for(thread.id), [*roots, *of_git.guarded], landmarks, git, of_git.pointers)
        self._git_guard = GitGuard(inspector, thread, recorder, user, inbox.note_once)
        self._calls = CallSequence(thread.id, recorder, self._git_guard)

        self._origin = OriginFinder(thread, roots, landmarks, git)
        self._secrets = SecretKeeper(thread, access, landmarks, git, self._origin)
        self._surroundings = Surroundings(parts, of_git, self._secrets.finder)
        situations = SituationFinder(access.folders, self._secrets.finder, inspector, git, recorder, self._origin)
        approvals = Approvals(user, parts.cards, parts.editor.client, thread.id)
        self.gatekeeper = Gatekeeper(approvals, access, situations, parts.needs)

        uses_buffers = thread.project.uses_buffers
        self._buffers = Buffers(parts.editor, parts.folders, recorder.last_change) if uses_buffers else None
        self._file_tools = FileTools(self._buffers, recorder, thread.project.folders)
        self._programs = programs = KnownPrograms(roots[0])
        self._linter = Linter(thread, access, recorder, programs, inbox.note_once)
        self.undo = Actions(thread, recorder, user, self._unsaved_among)

        goal_calls = thread.only(GoalCalls)
        beginning = Beginning(goal_calls, recorder, programs, parts.editor.client, parts.options.background_goals)
        self.goals = GoalKeeper(goal_calls, access.file, recorder, beginning, self._tasks.spawn)
        self.checks = Checks(thread, recorder, programs, self._unsaved_among, self._surroundings.explain)
        self._completion = Completion(thread, access.file, self.checks, self.goals, recorder)
        self._reporter = Reporter(thread, access.file, recorder, self.goals, self._completion)
        self.endings = Endings(parts, self._reporter, self.without_secrets)
        self._steps = Steps(thread, self.goals, self._news_for, user)
        self._window_watch = WindowWatch(thread, inbox.warn)

    async def after_taking(self, times_taken: int, *, is_reviving: bool = False) -> None:
        """Deals with what a close or a kill has left open, once each time that this window gets the thread."""
        async with self._catching_up:
            if times_taken != self._caught_up_with:
                await self._git_guard.tell_of_what_was_left()
                if not is_reviving:
                    await self.endings.after_taking()
                self._caught_up_with = times_taken

    async def prepare_turn(self, prompt: Prompt) -> None:
        await self._surroundings.update_for_a_prompt()
        await self._calls.begin_prompt()
        rules = self.access.last_read
        if rules.check or rules.linter:
            await asyncio.to_thread(self._programs.note, rules.check)
        if prompt.whole_files:
            versions, on_disk = await self._file_tools.as_read(prompt.whole_files)
            await self._thread.calls.mark_read(versions=versions, on_disk=on_disk)

    def stop_asking(self) -> None:
        self._git_guard.stop_asking()

    async def end_prompt(self) -> bool:
        """Returns whether there was anything to do."""
        return await self._calls.end_prompt()

    async def rules(self) -> Access:
        return await self._surroundings.update_for_a_call()

    async def run_check(self, command: str, ticket: int) -> str:
        await self._surroundings.update_for_a_call(afresh=True)
        await self._secrets.update()
        if not await self.may_start_sandbox(self._thread.state.level):
            return Refused("The check did not run.")
        result = await self.checks.run_for_user(command, ticket)
        await self._secrets.update()
        return result

    async def without_secrets(self, text: str) -> str:
        await self._secrets.update()
        return await self._thread.calls.without_secrets(secret=text)

    async def answer(self, ask: asks.Ask) -> object:
        match ask:
            case asks.Approval():
                return await self.gatekeeper.answer_hook(ask)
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
                return await self._calls.starting(ask)
            case asks.ResultReady():
                await self._secrets.update(ask)
                note = ask.output and await self._surroundings.explain(ask.command or "", ask.output, ask.level)
                return asks.ResultAnswer(note=note)
            case asks.CallEnded():
                await self._calls.ended(ask)
            case asks.FileWanted():
                answer = await self._file_tools.read(ask)
                await asyncio.to_thread(self._secrets.finder.learn_unsaved, Path(ask.path), answer.text or "")
                return answer
            case asks.FileChanging():
                if self.gatekeeper.take_approved_write(ask.call):
                    await self._calls.writing_a_guarded_file(ask)
                return await self._file_tools.change(ask)
        return None

    def follow(self, event: events.Event | events.Crashed) -> None:
        if not isinstance(event, events.Crashed):
            self.goals.follow(event)
            self._steps.follow(event)
            self._reporter.follow(event)
        if isinstance(event, events.CallAnnounced):
            self._recorder.expect(event.name)
        elif isinstance(event, events.ToolResult) and wording.tells_of_a_broken_sandbox(text_of(event.blocks)):
            self._inbox.note_once(platform_notes.BROKEN)
        elif isinstance(event, events.Reply) and self._window_watch.cares_for(event):
            self._tasks.spawn(self._window_watch.compare(event))
        elif isinstance(event, events.TurnEnded) and self._recorder.spans.mark():
            self._tasks.spawn(self._surroundings.trim_caches())
        elif isinstance(event, events.Crashed):
            self._tasks.spawn(self._calls.end_all())

    async def close(self) -> None:
        self._tasks.cancel()
        await self._calls.end_all()
        await self._recorder.close()

    async def _news_for(self, agent: str) -> list[str]:
        of_others = await self._recorder.news() if agent == self._thread.id else []
        if of_files := [*self._file_tools.news_for(agent), *of_others, *await self._linter.news()]:
            await self._secrets.update()  # They quote what has changed.
        return [*of_files, *await self._calls.news_for(agent)]

    async def _rule_on(self, call: asks.CallProposed) -> asks.Ruling:
        completes_goal = call.goal_action == "complete" and call.agent == self._thread.id
        may_change_files = call.name not in tools.HARMLESS or completes_goal
        if may_change_files:
            await self._origin.keep()
        runs_the_check = completes_goal and (await self._surroundings.update_for_a_call()).check
        if (call.name in tools.SHELLS or runs_the_check) and not await self.may_start_sandbox(call.level_if_allowed):
            return asks.Ruling(denial=platform_notes.NOT_AGREED)
        ruling = await self.gatekeeper.rule_on(
            call,
            goal_objection=await self._completion.objection_to(call) if completes_goal else None,
            searches_at_deepseek=_DEEPSEEK_SEARCH in (await self._thread.supervisor.hello()).packages,
        )
        if may_change_files:
            await self._surroundings.update_after_a_ruling()
        if call.name in tools.SHELLS and not ruling.denial and not ruling.only_reads:
            await self._before_a_command(call)
        # Another tool may have an argument of the same name.
        has_sandbox = call.name in (*tools.SHELLS, *tools.FILE_WRITERS, tools.PROGRAM)
        return ruling.replacing(
            needs_no_more_access=has_sandbox and call.needs_no_more_access,
            quotes_nothing=call.name == tools.WRITE,
            may_write_files=has_sandbox or not may_change_files or tools.may_write_unguarded(call.name),
        )

    async def _before_a_command(self, call: asks.CallProposed) -> None:
        if call.runner == "landlock":
            self._of_git.prepare_for_landlock()
            if warning := platform_notes.of_an_early_landlock():
                cure = platform_notes.CURE_OF_AN_EARLY_LANDLOCK
                self._inbox.note_once(f"**This kernel's sandbox is an early one.** {warning} {cure}")
        if call.level != tools.READ_ONLY and hard_links.may_name_one(call.command or "", call.folder):
            await asyncio.to_thread(hard_links.part_those_named, call.command or "", call.folder, self.access.folders)

    async def may_start_sandbox(self, level: str | None) -> bool:
        return level != tools.WORKSPACE_WRITE or await self.gatekeeper.may_start_sandbox()

    async def _unsaved_among(self, files: Iterable[Path]) -> set[Path]:
        return await self._buffers.unsaved_among(files) if self._buffers else set()
