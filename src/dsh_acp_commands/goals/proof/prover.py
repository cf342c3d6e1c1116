"""Runs a check that has passed again, in scratch copies, to see what the goal's changes to tests had to do with it."""

import asyncio
import contextlib
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from dsh_acp_commands import deadlines
from dsh_acp_commands.changes.recorder import Recorder
from dsh_acp_commands.changes.scratch.copies import Replaced, whole_copy
from dsh_acp_commands.changes.scratch.trials import run_in_a_copy
from dsh_acp_commands.dsh.goal_values import CheckResult, CheckRun, Proof
from dsh_acp_commands.dsh.thread import Thread
from dsh_acp_commands.goals.proof.changes import Changes, sort_changes, tests_written_since
from dsh_acp_commands.goals.proof.editable import importing_from_its_folder
from dsh_acp_commands.view.markdown import short_path

_MOST_NAMED = 20


class Finding(NamedTuple):
    proof: Proof
    old_run: CheckResult | None = None
    """The run with the old tests, if it failed."""


class _Unknown(Exception):
    """The message completes "Nothing more is known, because"."""


class Prover:
    def __init__(self, thread: Thread, recorder: Recorder) -> None:
        self._thread, self._recorder, self._project = thread, recorder, Path(thread.project.folders[0])
        self._last: tuple[str, Changes, Finding] | None = None

    async def prove(self, check: str, since_ms: float, for_call: int | None) -> Finding | None:
        """Returns None if the goal has touched no test."""
        changes = await self._recorder.consult(lambda journal: sort_changes(journal, check, since_ms))
        if changes is None or changes.has_gaps:
            written = await asyncio.to_thread(tests_written_since, self._project, since_ms)
            return self._unknown(
                {*written, *(changes.tests if changes else [])}, "`/undo` has no full record of this goal"
            )
        if not changes.tests and not changes.inline_tests:
            return None
        if not self._last or self._last[:2] != (check, changes):
            try:
                finding = await self._try(CheckRun(command=check, seconds=deadlines.CHECK, for_call=for_call), changes)
            except _Unknown as reason:
                finding = self._unknown([*changes.tests, *changes.inline_tests], str(reason))
            self._last = check, changes, finding
        return self._last[2]

    async def _try(self, run: CheckRun, changes: Changes) -> Finding:
        old_run = await self._run(run, changes.old_tests, "with the tests as they were") if changes.old_tests else None
        is_weakened = bool(old_run and old_run.exit_code)
        if is_weakened:
            await self._confirm_that_a_copy_works(run)
        elif changes.inline_tests:
            raise _Unknown("tests that stand inside source files cannot be told apart from the code")
        catches_old_code = False if changes.has_new_tests else None
        if changes.has_new_tests and changes.code:
            with contextlib.suppress(_Unknown):
                catches_old_code = bool((await self._run(run, changes.code, "with the code as it was")).exit_code)
            if catches_old_code and not is_weakened:
                await self._confirm_that_a_copy_works(run)
        old_tests: Literal["fail", "pass", "none"] = "fail" if is_weakened else "pass" if old_run else "none"
        # A test that was there before is the more likely cause, so it is named first.
        tests = sorted(changes.tests, key=lambda path: (changes.tests[path] is None, path))
        proof = self._about(tests).replacing(old_tests=old_tests, catches_old_code=catches_old_code)
        return Finding(proof, old_run if is_weakened else None)

    async def _confirm_that_a_copy_works(self, run: CheckRun) -> None:
        """Makes sure that the check passes in an unchanged copy. If not, a failure in another copy shows nothing."""
        if (await self._run(run, {}, "with nothing put back")).exit_code:
            raise _Unknown("the check does not pass in a copy of the project")

    async def _run(self, run: CheckRun, replaced: Replaced, how: str) -> CheckResult:
        if not all(path.is_relative_to(self._project) for path in replaced):
            raise _Unknown("only the project's main folder can be copied")
        if not all(version is None or version.is_stored for version in replaced.values()):
            raise _Unknown("a changed file is too large to have been kept")
        command = await asyncio.to_thread(importing_from_its_folder, run.command, self._project)
        result = await run_in_a_copy(
            self._thread,
            self._recorder,
            lambda journal, copy: whole_copy(journal, copy, replaced),
            run.replacing(command=command, title=f"{run.command}  # in a copy, {how}"),
        )
        if result is None:
            raise _Unknown("no copy of the project could be made")
        if result.exit_code is None:
            raise _Unknown("the check did not run to its end in a copy of the project")
        return result

    def _unknown(self, tests: Iterable[Path], why: str) -> Finding:
        return Finding(self._about(sorted(tests)).replacing(why_unknown=why))

    def _about(self, tests: list[Path]) -> Proof:
        names = [short_path(path, self._project) for path in tests[:_MOST_NAMED]]
        return Proof(tests=names, test_count=len(tests), old_tests="unknown")
