"""Holds a thread's goal to the project's check and to its budget.

A goal ends through the model's call of `update_goal`. We run the check before that call, and deny it with the check's
output if it fails, so the goal stays active. The budget is judged before each step, a subagent's too.
"""

import asyncio
import contextlib
import time
import uuid
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Protocol

from dsh_acp_commands import deadlines
from dsh_acp_commands.access.store import AccessFile, RulesUnusable
from dsh_acp_commands.dsh import events, tools
from dsh_acp_commands.dsh.asks import CallProposed
from dsh_acp_commands.dsh.calls import GoalCalls
from dsh_acp_commands.dsh.values import Budget, CheckResult, GoalFacts, GoalRun
from dsh_acp_commands.goals import budget
from dsh_acp_commands.view.for_model import notice
from dsh_acp_commands.view.markdown import clip, code, duration, fence, headline, inline, short_path
from dsh_acp_commands.view.notices import jobs_ended

MOST_IDLE_FAILURES = 5
_OUTPUT_FOR_THE_MODEL = 6000
_MOST_FILES_NAMED = 5


class Changes(Protocol):
    async def files_changed(self, since_ms: float, *, by_anyone: bool) -> list[Path] | None:
        """None where nothing is recorded."""


class GoalKeeper:
    def __init__(
        self,
        calls: GoalCalls,
        access: AccessFile,
        changes: Callable[[], Changes],
        spawn: Callable[[Coroutine[None, None, None]], asyncio.Task[None]],
    ) -> None:
        self._calls, self._access, self._changes, self._spawn = calls, access, changes, spawn
        self._run_number: int | None = None
        self._pausing: asyncio.Task[None] | None = None
        self._told_check: str | None = None
        self._idle_failures, self._failed_at_ms = 0, 0.0
        self._wrote_at_ms = 0.0
        """When the model last called a tool that can change a file. It counts only where /undo is off."""
        self._pause_for: str | None = None

    def follow(self, event: events.Event) -> None:
        if isinstance(event, events.CallAnnounced) and event.name not in tools.HARMLESS:
            self._wrote_at_ms = time.time() * 1000
        elif isinstance(event, events.CompactionEnded):
            self._told_check = None

    async def before_step(self, run: GoalRun, *, is_own: bool) -> list[str]:
        """Pauses the goal if it must not go on. Returns what the model should hear."""
        check = None
        with contextlib.suppress(RulesUnusable):  # The user has been told, and the goal cannot complete.
            check = (await asyncio.to_thread(self._access.read)).check
        if run.number != self._run_number:
            self._run_number, self._idle_failures, self._pause_for, self._told_check = run.number, 0, None, None
            await self._calls.record_note(text=_terms(check, run.budget))
        if self._pause_for or budget.is_spent(run.budget, run.spent):
            if not self._pausing or self._pausing.done():
                self._pausing = self._spawn(self._pause(run))
            # The pause withdraws the question that led to it, and so cancels whoever waits here.
            await asyncio.shield(self._pausing)
            return []
        if not is_own or not check or check == self._told_check:
            return []
        self._told_check = check
        return [
            notice(
                "The goal completes only once the project's check passes. "
                "It runs by itself when you mark the goal complete:",
                fence(check),
                "Make it pass by doing the work, never by weakening what it tests. If you cannot, "
                "report that you are blocked.",
            )
        ]

    async def before_completion(self, call: CallProposed) -> str | None:
        """Returns why the goal cannot complete, for the model."""
        try:
            has_changed = self._idle_failures and await self._has_changed()
            check, result = await self._run_current_check(call)
        except RulesUnusable as reason:
            self._pause_for = f"its check cannot be read: {inline(str(reason))}."
            return "The goal cannot complete, because the project's check cannot be read. The user has been told."
        if check and result and result.exit_code != 0:
            self._idle_failures = 1 if has_changed else self._idle_failures + 1
            self._failed_at_ms = time.time() * 1000
            if self._idle_failures >= MOST_IDLE_FAILURES:
                self._pause_for = (
                    f"the check failed {MOST_IDLE_FAILURES} times in a row, with no file changed in between."
                )
            return (
                f"The goal is not complete. {_for_model(check, result)}\nFix the cause, then mark the goal complete "
                "again."
            )
        await self._record_completion(check)
        return None

    async def run_for_user(self, check: str, ticket: int) -> str:
        result = await self._run(check, ticket=ticket)
        await self._calls.tell_of_check(check=check, text=notice("The user ran /check.", _for_model(check, result)))
        return f"**The check {_ending(result)}.**" + (
            "" if result.exit_code == 0 else " The model gets its output with your next message."
        )

    async def _pause(self, run: GoalRun) -> None:
        why = self._pause_for or f"it has spent its budget of {budget.in_words(run.budget)}."
        self._pause_for = None
        if run.is_running:
            await self._calls.record_goal(facts=GoalFacts(paused_for=why, **dict(run.spent)))
        else:
            await self._calls.record_note(text=f"**The goal's subagents were stopped:** {why}")
        if ended := await self._calls.stop_run():
            await self._calls.record_note(text=jobs_ended(ended, "when the goal was paused"))

    async def _run_current_check(self, call: CallProposed) -> tuple[str | None, CheckResult | None]:
        """The user can replace the check from another thread while it runs. The new one then runs in its place."""
        ran, result = None, None
        while (check := (await asyncio.to_thread(self._access.read)).check) != ran:
            ran, result = check, await self._run(check, for_call=call.call) if check else None
        return ran, result

    async def _run(self, check: str, *, ticket: int | None = None, for_call: int | None = None) -> CheckResult:
        """Runs the check. Stop ends it through the user's ticket, or through the model's call."""
        return await self._calls.run_check(
            id=f"check-{uuid.uuid4()}", command=check, seconds=deadlines.CHECK, ticket=ticket, for_call=for_call
        )

    async def _has_changed(self) -> bool:
        changed = await self._changes().files_changed(self._failed_at_ms, by_anyone=True)
        return self._wrote_at_ms > self._failed_at_ms if changed is None else bool(changed)

    async def _record_completion(self, check: str | None) -> None:
        total = await self._calls.goal_total()
        changed = await self._changes().files_changed(total.created_ms, by_anyone=False)
        names = [short_path(path, self._access.project) for path in (changed or [])[:_MOST_FILES_NAMED]]
        count = None if changed is None else len(changed)
        await self._calls.record_goal(facts=GoalFacts(check=check, files=count, file_names=names, **dict(total.spent)))


def _terms(check: str | None, limit: Budget) -> str:
    done = f"when {code(headline(check, 200))} passes" if check else "when the model says so (`/check` sets a check)"
    bound = f"Its budget is {words}." if (words := budget.in_words(limit)) else "It has no budget (`/budget` sets one)."
    return f"The goal is done {done}. {bound}"


def _ending(result: CheckResult) -> str:
    if result.timed_out:
        return f"was ended after {duration(deadlines.CHECK)}"
    if result.exit_code is None:
        return "did not run to its end"
    return f"failed with exit code {result.exit_code}" if result.exit_code else "passed"


def _for_model(check: str, result: CheckResult) -> str:
    output = fence(result.output[-_OUTPUT_FOR_THE_MODEL:]) if result.output.strip() else "(none)"
    return f"The project's check {code(clip(check, 500))} {_ending(result)}. The end of its output:\n{output}"
