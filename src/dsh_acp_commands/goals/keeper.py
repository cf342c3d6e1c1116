"""Holds a thread's goal to the project's check and to its budget.

A goal ends through the model's call of `update_goal`. We run the check before that call, and deny it with the check's
output if it fails, so the goal stays active. The budget is judged before each step, a subagent's too.
"""

import asyncio
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from typing import Protocol

from dsh_acp_commands import deadlines
from dsh_acp_commands.access.store import AccessFile, Unusable
from dsh_acp_commands.dsh import events, tools
from dsh_acp_commands.dsh.asks import CallProposed
from dsh_acp_commands.dsh.calls import GoalCalls
from dsh_acp_commands.dsh.values import CheckResult, GoalFacts
from dsh_acp_commands.goals import budget
from dsh_acp_commands.view.for_model import notice
from dsh_acp_commands.view.goal_meter import GoalMeter, duration
from dsh_acp_commands.view.markdown import clip, code, fence, inline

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
        history: Callable[[], AsyncIterator[events.Event]],
        access: AccessFile,
        changes: Callable[[], Changes],
        stop: Callable[[], Awaitable[None]],
    ) -> None:
        self._calls, self._history, self._access, self._changes, self._stop = calls, history, access, changes, stop
        self._meter = GoalMeter()
        self._told_check: str | None = None
        self._idle_failures, self._failed_at_ms = 0, 0.0
        self._wrote_at_ms = 0.0
        """When the model last called a tool that can change a file. It counts only where /undo is off."""
        self._pause_for: str | None = None

    def follow(self, event: events.Event) -> None:
        self._meter.follow(event)
        starts = isinstance(event, events.GoalChanged) and event.starts_a_run
        if isinstance(event, events.CallAnnounced) and event.name not in tools.HARMLESS:
            self._wrote_at_ms = time.time() * 1000
        if starts:
            self._idle_failures, self._pause_for = 0, None
        if starts or isinstance(event, events.CompactionEnded):
            self._told_check = None

    async def before_step(self, *, is_own: bool) -> list[str]:
        """Pauses the goal if it must not go on. Returns what the model should hear."""
        if not self._meter.is_running:
            return []
        limit, cost = await self._calls.budget(), self._meter.run_until(time.time() * 1000)
        if self._pause_for or budget.is_spent(limit, cost):
            why = self._pause_for or f"it has spent its budget of {budget.in_words(limit)}."
            self._pause_for = None
            self._meter.is_running = False  # Another agent's step may come before the event that says so.
            await self._calls.record_goal(facts=GoalFacts(paused_for=why, **cost._asdict()))
            await self._stop()
            return []
        try:
            check = (await asyncio.to_thread(self._access.read)).check
        except Unusable:
            return []  # The user has been told, and the goal cannot complete.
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
            check = (await asyncio.to_thread(self._access.read)).check
        except Unusable as reason:
            self._pause_for = f"its check cannot be read: {inline(str(reason))}."
            return "The goal cannot complete, because the project's check cannot be read. The user has been told."
        if check:
            has_changed = self._idle_failures and await self._has_changed()
            result = await self._run(check, call_id=call.call_id)
            if result.exit_code != 0:
                self._idle_failures = 1 if has_changed else self._idle_failures + 1
                self._failed_at_ms = time.time() * 1000
                if self._idle_failures >= MOST_IDLE_FAILURES:
                    self._pause_for = (
                        f"the check failed {MOST_IDLE_FAILURES} times in a row, with no file changed in between."
                    )
                return (
                    f"The goal is not complete. {_for_model(check, result)}\nFix the cause, "
                    "then mark the goal complete again."
                )
        await self._record_completion(check)
        return None

    async def run_for_user(self, check: str, ticket: int) -> str:
        result = await self._run(check, ticket=ticket)
        await self._calls.tell_model(text=notice("The user ran /check.", _for_model(check, result)))
        return f"**The check {_ending(result)}.**" + (
            "" if result.exit_code == 0 else " The model gets its output with your next message."
        )

    async def _run(self, check: str, *, ticket: int | None = None, call_id: str | None = None) -> CheckResult:
        """Stop ends it through the user's ticket, or through the model's call."""
        return await self._calls.run_check(
            id=f"check-{uuid.uuid4()}", command=check, seconds=deadlines.CHECK, ticket=ticket, call_id=call_id
        )

    async def _has_changed(self) -> bool:
        changed = await self._changes().files_changed(self._failed_at_ms, by_anyone=True)
        return self._wrote_at_ms > self._failed_at_ms if changed is None else bool(changed)

    async def _record_completion(self, check: str | None) -> None:
        """The figures come from the whole log, because earlier runs may have been in another process."""
        whole = GoalMeter()
        async for event in self._history():
            whole.follow(event)
        changed = await self._changes().files_changed(whole.created_ms, by_anyone=False)
        names = [path.name for path in (changed or [])[:_MOST_FILES_NAMED]]
        count = None if changed is None else len(changed)
        await self._calls.record_goal(
            facts=GoalFacts(check=check, files=count, file_names=names, **whole.total._asdict())
        )


def _ending(result: CheckResult) -> str:
    if result.timed_out:
        return f"was ended after {duration(deadlines.CHECK)}"
    if result.exit_code is None:
        return "did not run to its end"
    return f"failed with exit code {result.exit_code}" if result.exit_code else "passed"


def _for_model(check: str, result: CheckResult) -> str:
    output = fence(result.output[-_OUTPUT_FOR_THE_MODEL:]) if result.output.strip() else "(none)"
    return f"The project's check {code(clip(check, 500))} {_ending(result)}. The end of its output:\n{output}"
