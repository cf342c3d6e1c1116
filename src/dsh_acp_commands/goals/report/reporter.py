"""Works out how a goal's run ended, and stores the report in the thread."""

import asyncio
import contextlib
from pathlib import Path
from typing import NamedTuple

from dsh_acp_commands.access.store import AccessFile, RulesUnusable
from dsh_acp_commands.changes.comparing import files_changed, work_since
from dsh_acp_commands.changes.journal import Journal
from dsh_acp_commands.changes.recorder import Recorder
from dsh_acp_commands.dsh import events
from dsh_acp_commands.dsh.report_values import ChangedFiles, GoalReport, RunEnd
from dsh_acp_commands.dsh.thread import Thread
from dsh_acp_commands.dsh.values import Goal
from dsh_acp_commands.goals.completion import Completion
from dsh_acp_commands.goals.keeper import GoalKeeper
from dsh_acp_commands.goals.report import commits, dependencies, files
from dsh_acp_commands.undo.actions import timeline_of
from dsh_acp_commands.undo.timeline import Timeline
from dsh_acp_commands.view.failures import explain
from dsh_acp_commands.view.markdown import headline, inline, short_path

_CUT_OFF = "it was cut off, because the agent was killed or crashed, or the machine stopped."
_UNJUDGED = "the model marked it complete, but its last changes were not checked. `/check` runs the check."


class Ending(NamedTuple):
    report: GoalReport
    was_interrupted: bool
    """By Stop or a kill, so that the user either knows already or cannot be told."""
    since_ms: float = 0
    """When the goal began."""


class Reporter:
    def __init__(
        self, thread: Thread, access: AccessFile, recorder: Recorder, keeper: GoalKeeper, completion: Completion
    ) -> None:
        self._thread = thread
        self._access = access
        self._recorder = recorder
        self._keeper = keeper
        self._completion = completion
        self._last_turn: events.TurnEnded | None = None

    def follow(self, event: events.Event) -> None:
        if isinstance(event, events.TurnEnded):
            self._last_turn = event

    async def report(self, stopped_because: str = "") -> Ending | None:
        """Returns None unless a run has ended and had no report. `stopped_because` is for Stop and its like."""
        end = await self._thread.calls.unreported_run()
        if not end:
            return None
        ending = await self._outcome_of(end, stopped_because)
        report = await self._with_its_lists(ending.report, end)
        await self._thread.calls.record_report(report=report)
        self._completion.final = None
        return ending._replace(report=report, since_ms=end.total.created_ms)

    async def changed_files(self, since_ms: float) -> list[str] | None:
        """Returns None if the record has a gap."""
        if not await self._recorder.is_recording():
            return []
        entries = await self._recorder.consult(lambda journal: work_since(journal, since_ms))
        if entries is None or any(each.missed for each in entries):
            return None
        return _names(files_changed(entries, self._access.project), self._access.project)

    async def _outcome_of(self, end: RunEnd, stopped_because: str) -> Ending:
        goal = end.goal
        is_interrupted = end.was_cut_off or bool(stopped_because)
        if not goal:
            return Ending(GoalReport(outcome="stopped", cause="it was cleared."), True)
        if goal.phase == "complete":
            return Ending(await self._verdict(), is_interrupted)
        if goal.phase == "blocked":
            return Ending(_of_a_block(goal), is_interrupted)
        if end.was_cut_off:
            report = GoalReport(outcome="stopped", cause=stopped_because or _CUT_OFF, can_resume=True)
            return Ending(report, not stopped_because)
        paused_for = self._keeper.paused_for if self._keeper.run_number == end.started_ms else ""
        if paused_for or stopped_because or goal.phase == "paused":
            report = GoalReport(outcome="paused", cause=paused_for or stopped_because, can_resume=True)
            return Ending(report, not paused_for)
        return Ending(self._of_a_halt(), False)

    async def _verdict(self) -> GoalReport:
        if verdict := self._completion.final:
            proof = verdict.finding.proof if verdict.finding else None
            return GoalReport(outcome=verdict.outcome, check=verdict.check, proof=proof)
        with contextlib.suppress(RulesUnusable):
            if not (await asyncio.to_thread(self._access.read)).check:
                return GoalReport(outcome="unchecked")
        return GoalReport(outcome="stopped", cause=_UNJUDGED)

    def _of_a_halt(self) -> GoalReport:
        """dsh no longer drives the goal, though it is neither paused nor blocked."""
        turn = self._last_turn
        if turn and turn.error:
            what, next_step = explain(turn.error)
            return GoalReport(outcome="stopped", cause=f"{inline(what)} {next_step}", can_resume=True)
        if turn and turn.reason == "max-tokens":
            return GoalReport(outcome="stopped", cause="the model kept reaching its output limit.", can_resume=True)
        return GoalReport(outcome="paused", cause="it waits for your answer.", can_resume=True)

    async def _with_its_lists(self, report: GoalReport, end: RunEnd) -> GoalReport:
        since_ms = end.total.created_ms
        needs = await self._thread.calls.needs(since_ms=end.started_ms)
        to_do = [each.content for each in end.todos if each.status != "completed"]
        needs += [f"Still to do: {inline(headline(each, 200))}" for each in to_do]
        report = report.replacing(needs_you=needs, spent=end.total.spent)
        if not await self._recorder.is_recording():
            return report
        timeline = await timeline_of(self._thread)
        recorded = await self._recorder.consult(lambda journal: _from_the_record(report, journal, timeline, since_ms))
        return recorded or await asyncio.to_thread(self._with_no_record, report, since_ms)

    def _with_no_record(self, report: GoalReport, since_ms: float) -> GoalReport:
        project = self._access.project
        return report.replacing(
            files=ChangedFiles(has_gaps=True),
            git=commits.without_a_record(project, since_ms),
            dependencies=_names(dependencies.changed_among(list(project.iterdir()), since_ms), project),
        )


def _from_the_record(report: GoalReport, journal: Journal, timeline: Timeline, since_ms: float) -> GoalReport:
    entries = work_since(journal, since_ms)
    project = journal.roots[0]
    data, more_data = files.changed_data(journal, entries, timeline)
    folders = [*journal.unwatched_folders(), *project.iterdir()]
    return report.replacing(
        files=files.changed_files(journal, entries),
        data=data,
        more_data=more_data,
        git=commits.made_in(journal, entries, since_ms),
        dependencies=_names(dependencies.changed_among(folders, since_ms, journal.check_wanted), project),
    )


def _of_a_block(goal: Goal) -> GoalReport:
    reason = goal.blocked_reason
    if reason and reason.code == "round-limit":
        cause = (
            f"it has reached its round limit of {goal.max_goal_rounds}. "
            "Ask the model to raise the limit, or start again with `/goal clear`."
        )
        return GoalReport(outcome="blocked", cause=cause)
    cause = inline(headline(reason.message if reason else "no reason was given", 1200))
    return GoalReport(outcome="blocked", cause=cause if cause[-1:] in ".!?。" else f"{cause}.", can_resume=True)


def _names(paths: list[Path], project: Path) -> list[str]:
    return [short_path(path, project) for path in paths]
