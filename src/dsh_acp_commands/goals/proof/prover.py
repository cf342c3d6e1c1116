"""Runs a check that has passed again, in scratch copies, to see what the goal's changes to tests had to do with it."""

import asyncio
import contextlib
from pathlib import Path
from typing import NamedTuple

from dsh_acp_commands.changes.journal import Journal
from dsh_acp_commands.changes.recorder import Recorder
from dsh_acp_commands.changes.scratch.copies import Replaced, whole_copy
from dsh_acp_commands.changes.scratch.trials import run_in_a_copy
from dsh_acp_commands.dsh.goal_values import CheckResult
from dsh_acp_commands.dsh.report_values import Proof
from dsh_acp_commands.dsh.thread import Thread
from dsh_acp_commands.goals.checks import Checks
from dsh_acp_commands.goals.proof import from_git
from dsh_acp_commands.goals.proof.changes import Changes, sort_changes, tests_written_since
from dsh_acp_commands.goals.proof.editable import importing_from_its_folder
from dsh_acp_commands.view.markdown import code, short_path

_MOST_NAMED = 200


class Finding(NamedTuple):
    proof: Proof
    old_run: CheckResult | None = None
    """The run with the old tests, if it failed."""


class _Trial(NamedTuple):
    title: str
    should_fail: bool = False


_OLD_TESTS = _Trial("In a copy: do the tests from before the goal pass on today's code?")
_OLD_CODE = _Trial("In a copy: do today's tests fail on the code from before the goal? They should", should_fail=True)
_CONTROL = _Trial("The same check in a copy, to make sure that copying breaks nothing")


class _Unknown(Exception):
    """The message completes "Nothing more is known, because"."""


class Prover:
    def __init__(self, thread: Thread, recorder: Recorder, checks: Checks) -> None:
        self._thread = thread
        self._recorder = recorder
        self._checks = checks
        self._project = Path(thread.project.folders[0])
        self._last: tuple[str, Changes, Finding] | None = None

    async def prove(self, check: str, for_call: int | None) -> Finding:
        """For a check that has just passed."""
        goal = await self._thread.calls.goal_total()
        changes = await self._recorder.consult(lambda journal: sort_changes(journal, check, goal))
        if changes is None:
            written = await asyncio.to_thread(tests_written_since, self._project, goal.created_ms)
            return self._unknown(Changes(changed=written), "neither `/undo` nor git has a full record of this goal")
        if programs := await asyncio.to_thread(self._checks.programs.changed, check):
            return self._unknown(changes, f"the goal changed {', '.join(map(code, programs))}, which the check runs")
        if not (changes.added or changes.changed or changes.removed):
            return Finding(Proof(old_tests_pass=True))
        if self._last and self._last[:2] == (check, changes):
            return self._last[2]
        try:
            finding = await self._try(check, for_call, changes)
        except _Unknown as reason:
            return self._unknown(changes, str(reason))
        self._last = check, changes, finding
        return finding

    async def _try(self, check: str, for_call: int | None, changes: Changes) -> Finding:
        async def run(trial: _Trial, replaced: Replaced) -> CheckResult:
            return await self._run(check, for_call, trial, replaced, is_from_git=changes.is_from_git)

        old_run = await run(_OLD_TESTS, changes.old_tests) if changes.old_tests else None
        old_tests_fail = bool(old_run and old_run.exit_code)
        if changes.has_altered_inline_tests and not old_tests_fail:
            raise _Unknown("a test that stands inside a source file was altered")

        fails_without_change: bool | None = None if changes.old_code else False
        can_be_tried = old_tests_fail or (changes.has_new_tests and not changes.has_tests_that_stay_with_their_code)
        if changes.old_code and can_be_tried:
            with contextlib.nullcontext() if old_tests_fail else contextlib.suppress(_Unknown):
                fails_without_change = bool((await run(_OLD_CODE, changes.old_code)).exit_code)

        # A failure in a copy shows something only if the check passes in one that is unchanged.
        if (old_tests_fail or fails_without_change) and (await run(_CONTROL, {})).exit_code:
            raise _Unknown("the check does not pass in a copy of the project")

        proof = self._about(changes, old_run.output if old_run and old_tests_fail else "")
        proof = proof.replacing(old_tests_pass=not old_tests_fail, fails_without_change=fails_without_change)
        return Finding(proof, old_run if old_tests_fail else None)

    async def _run(
        self, check: str, for_call: int | None, trial: _Trial, replaced: Replaced, *, is_from_git: bool
    ) -> CheckResult:
        if not all(path.is_relative_to(self._project) for path in replaced):
            raise _Unknown("only the project's main folder can be copied")
        if not all(version is None or version.is_stored for version in replaced.values()):
            raise _Unknown("the earlier version of a changed file was not kept")
        run = await self._checks.for_the_goal(check, for_call)
        command = await asyncio.to_thread(importing_from_its_folder, run.command, self._project)
        run = run.replacing(command=command, title=f"{check}  # {trial.title}", should_fail=trial.should_fail)

        def lay_out(journal: Journal, copy: Path) -> None:
            whole_copy(journal, copy, replaced, from_git.listing(journal) if is_from_git else None)

        result = await run_in_a_copy(self._thread, self._recorder, lay_out, run)
        if result is None:
            raise _Unknown("no copy of the project could be made")
        if result.exit_code is None:
            raise _Unknown("the check did not run to its end in a copy of the project")
        return result

    def _unknown(self, changes: Changes, why: str) -> Finding:
        return Finding(self._about(changes, "").replacing(why_unknown=why))

    def _about(self, changes: Changes, failing_output: str) -> Proof:
        output = failing_output.replace("\\", "/")

        def named(paths: list[Path]) -> list[str]:
            """Those that the failing run names are the likely cause, so they come first."""
            names = [short_path(path, self._project) for path in paths]
            names.sort(key=lambda name: (name.replace("\\", "/") not in output, Path(name).name not in output, name))
            return names[:_MOST_NAMED]

        lists = changes.added, changes.changed, changes.removed
        unnamed = sum(len(each[_MOST_NAMED:]) for each in lists)
        return Proof(
            added=named(changes.added), changed=named(changes.changed), removed=named(changes.removed), unnamed=unnamed
        )
