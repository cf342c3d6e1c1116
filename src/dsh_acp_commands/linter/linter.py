"""Lints the files that have changed since the last step."""

import asyncio
import functools
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from dsh_acp_commands import deadlines, invocation
from dsh_acp_commands.access.project import ProjectAccess
from dsh_acp_commands.access.project_programs import KnownPrograms
from dsh_acp_commands.changes.comparing import files_changed, versions_before
from dsh_acp_commands.changes.journal import Journal
from dsh_acp_commands.changes.record import Author, Version
from dsh_acp_commands.changes.recorder import Recorder
from dsh_acp_commands.changes.scratch.copies import Replaced, thin_copy, whole_copy
from dsh_acp_commands.changes.scratch.trials import run_in_a_copy
from dsh_acp_commands.changes.store.tree import DiskTree
from dsh_acp_commands.dsh.goal_values import CheckRun
from dsh_acp_commands.dsh.thread import Thread
from dsh_acp_commands.linter.findings import Finding, findings_in, new_among
from dsh_acp_commands.linter.known import Habits, habits_of
from dsh_acp_commands.view.for_model import notice
from dsh_acp_commands.view.markdown import clip, code, duration, fence, headline, inline

MOST_FILES, MOST_FINDINGS = 100, 20
_MOST_CHARACTERS = 600
_WAS_CUT = "Its output was too long to be compared whole, so new findings may be missing."
_NOT_COMPARED = "It gave no answer on the files as they were, so its findings in files that are not new are left out."
_MOST_OUTPUT = 16 * 1024 * 1024


class _Changed(NamedTuple):
    earlier: Version | None
    old_lines: list[str]
    new_lines: list[str]


class _Output(NamedTuple):
    findings: list[Finding]
    was_cut: bool


class Linter:
    def __init__(
        self,
        thread: Thread,
        access: ProjectAccess,
        recorder: Recorder,
        programs: KnownPrograms,
        say_once: Callable[[str], None],
    ) -> None:
        self._thread = thread
        self._access = access
        self._recorder = recorder
        self._programs = programs
        self._say_once = say_once
        self._project = Path(thread.project.folders[0])
        self._mark, self._linted_until_ns = 0, 0
        self._too_slow: str | None = None
        self._broken: set[str] = set()
        self._one_at_a_time = asyncio.Lock()

    async def news(self) -> list[str]:
        async with self._one_at_a_time:
            if not self._recorder.spans.has_run_since(self._mark):
                return []
            self._mark, since_ns = (
                self._recorder.spans.mark(),
                max(self._linted_until_ns, self._recorder.spans.prompt_began_ns),
            )
            linter = self._access.last_read.linter
            try:
                return await self._lint(linter, since_ns) if linter and linter != self._too_slow else []
            finally:
                self._linted_until_ns = time.time_ns()  # What the linter itself has mended is not linted again.

    async def _lint(self, linter: str, since_ns: int) -> list[str]:
        habits = habits_of(linter)
        changed = await self._recorder.consult(lambda journal: self._changed_files(journal, habits, since_ns))
        if changed is None:
            self._say_once("**The linter does not run**, because it needs the snapshots of `/undo`.")
        if not changed:
            return []
        names = list(changed) if habits.checks_whole_project else list(changed)[:MOST_FILES]
        new, left_out = await self._new_findings(linter, names, changed)
        if len(changed) > len(names):
            left_out.append(f"Only the first {len(names)} of {len(changed):,} changed files were linted.")
        if len(new) > MOST_FINDINGS:
            left_out.append(f"{len(new) - MOST_FINDINGS:,} more new findings are not shown.")
        if not new and not left_out:
            return []
        shown = "\n".join(clip(each.text, _MOST_CHARACTERS) for each in new[:MOST_FINDINGS])
        output = "\n".join(filter(None, [shown, *left_out]))
        await self._thread.calls.record_findings(title=f"{linter}  # new findings", output=output)
        opening = (
            "The project's linter has new findings in what was just changed:" if new else "Of the project's linter:"
        )
        return [notice(opening, fence(shown) if shown else "", *left_out)]

    async def _new_findings(
        self, linter: str, names: list[str], changed: Mapping[str, _Changed]
    ) -> tuple[list[Finding], list[str]]:
        """Returns them with a sentence on each thing that had to be left out."""
        now = await self._run(linter, names)
        if not now or not now.findings:
            return [], []
        new_files = {name for name, each in changed.items() if not each.earlier}
        surely_new = [each for each in now.findings if each.file in new_files]
        if len(surely_new) == len(now.findings):
            return surely_new, [_WAS_CUT] if now.was_cut else []
        replaced = {self._project / name: each.earlier for name, each in changed.items()}
        before = await self._run(linter, [name for name in names if name not in new_files], replaced)
        if not before or before.was_cut or now.was_cut:
            return surely_new, [_WAS_CUT if before else _NOT_COMPARED]

        def source(finding: Finding, *, is_old: bool) -> str:
            file = changed.get(finding.file)
            lines = (file.old_lines if is_old else file.new_lines) if file else []
            return "".join(lines[finding.line - 1 : finding.line]) if file else str(finding.line)

        in_new, in_old = functools.partial(source, is_old=False), functools.partial(source, is_old=True)
        return new_among(now.findings, before.findings, in_new, in_old), []

    async def _run(self, linter: str, names: list[str], replaced: Replaced | None = None) -> _Output | None:
        """With `replaced`, it runs in a copy. Returns None if the linter gave no answer."""
        habits = habits_of(linter)
        command = await asyncio.to_thread(self._programs.finding_them, _command_line(linter, habits, names))
        run = CheckRun(command=command, seconds=deadlines.LINTER, kept_characters=_MOST_OUTPUT)
        if replaced:
            # A checker of whole projects follows imports, and a link would lead it back to today's files.
            lay_out = whole_copy if habits.checks_whole_project else thin_copy
            result = await run_in_a_copy(
                self._thread, self._recorder, lambda journal, copy: lay_out(journal, copy, replaced), run
            )
        else:
            result = await self._thread.calls.run_check(run=run)
        if result and result.timed_out:
            self._too_slow = linter
            self._say_once(
                f"**The linter {code(linter)} took over {duration(deadlines.LINTER)}**, so it is left out until this "
                "thread is reopened. Set a quicker one with `/linter COMMAND`."
            )
        if result is None or result.timed_out:
            return None
        found = await asyncio.to_thread(findings_in, result.output, None if habits.checks_whole_project else names)
        if result.exit_code == 0:
            return _Output([each for each in found if each.line], result.was_cut)
        if found and not result.could_not_run:
            return _Output(found, result.was_cut)
        if not replaced and linter not in self._broken:
            self._broken.add(linter)
            said = inline(headline(result.output, 300).rstrip(".")) or "it printed nothing"
            self._say_once(
                f"**The linter {code(linter)} failed, with no finding:** {said}. The work goes on without it."
            )
        return None

    def _changed_files(self, journal: Journal, habits: Habits, since_ns: int) -> dict[str, _Changed]:
        entries = [each for each in journal.entries_since(since_ns) if each.author in (Author.THREAD, Author.UNSURE)]
        earlier = versions_before(journal, entries)
        paths = [path for path in files_changed(entries, self._project) if path in earlier]
        found = {}
        with journal.tree(DiskTree) as tree:
            for path in paths:
                if not path.is_relative_to(self._project) or not path.name.endswith(habits.suffixes):
                    continue
                now = tree.at(path)
                text = tree.text(path, now) if now and now.is_stored_file else None
                if text is None and (now or not habits.checks_whole_project):
                    continue
                old = earlier[path]
                old = old if old and old.is_stored_file else None
                old_text = (old and tree.text(path, old)) or ""
                name = path.relative_to(self._project).as_posix()
                found[name] = _Changed(old, old_text.split("\n"), (text or "").split("\n"))
        return found


def _command_line(linter: str, habits: Habits, names: list[str]) -> str:
    files = [] if habits.checks_whole_project else [f"./{name}" if name[0] in "-@" else name for name in names]
    line = " ".join(filter(None, [linter, habits.one_line_format, *map(invocation.as_argument, files)]))
    # dsh keeps a long output only of the one stream.
    return f"{line} 2>&1" if sys.platform == "win32" else f"exec 2>&1; {line}"
