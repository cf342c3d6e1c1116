"""Lints the files that have changed since the last step."""

import asyncio
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from dsh_acp_commands import deadlines, invocation
from dsh_acp_commands.access.project import ProjectAccess
from dsh_acp_commands.changes.comparing import files_changed, versions_before
from dsh_acp_commands.changes.journal import Journal
from dsh_acp_commands.changes.record import Author, Version
from dsh_acp_commands.changes.recorder import Recorder
from dsh_acp_commands.changes.scratch.copies import Replaced, thin_copy
from dsh_acp_commands.changes.scratch.trials import run_in_a_copy
from dsh_acp_commands.changes.store.tree import DiskTree
from dsh_acp_commands.dsh.goal_values import CheckRun
from dsh_acp_commands.dsh.thread import Thread
from dsh_acp_commands.linter.findings import Finding, findings_in, new_among
from dsh_acp_commands.view.for_model import notice
from dsh_acp_commands.view.markdown import clip, code, duration, fence, headline, inline

MOST_FILES, MOST_FINDINGS = 100, 20
_MOST_CHARACTERS = 4000
# These would take any file that they are handed for their own language.
_SUFFIXES = {
    "ruff|flake8|pylint|pyflakes|pycodestyle|mypy|pyright": (".py", ".pyi"),
    "eslint|oxlint": (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte"),
    "shellcheck": (".sh", ".bash"),
}


class _Changed(NamedTuple):
    earlier: Version | None
    old_lines: list[str]
    new_lines: list[str]


class Linter:
    def __init__(
        self, thread: Thread, access: ProjectAccess, recorder: Recorder, say_once: Callable[[str], None]
    ) -> None:
        self._thread = thread
        self._access = access
        self._recorder = recorder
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
        changed = await self._recorder.consult(lambda journal: self._changed_files(journal, linter, since_ns))
        if changed is None:
            self._say_once("**The linter does not run**, because it needs the snapshots of `/undo`.")
        if not changed or not (found := await self._findings(linter, list(changed))):
            return []
        earlier = {name: each.earlier for name, each in changed.items() if each.earlier}
        suspects = sorted({each.file for each in found} & earlier.keys())
        replaced = {self._project / name: each.earlier for name, each in changed.items()}
        before = await self._findings(linter, list(earlier), replaced) if suspects else []
        new = new_among(
            found,
            before or [],
            lambda each: "".join(changed[each.file].new_lines[each.line - 1 : each.line]),
            lambda each: "".join(changed[each.file].old_lines[each.line - 1 : each.line]),
        )
        # Without a run on the old files, only a new file's findings are surely new.
        if not (new := [each for each in new if before is not None or each.file not in earlier]):
            return []
        more = f"\n… and {len(new) - MOST_FINDINGS} more" if len(new) > MOST_FINDINGS else ""
        text = clip("\n".join(each.text for each in new[:MOST_FINDINGS]), _MOST_CHARACTERS) + more
        await self._thread.calls.record_findings(title=f"{linter}  # new findings", output=text)
        return [notice("The project's linter has new findings in the files that were just changed:", fence(text))]

    async def _findings(self, linter: str, names: list[str], replaced: Replaced | None = None) -> list[Finding] | None:
        """With `replaced`, it runs in a copy. Returns None if the linter gave no answer."""
        arguments = (invocation.as_argument(f"./{name}" if name[0] in "-@" else name) for name in names)
        run = CheckRun(command=" ".join([linter, *arguments]), seconds=deadlines.LINTER)
        result = await (
            run_in_a_copy(self._thread, self._recorder, lambda journal, copy: thin_copy(journal, copy, replaced), run)
            if replaced
            else self._thread.calls.run_check(run=run)
        )
        if result and result.timed_out:
            self._too_slow = linter
            self._say_once(
                f"**The linter {code(linter)} took over {duration(deadlines.LINTER)}**, so it is left out until this "
                "thread is reopened. Set a quicker one with `/linter COMMAND`."
            )
        if result is None or result.timed_out:
            return None
        found = findings_in(result.output, names)
        if result.exit_code == 0:
            return [each for each in found if each.line]
        if found and result.exit_code not in (None, 126) and not result.was_not_found:
            return found
        if not replaced and linter not in self._broken:
            self._broken.add(linter)
            said = inline(headline(result.output, 300).rstrip(".")) or "it printed nothing"
            self._say_once(
                f"**The linter {code(linter)} failed, with no finding:** {said}. The work goes on without it."
            )
        return None

    def _changed_files(self, journal: Journal, linter: str, since_ns: int) -> dict[str, _Changed]:
        suffixes = next((each for names, each in _SUFFIXES.items() if re.search(rf"\b({names})\b", linter)), "")
        entries = [each for each in journal.entries_since(since_ns) if each.author in (Author.THREAD, Author.UNSURE)]
        earlier, found = versions_before(journal, entries), dict[str, _Changed]()
        with journal.tree(DiskTree) as tree:
            for path in filter(earlier.__contains__, files_changed(entries, self._project)):
                if (
                    len(found) == MOST_FILES
                    or not path.is_relative_to(self._project)
                    or not path.name.endswith(suffixes)
                ):
                    continue
                name, old, now = path.relative_to(self._project), earlier[path], tree.at(path)
                old = old if old and old.is_stored_file else None
                if now and now.is_stored_file and (text := tree.text(path, now)) is not None:
                    old_text = (old and tree.text(path, old)) or ""
                    found[name.as_posix()] = _Changed(old, old_text.split("\n"), text.split("\n"))
        return found
