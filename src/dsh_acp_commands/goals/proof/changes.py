"""Sorts what a goal has changed into tests and code. Blocking."""

import contextlib
import itertools
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from dsh_acp_commands.changes.comparing import files_now, versions_before, work_since
from dsh_acp_commands.changes.journal import Journal
from dsh_acp_commands.changes.record import Off, Version, is_cache
from dsh_acp_commands.changes.store.tree import DiskTree
from dsh_acp_commands.disk.landmarks import BULK
from dsh_acp_commands.disk.stamps import TICK_NS
from dsh_acp_commands.dsh.goal_values import GoalTotal
from dsh_acp_commands.goals.proof import build_files, from_git, inline, kinds

_MOST_FOLDERS_SEARCHED = 5000
_MOST_BYTES_READ = 2 * 1024 * 1024

Versions = dict[Path, Version | None]


@dataclass
class Changes:
    old_tests: Versions = field(default_factory=dict)
    """What to put back for a run of the old tests on today's code."""
    old_code: Versions = field(default_factory=dict)
    """What to put back for a run of today's tests on the old code."""
    added: list[Path] = field(default_factory=list)
    changed: list[Path] = field(default_factory=list)
    removed: list[Path] = field(default_factory=list)
    has_new_tests: bool = False
    """A change of settings alone brings none."""
    has_altered_inline_tests: bool = False
    has_tests_that_stay_with_their_code: bool = False
    """New ones that cannot be tried on the old code, as doctests."""
    is_from_git: bool = False
    now: Versions = field(default_factory=dict)


def sort_changes(journal: Journal, check: str, goal: GoalTotal) -> Changes | None:
    """Returns None if neither the record nor git can tell what has changed."""
    recorded = _from_the_record(journal, goal.created_ms)
    earlier = recorded[0] if recorded else from_git.versions_before(journal, goal.start, goal.created_ms)
    if earlier is None:
        return None
    present = recorded[1] if recorded else [journal.roots[0] / name for name, _ in from_git.listing(journal)]
    with journal.tree(DiskTree) as tree:
        changes = _Sorter(journal, tree, check, earlier).sorted(present)
    changes.is_from_git = not recorded
    return changes


def _from_the_record(journal: Journal, since_ms: float) -> tuple[Versions, list[Path]] | None:
    """Returns the earlier version of each changed file, and all files that git does not ignore."""
    with contextlib.suppress(Off):
        files = files_now(journal)
        entries = work_since(journal, since_ms)
        if not any(entry.missed for entry in entries):
            earlier = versions_before(journal, entries)
            # What a run of the tests draws is ignored, and a baseline is not.
            drawn = {path for path in files.ignored if kinds.is_picture(path)}
            return {path: each for path, each in earlier.items() if path not in drawn}, list(files.own)
    return None


class _Sorter:
    def __init__(self, journal: Journal, tree: DiskTree, check: str, earlier: Mapping[Path, Version | None]) -> None:
        self._journal = journal
        self._tree = tree
        self._check = check
        self._earlier = {path: each for path, each in earlier.items() if not self._is_nothing(path, each)}
        self._changes = Changes(now={path: tree.at(path) for path in self._earlier})
        self._settings: set[Path] = set()
        files = [journal.roots[0] / name for name in kinds.SETTINGS_FILES]
        self._conventions = kinds.conventions_in(check, "\n".join(text for each in files for text in self._texts(each)))

    def sorted(self, present: list[Path]) -> Changes:
        changes = self._changes
        for path in sorted(self._earlier):
            self._sort(path)
        added = {path for path in changes.added if self._earlier[path] is None}
        had_tests = any(map(self._is_named_as_a_test, {*present, *self._earlier} - added))
        is_old = had_tests or changes.changed or changes.removed or added <= self._settings
        # The check cannot have run before without a new file that it names.
        named = added & {self._journal.roots[0] / name for name in kinds.names_in(self._check)}
        changes.old_tests = {path: each for path, each in changes.old_tests.items() if is_old and path not in named}
        return changes

    def _sort(self, path: Path) -> None:
        name = self._name_of(path)
        if self._is_named_as_a_test(path):
            return self._add_test(path)
        old, new = self._texts(path)
        if kinds.is_a_test_by_its_text(name, old, new, self._conventions):
            return self._add_test(path)
        if old and build_files.has_only_gained(name, old, new, self._new_files()):
            return self._add_build_file(path, new)
        if kinds.is_setting(name) or kinds.has_other_settings(name, old, new):
            self._settings.add(path)
            return self._add_test(path)
        return self._add_source(path, old, new)

    def _add_test(self, path: Path) -> None:
        changes = self._changes
        earlier = changes.old_tests[path] = self._earlier[path]
        now = changes.now[path]
        (changes.added if not earlier else changes.changed if now else changes.removed).append(path)
        changes.has_new_tests |= bool(now) and path not in self._settings

    def _add_build_file(self, path: Path, text: str) -> None:
        """Each copy gets a version that names only the files which that copy has."""
        tests = [each for each in self._new_files() if self._is_named_as_a_test(each)]
        sources = [each for each in self._new_files() if each not in tests]
        for versions, absent in ((self._changes.old_tests, tests), (self._changes.old_code, sources)):
            if (shorter := build_files.without(text, absent)) != text:
                versions[path] = self._stored(path, shorter)

    def _add_source(self, path: Path, old_text: str, new_text: str) -> None:
        changes = self._changes
        runs_doctests = self._conventions.runs_doctests
        old, new = (inline.parted(path, text, runs_doctests=runs_doctests) for text in (old_text, new_text))
        if old.units == new.units:
            changes.old_code[path] = self._earlier[path]
            return
        is_altered = bool(old.units - new.units)
        is_gone = not changes.now[path]
        (changes.removed if is_gone else changes.changed if is_altered else changes.added).append(path)
        changes.has_altered_inline_tests |= is_altered
        changes.has_new_tests |= bool(new.units - old.units)
        if old.tests == new.tests or is_gone or not self._earlier[path]:
            changes.has_tests_that_stay_with_their_code = True
            changes.old_code[path] = self._earlier[path]
            return
        changes.old_tests[path] = self._stored(path, inline.joined(new, old))
        if old.code.split() != new.code.split():
            changes.old_code[path] = self._stored(path, inline.joined(old, new))

    def _is_nothing(self, path: Path, earlier: Version | None) -> bool:
        """A new picture is what some run left behind, or a baseline that weakens no test."""
        return is_cache(self._name_of(path)) or (earlier is None and kinds.is_picture(path))

    def _is_named_as_a_test(self, path: Path) -> bool:
        return kinds.is_test(self._name_of(path), self._conventions)

    def _new_files(self) -> list[Path]:
        return [path for path, earlier in self._earlier.items() if earlier is None]

    def _texts(self, path: Path) -> tuple[str, str]:
        now = self._tree.at(path)
        sides = [self._earlier.get(path, now), now]
        old, new = (each and not each.is_folder and self._tree.text(path, each, _MOST_BYTES_READ) for each in sides)
        return old or "", new or ""

    def _stored(self, path: Path, text: str) -> Version:
        now = self._changes.now[path]
        assert now
        with self._journal.git.storing() as store:
            return now._replace(blob=store(text.encode()))

    def _name_of(self, path: Path) -> Path:
        return next(path.relative_to(each) for each in self._journal.roots if path.is_relative_to(each))


def tests_written_since(root: Path, since_ms: float) -> list[Path]:
    """Goes by their times alone, for a project with neither a record nor git. It cannot see a test that was deleted."""
    found = []
    for folder, subfolders, names in itertools.islice(os.walk(root), _MOST_FOLDERS_SEARCHED):
        subfolders[:] = [name for name in subfolders if name not in BULK and not name.startswith(".")]
        for path in map(Path(folder).joinpath, names):
            name = path.relative_to(root)
            with contextlib.suppress(OSError):
                if (
                    kinds.is_test(name) or kinds.is_setting(name)
                ) and path.lstat().st_mtime_ns + TICK_NS >= since_ms * 1e6:
                    found.append(path)
    return found
