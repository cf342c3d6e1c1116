"""Runs the project's check, and words its result for the user and for the model."""

import asyncio
import re
import sys
from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path

from dsh_acp_commands import deadlines
from dsh_acp_commands.changes.comparing import files_changed, work_since
from dsh_acp_commands.changes.recorder import Recorder
from dsh_acp_commands.dsh.goal_values import CheckResult, CheckRun
from dsh_acp_commands.dsh.thread import Thread
from dsh_acp_commands.view.for_model import notice
from dsh_acp_commands.view.markdown import clip, code, duration, fence, short_path

_OUTPUT_FOR_THE_MODEL = 6000
_MOST_FILES_ASKED_ABOUT = 200


class Checks:
    def __init__(
        self, thread: Thread, recorder: Recorder, unsaved_among: Callable[[Iterable[Path]], Awaitable[set[Path]]]
    ) -> None:
        self._thread, self._recorder, self._unsaved_among = thread, recorder, unsaved_among
        self._project = Path(thread.project.folders[0])

    async def run(self, check: str, *, ticket: int | None = None, for_call: int | None = None) -> CheckResult:
        run = CheckRun(command=check, title=check, seconds=deadlines.CHECK, ticket=ticket, for_call=for_call)
        return await self._thread.calls.run_check(run=run)

    async def run_for_user(self, check: str, ticket: int) -> str:
        result = await self.run(check, ticket=ticket)
        await self._thread.calls.tell_of_check(
            check=check, text=notice("The user ran /check.", for_model(check, result))
        )
        said = [f"**The check {_ending(result)}.**"]
        if result.was_not_found:
            said.append(await asyncio.to_thread(_of_the_environment, self._project, check))
        elif result.exit_code != 0:
            said.append("The model gets its output with your next message.")
        if unsaved := await self._unsaved(check):
            names = ", ".join(code(short_path(path, self._project)) for path in sorted(unsaved))
            said.append(f"It ran on the saved files, and so did not test the unsaved text in {names}.")
        return " ".join(said)

    async def _unsaved(self, check: str) -> set[Path]:
        """An editor cannot be asked what is unsaved, so it is asked about each file that this thread has touched."""
        if not self._thread.project.uses_buffers:
            return set()
        paths = [self._project / word for word in re.findall(r"[^\s;&|<>()'\":]+", check) if len(word) < 200]
        paths += reversed(list(map(Path, (await self._thread.calls.activity()).files_read)))
        if await self._recorder.is_recording():
            paths += (
                await self._recorder.consult(lambda journal: files_changed(work_since(journal, 0), self._project)) or []
            )
        return await self._unsaved_among(list(dict.fromkeys(paths))[:_MOST_FILES_ASKED_ABOUT])


def for_model(check: str, result: CheckResult) -> str:
    output = fence(result.output[-_OUTPUT_FOR_THE_MODEL:]) if result.output.strip() else "(none)"
    return f"The project's check {code(clip(check, 500))} {_ending(result)}. The end of its output:\n{output}"


def _ending(result: CheckResult) -> str:
    if result.timed_out:
        return f"was ended after {duration(deadlines.CHECK)}"
    if result.exit_code is None:
        return "did not run to its end"
    if result.was_not_found:
        return "failed, because its command was not found"
    return f"failed with exit code {result.exit_code}" if result.exit_code else "passed"


def _of_the_environment(project: Path, check: str) -> str:
    if not (found := sorted(project.glob("*/pyvenv.cfg"))):
        return "Correct it with `/check COMMAND`. A program that is not on the editor's PATH needs its full path."
    environment = found[0].parent.relative_to(project)
    programs = environment / ("Scripts" if sys.platform == "win32" else "bin")
    return (
        f"The project's virtual environment {code(str(environment))} is not active in the check's shell. "
        f"Name the program by its path in {code(str(programs))}, "
        f"as in {code(f'/check {programs / check.split()[0]} …')}."
    )
