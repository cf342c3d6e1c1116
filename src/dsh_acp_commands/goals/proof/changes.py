"""Sorts what a goal has changed into tests and code. Blocking."""

import contextlib
import itertools
import os
from pathlib import Path
from typing import NamedTuple

from dsh_acp_commands.changes.comparing import files_now, versions_before, work_since
from dsh_acp_commands.changes.journal import Journal
from dsh_acp_commands.changes.record import Version, is_cache
from dsh_acp_commands.changes.store.tree import DiskTree
from dsh_acp_commands.disk.landmarks import BULK
from dsh_acp_commands.disk.stamps import TICK_NS
from dsh_acp_commands.goals.proof import kinds

_MOST_FOLDERS_SEARCHED = 5000


class Changes(NamedTuple):
    """`tests` and `code` have each file as it was before the goal."""

    tests: dict[Path, Version | None]
    code: dict[Path, Version | None]
    inline_tests: list[Path]
    old_tests: dict[Path, Version | None]
    """What to put back for a run of the old tests. Empty if there were none."""
    has_new_tests: bool
    has_gaps: bool
    now: dict[Path, Version | None]


def sort_changes(journal: Journal, check: str, since_ms: float) -> Changes:
    files, entries = files_now(journal), work_since(journal, since_ms)
    now, root, scripts = files.own | files.ignored, journal.roots[0], kinds.scripts_of(check)
    tests, code, inline, settings = {}, {}, [], set()

    def name_of(path: Path) -> Path:
        return next(path.relative_to(each) for each in journal.roots if path.is_relative_to(each))

    def is_a_test(path: Path) -> bool:
        return not is_cache(name := name_of(path)) and (kinds.is_test(name) or name in scripts)

    with journal.tree(DiskTree) as tree:
        for path, earlier in versions_before(journal, entries).items():
            if is_cache(name := name_of(path)):
                continue
            sides = (earlier, now.get(path)) if kinds.may_hold_tests(name, check) else (None, None)
            old, new = ((each and tree.text(path, each)) or "" for each in sides)
            if not is_a_test(path) and (kinds.is_setting(name) or kinds.has_other_settings(name, old, new)):
                settings.add(path)
            if is_a_test(path) or path in settings:
                tests[path] = earlier
                continue
            code[path] = earlier
            inline += [path] if kinds.has_other_inline_tests(name, old, new) else []
    added = {path for path, earlier in tests.items() if earlier is None}
    had_tests = any(map(is_a_test, ({*files.own, *tests} - added)))
    # The check cannot have run before without a new file that it names.
    named = added & {root / name for name in kinds.names_in(check)}
    old_tests = {path: earlier for path, earlier in tests.items() if path not in named}
    return Changes(
        tests,
        code,
        inline,
        old_tests if had_tests or added <= settings else {},
        has_new_tests=any(path in now and path not in settings for path in tests),
        has_gaps=any(entry.missed for entry in entries),
        now={path: now.get(path) for path in (*tests, *code)},
    )


def tests_written_since(root: Path, since_ms: float) -> list[Path]:
    """By their times alone, for a project that has no record. It cannot see a test that was deleted."""
    found = []
    for folder, subfolders, names in itertools.islice(os.walk(root), _MOST_FOLDERS_SEARCHED):
        subfolders[:] = [name for name in subfolders if name not in BULK and not name.startswith(".")]
        for path in map(Path(folder).joinpath, names):
            with contextlib.suppress(OSError):
                is_test = kinds.is_test(name := path.relative_to(root)) or kinds.is_setting(name)
                found += [path] if is_test and path.lstat().st_mtime_ns + TICK_NS >= since_ms * 1e6 else []
    return found
