"""Holds the end of a goal to the project's check.

A goal ends through the model's call of `update_goal`. We run the check before that call, and deny it with the check's
output if it fails, so the goal stays active. Later calls and subagents can still change files, so once all work has
ended the files are compared with those that the check passed on. If they differ it runs again, and only then is the
verdict final.
"""

import asyncio
import time
from typing import NamedTuple

from dsh_acp_commands import deadlines
from dsh_acp_commands.access.store import AccessFile, RulesUnusable
from dsh_acp_commands.changes.comparing import Files, files_now
from dsh_acp_commands.changes.recorder import Recorder
from dsh_acp_commands.dsh.asks import CallProposed
from dsh_acp_commands.dsh.goal_values import CheckResult
from dsh_acp_commands.dsh.report_values import GoalOutcome
from dsh_acp_commands.dsh.thread import Thread
from dsh_acp_commands.goals.checks import Checks, for_model
from dsh_acp_commands.goals.keeper import GoalKeeper
from dsh_acp_commands.goals.proof.prover import Finding, Prover
from dsh_acp_commands.view.for_model import notice, quoted
from dsh_acp_commands.view.markdown import first_of, inline

MOST_IDLE_FAILURES = 5
_MOST_TESTS_NAMED = 20


class _Tree(NamedTuple):
    """The project at one moment. Where /undo is off, only the count of tool calls tells two of them apart."""

    files: Files | None
    mark: int


class Verdict(NamedTuple):
    check: str | None = None
    result: CheckResult | None = None
    tree: _Tree | None = None
    """What it ran on. None if that changed under it."""
    finding: Finding | None = None

    @property
    def has_failed(self) -> bool:
        return self.result is not None and self.result.exit_code != 0

    @property
    def outcome(self) -> GoalOutcome:
        if not self.check:
            return "unchecked"
        if self.has_failed or not self.finding:
            return "check-fails"
        proof = self.finding.proof
        if proof.why_unknown:
            return "tests-changed"
        if proof.old_tests_pass:
            return "passed"
        return "changed-with-the-code" if proof.fails_without_change else "only-with-changed-tests"


class Completion:
    def __init__(
        self, thread: Thread, access: AccessFile, checks: Checks, keeper: GoalKeeper, recorder: Recorder
    ) -> None:
        self._calls = thread.calls
        self._access = access
        self._checks = checks
        self._keeper = keeper
        self._recorder = recorder
        self._prover = Prover(thread, recorder, checks)
        self.final: Verdict | None = None
        """On the files as all the goal's work has left them."""
        self._accepted: Verdict | None = None
        self._last_failure: tuple[int | None, _Tree] | None = None
        """With the number of its run."""
        self._idle_failures = 0
        self._questioned: tuple[float, set[str]] = 0, set()
        """A goal, by the time of its start, and the tests that its model has been asked about."""

    async def objection_to(self, call: CallProposed) -> str | None:
        """Returns why the goal cannot complete, for the model."""
        self._accepted = self.final = None
        try:
            verdict = await self._judge(call.call)
        except RulesUnusable as reason:
            self._keeper.must_pause(f"its check cannot be read: {inline(str(reason))}.")
            return "The goal cannot complete, because the project's check cannot be read. The user has been told."
        if verdict.check and verdict.result and verdict.has_failed:
            failure = for_model(verdict.check, verdict.result)
            return f"The goal is not complete. {failure}\nFix the cause, then mark the goal complete again."
        total = await self._calls.goal_total()
        if question := self._question_about(verdict, total.created_ms):
            return question
        self._accepted = verdict
        return None

    async def at_the_end(self) -> None:
        verdict, self._accepted = self._accepted, None
        if verdict is None:
            return
        if verdict.check and not (verdict.tree and self._is_unchanged(verdict.tree, await self._tree())):
            verdict = await self._run(verdict.check, await self._tree(), None)
        if verdict.result and verdict.result.timed_out:
            return  # That shows neither a pass nor a failure.
        if verdict.check and verdict.result and verdict.has_failed:
            told = notice("Files changed after you completed the goal.", for_model(verdict.check, verdict.result))
            await self._calls.tell_of_check(check=verdict.check, text=told)
        self.final = verdict

    async def _judge(self, for_call: int) -> Verdict:
        """The user can replace the check from another thread while it runs. The new one then runs in its place."""
        verdict = Verdict()
        while (check := (await asyncio.to_thread(self._access.read)).check) != verdict.check:
            if not check:
                return Verdict()
            verdict = await self._run(check, before := await self._tree(), for_call)
            if verdict.has_failed:
                self._count_failure(before, verdict.tree or await self._tree())
        return verdict

    async def _run(self, check: str, before: _Tree, for_call: int | None) -> Verdict:
        began = time.monotonic()
        result = await self._checks.run(await self._checks.for_the_goal(check, for_call))
        is_quick, after = time.monotonic() - began <= deadlines.QUICK_COMMAND, await self._tree()
        # A check may write files of its own. One that was there before can also be the user's work, given time.
        was_steady = self._is_unchanged(before, after) or (
            not self._recorder.spans.has_run_since(before.mark)
            and (is_quick or not (before.files and after.files) or before.files.own.items() <= after.files.own.items())
        )
        verdict = Verdict(check, result, after if was_steady else None)
        if verdict.has_failed:
            return verdict
        return verdict._replace(finding=await self._prover.prove(check, for_call))

    def _count_failure(self, before: _Tree, after: _Tree) -> None:
        run, last = self._last_failure or (None, None)
        is_idle = last and run == self._keeper.run_number and self._is_unchanged(_own_part(last), _own_part(before))
        self._last_failure = self._keeper.run_number, after
        self._idle_failures = self._idle_failures + 1 if is_idle else 1
        if self._idle_failures >= MOST_IDLE_FAILURES:
            self._keeper.must_pause(
                f"the check failed {MOST_IDLE_FAILURES} times in a row, with no file changed in between."
            )

    def _question_about(self, verdict: Verdict, created_ms: float) -> str | None:
        """Tests often have to change, so the model is asked once, and the user is told either way."""
        finding = verdict.finding
        if not (verdict.check and finding and finding.old_run):
            return None
        tests = [*finding.proof.changed, *finding.proof.removed, *finding.proof.added]
        asked = self._questioned[1] if self._questioned[0] == created_ms else set()
        if asked.issuperset(tests):
            return None
        self._questioned = created_ms, asked.union(tests)
        names = first_of(list(map(quoted, tests)), _MOST_TESTS_NAMED)
        old_run = (
            f"It ran in a copy that had them as they were before the goal. {for_model(verdict.check, finding.old_run)}"
        )
        if finding.proof.fails_without_change:
            return (
                f"The goal is not complete yet. These tests changed together with the code: {names}. The check fails "
                f"without those changes. {old_run}\n"
                "Tell the user in a few words why the old tests had to change, and then mark the goal complete again."
            )
        return (
            "The goal is not complete. The check passes only because these tests or their settings have changed: "
            f"{names}. {old_run}\n"
            "Put the tests back and fix the code. If they really had to change, tell the user why, and mark the goal "
            "complete again. The user will read that it passes only with changed tests."
        )

    async def _tree(self) -> _Tree:
        return _Tree(await self._recorder.consult(files_now), self._recorder.spans.mark())

    def _is_unchanged(self, one: _Tree, other: _Tree) -> bool:
        return (
            one.files == other.files if one.files and other.files else not self._recorder.spans.has_run_since(one.mark)
        )


def _own_part(tree: _Tree) -> _Tree:
    """A server's writes to its ignored database are no work on the goal."""
    return tree._replace(files=tree.files and Files(tree.files.own, {}))
