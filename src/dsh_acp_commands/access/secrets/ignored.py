"""Finds the files that git ignores, outside dependencies and build output. Any of them may be secret. Blocking."""

import collections
import contextlib
import os
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from dsh_acp_commands.disk.landmarks import BULK, Landmarks
from dsh_acp_commands.disk.users_git import UsersGit

MOST_BYTES = 64 * 1024
MOST_FILES = 2000
_MOST_IN_A_FOLDER = 200
_QUICK_SECONDS = 0.02
_PAUSE_TO_LISTING = 50
_NOT_THE_USERS = BULK | {".git", "build", "dist", "out", "target", "obj", "vendor", "coverage", "htmlcov", "Pods"}
_NO_SETTINGS = re.compile(r"(?i).*\.(py[co]|[ao]|so|class|map|min\.js|lock|png|jpe?g|gif|pdf|zip|gz|db|sqlite3?)")


class IgnoredFiles:
    def __init__(self, roots: Sequence[Path], landmarks: Landmarks, git: UsersGit) -> None:
        self._roots = roots
        self._landmarks = landmarks
        self._git = git
        self._found: list[Path] = []
        self._is_whole = False
        self._listed_at: int | None = None
        self._next_listing = 0.0
        self._quickest = float("inf")
        self._has_listed = False

    def distrust_the_listing(self) -> None:
        """For a new prompt. Files above the project, and ignore rules, change unnoticed."""
        self._listed_at = None

    def listed(self) -> list[Path]:
        """The shallowest come first. git is asked only if a name has come or gone, and seldom where that is slow."""
        is_current = self._listed_at == self._landmarks.changes
        if not is_current and time.monotonic() >= self._next_listing:
            began = time.monotonic()
            self._listed_at = self._landmarks.changes
            self._is_whole = True
            self._found = list(self._files_among(self._as_git_lists_them()))
            took = time.monotonic() - began
            # A machine that is busy for a moment must not put off the search of a small project.
            self._quickest = min(self._quickest, took)
            is_slow = self._quickest > _QUICK_SECONDS and self._has_listed
            self._has_listed = True
            self._next_listing = time.monotonic() + _PAUSE_TO_LISTING * self._quickest * is_slow
        return self._found

    def among(self, paths: Iterable[Path]) -> list[Path]:
        """Returns those of a call's paths that are ignored, where the listing may have missed them."""
        is_current = self._is_whole and self._listed_at == self._landmarks.changes and self._landmarks.is_quick
        unsure = [each for each in paths if not (is_current and any(map(each.is_relative_to, self._roots)))]
        found = []
        for top in self._tops() if unsure else []:
            names = [str(each.relative_to(top)) for each in unsure if each.is_relative_to(top)]
            names = [name for name in names if _NOT_THE_USERS.isdisjoint(Path(name).parts[:-1])]
            # Reading the index is slow in a large project, and few names match a rule at all.
            names = self._ignored_of(top, self._ignored_of(top, names, "--no-index"))
            found += [top / name for name in names]
        return found

    def _ignored_of(self, top: Path, names: list[str], *options: str) -> list[str]:
        answer = names and self._git.ask(top, "check-ignore", *options, "-z", "--stdin", given="\0".join(names))
        return [name for name in (answer or "").split("\0") if name]

    def _tops(self) -> list[Path]:
        """A repository of the home folder ignores nearly all that the user has."""
        tops = self._landmarks.repository_tops()
        return [top for top in tops if not Path.home().is_relative_to(top)]

    def _as_git_lists_them(self) -> Iterator[tuple[Path, bool]]:
        for top in self._tops():
            names = self._git.ask(top, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
            in_order = sorted(filter(None, (names or "").split("\0")), key=lambda name: name.count("/"))
            in_folder = collections.Counter[str]()
            for name in in_order:
                folder = name.rstrip("/").rpartition("/")[0]
                in_folder[folder] += 1
                if in_folder[folder] > _MOST_IN_A_FOLDER:
                    self._is_whole = False
                elif _NOT_THE_USERS.isdisjoint(folder.split("/")):
                    yield top / name, name.endswith("/")

    def _files_among(self, entries: Iterable[tuple[Path, bool]]) -> Iterator[Path]:
        waiting = collections.deque(entries)
        for _ in range(MOST_FILES):
            if not waiting:
                return
            path, is_folder = waiting.popleft()
            if is_folder:
                waiting += self._entries_of(path)
            elif not _NO_SETTINGS.fullmatch(path.name):
                yield path
        self._is_whole = False

    def _entries_of(self, folder: Path) -> list[tuple[Path, bool]]:
        if folder.name in _NOT_THE_USERS:
            return []
        with contextlib.suppress(OSError), os.scandir(folder) as scanning:
            entries = [each for _, each in zip(range(_MOST_IN_A_FOLDER + 1), scanning, strict=False)]
            self._is_whole &= len(entries) <= _MOST_IN_A_FOLDER
            # These mark an environment, a cache, and a repository with rules of its own.
            if not any(each.name in ("pyvenv.cfg", "CACHEDIR.TAG", "conda-meta", ".git") for each in entries):
                return [(Path(each), each.is_dir(follow_symlinks=False)) for each in entries]
        return []
