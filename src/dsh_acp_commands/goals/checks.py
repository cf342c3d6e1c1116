"""Runs the project's check, and words its result for the user and for the model."""

import asyncio
import contextlib
import re
from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path

from dsh_acp_commands import deadlines
from dsh_acp_commands.access import platform_notes
from dsh_acp_commands.access.project_programs import KnownPrograms
from dsh_acp_commands.changes.comparing import files_changed, work_since
from dsh_acp_commands.changes.recorder import Recorder
from dsh_acp_commands.disk.users_git import UsersGit
from dsh_acp_commands.dsh import wording
from dsh_acp_commands.dsh.goal_values import CheckResult, CheckRun
from dsh_acp_commands.dsh.thread import Thread
from dsh_acp_commands.goals import advice
from dsh_acp_commands.view.for_model import notice
from dsh_acp_commands.view.markdown import clip, code, fence, headline, inline, short_path
from dsh_acp_commands.view.replies import Refused

_OUTPUT_FOR_THE_MODEL = 6000
_MOST_FILES_ASKED_ABOUT = 200
_MOST_FILES_SORTED = 50_000
_FEWEST_SECONDS = 1
_CAUSE = "[sandbox: "


class Checks:
    def __init__(
        self,
        thread: Thread,
        recorder: Recorder,
        programs: KnownPrograms,
        unsaved_among: Callable[[Iterable[Path]], Awaitable[set[Path]]],
        explain: Callable[[str, str, str | None], Awaitable[str | None]],
    ) -> None:
        self._explain = explain
        self._thread = thread
        self._recorder = recorder
        self.programs = programs
        self._unsaved_among = unsaved_among
        self._project = Path(thread.project.folders[0])

    async def for_the_goal(self, check: str, for_call: int | None) -> CheckRun:
        """Returns a run that ends with the goal's time."""
        left = (await self._thread.calls.goal_total()).seconds_left
        seconds = deadlines.CHECK if left is None else min(deadlines.CHECK, max(left, _FEWEST_SECONDS))
        command = await asyncio.to_thread(self.programs.finding_them, check)
        return CheckRun(command=command, title=check, seconds=seconds, for_call=for_call)

    async def run(self, run: CheckRun) -> CheckResult:
        """Where the sandbox is the cause of a failure, the output ends with that."""
        result = await self._thread.calls.run_check(run=run)
        cause = result.exit_code and await self._explain(run.title or "", result.output, self._thread.state.level)
        return result.replacing(output=f"{result.output.rstrip()}\n{_CAUSE}{cause}]") if cause else result

    async def run_for_user(self, check: str, ticket: int) -> str:
        command = await asyncio.to_thread(KnownPrograms(self._project).finding_them, check)
        run = CheckRun(command=command, title=check, seconds=deadlines.CHECK, ticket=ticket)
        result = await self.run(run)
        told = notice("The user ran /check.", for_model(check, result))
        await self._thread.calls.tell_of_check(check=check, text=told)
        why_not = await asyncio.to_thread(self._why_it_cannot_run, check, result)
        if why_not:
            return Refused(why_not)
        said = "**The check passed.**" if result.exit_code == 0 else f"The check {_ending(result)}."
        if f"\n{_CAUSE}" in result.output:
            said += " The sandbox is the likely cause. `/access write FOLDER` opens a folder that the check must write."
        if unsaved := await self.unsaved(check):
            said += f" It ran on the saved files, and so did not test the unsaved text in {unsaved}."
        return said

    def _why_it_cannot_run(self, check: str, result: CheckResult) -> str | None:
        said = f"**The check {code(headline(check, 200))} {_ending(result)}.**"
        if result.exit_code and advice.needs_the_profile(result.output):
            return f"{said} {advice.with_the_profile(check)}"
        if result.was_not_found:
            return f"{said} {advice.of_a_missing_program(self._project, check)}"
        if wording.tells_of_a_broken_sandbox(result.output):
            return f"{said} {platform_notes.BROKEN}"
        return f"{said} {inline(headline(result.output[-300:], 300))}" if result.could_not_run else None

    async def unsaved(self, check: str, *, is_thorough: bool = False) -> str:
        """Names the files that have unsaved text, in Markdown.

        An editor cannot be asked which those are, so it is asked about each file that this thread has touched.
        With `is_thorough`, it is also asked about those of the project's files that were saved last.
        """
        if not self._thread.project.uses_buffers:
            return ""
        paths = [self._project / word for word in re.findall(r"[^\s;&|<>()'\":]+", check) if len(word) < 200]
        paths += reversed(list(map(Path, (await self._thread.calls.activity()).files_read)))
        if await self._recorder.is_recording():
            paths += (
                await self._recorder.consult(lambda journal: files_changed(work_since(journal, 0), self._project)) or []
            )
        if is_thorough:
            paths += await asyncio.to_thread(_saved_last, self._project)
        unsaved = await self._unsaved_among(list(dict.fromkeys(paths))[:_MOST_FILES_ASKED_ABOUT])
        return ", ".join(code(short_path(path, self._project)) for path in sorted(unsaved))


def _saved_last(project: Path) -> list[Path]:
    listed = UsersGit([project]).ask(project, "ls-files", "-z", "--cached", "--others", "--exclude-standard") or ""
    times = {}
    for name in filter(None, listed.split("\0")[:_MOST_FILES_SORTED]):
        with contextlib.suppress(OSError):
            times[project / name] = (project / name).stat().st_mtime
    return sorted(times, key=times.__getitem__, reverse=True)


def for_model(check: str, result: CheckResult) -> str:
    output = fence(result.output[-_OUTPUT_FOR_THE_MODEL:]) if result.output.strip() else "(none)"
    return f"The project's check {code(clip(check, 500))} {_ending(result)}. The end of its output:\n{output}"


def _ending(result: CheckResult) -> str:
    if result.timed_out:
        return "was ended after its time had run out"
    if result.exit_code is None:
        return "did not run to its end"
    if result.was_not_found:
        return "failed, because its command was not found"
    return f"failed with exit code {result.exit_code}" if result.exit_code else "passed"
