"""Finds a project's repositories and .env files. Blocking.

A folder is listed again only when its own time has changed, so a later search costs one `stat` for each folder.
"""

import collections
import os
import re
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from dsh_acp_commands.disk.checkouts import top_above
from dsh_acp_commands.disk.stamps import stamp_at

MOST_FOLDERS = 50_000
BULK = frozenset(
    {"node_modules", "bower_components", "site-packages", ".venv", "venv", ".tox", ".nox", ".gradle", ".terraform"}
    | {
        "__pycache__",
        ".mypy_cache",
        ".pytest_cache",
        ".ruff_cache",
        ".hypothesis",
        ".cache",
        ".next",
        ".nuxt",
        ".turbo",
    }
)
"""Folders of dependencies and caches, which hold nothing of the user's own."""

_MOST_REPOSITORIES = 20
_DOTENV = re.compile(r"\.env([-._~ ].*)?|.+\.env|\.envrc|\.dev\.vars|\.npmrc|\.pypirc|\.netrc", re.IGNORECASE)
_TEMPLATE = re.compile(r"(?<![a-z])(example|sample|template|dist|defaults)(?![a-z])", re.IGNORECASE)
_QUICK_SECONDS = 0.005


def is_dotenv(name: str) -> bool:
    """A project's own `.npmrc` and its like count too, because they hold keys among harmless settings."""
    return bool(_DOTENV.fullmatch(name)) and not _TEMPLATE.search(name)


class _Listing(NamedTuple):
    stamp: object
    subfolders: list[str]
    found: list[Path]
    contents: object = None
    """Stands for its names and its ignore rules. Saving a file can change the folder's stamp, but not this."""


class Landmarks:
    def __init__(self, roots: Sequence[Path]) -> None:
        self._roots, self._lock = list(map(str, roots)), threading.Lock()
        self._listings: dict[str, _Listing] = {}
        self._found: list[Path] = []
        self._next_search = 0.0
        self.changes = 0
        """It grows when a search finds that some folder has other names, or a new .gitignore."""

    @property
    def is_quick(self) -> bool:
        """Whether no search is ever put off."""
        return time.monotonic() >= self._next_search

    def at_the_top(self) -> list[Path]:
        return [path for root in self._roots for path in self._list(root).found]

    def repository_tops(self) -> list[Path]:
        """Returns the folders of the repositories that hold the project, and then of those inside it."""
        above = filter(None, (top_above(Path(root)) for root in self._roots))
        inside = (path.parent for path in self.everywhere(may_be_late=True) if path.name == ".git")
        return list(dict.fromkeys([*above, *inside]))[:_MOST_REPOSITORIES]

    def everywhere(self, *, may_be_late: bool = False) -> list[Path]:
        """With `may_be_late`, a large project is searched for no more than a twentieth of the time."""
        with self._lock:
            if not may_be_late or time.monotonic() >= self._next_search:
                began, waiting, listings = time.monotonic(), collections.deque(self._roots), dict[str, _Listing]()
                while waiting and len(listings) < MOST_FOLDERS:
                    folder = waiting.popleft()
                    listings[folder] = self._list(folder)
                    waiting += listings[folder].subfolders
                self.changes += any(
                    folder not in self._listings or each.contents != self._listings[folder].contents
                    for folder, each in listings.items()
                )
                self._listings, self._found = listings, [path for each in listings.values() for path in each.found]
                took = time.monotonic() - began
                self._next_search = time.monotonic() + (20 * took if took > _QUICK_SECONDS else 0)
            return self._found

    def _list(self, folder: str) -> _Listing:
        try:
            stamp = stamp_at(folder)
            if (known := self._listings.get(folder)) and known.stamp == stamp:
                return known
            with os.scandir(folder) as scanning:
                entries = list(scanning)
            folders = [each for each in entries if each.is_dir(follow_symlinks=False)]
            names = frozenset((each.name, each.is_dir(follow_symlinks=False)) for each in entries)
            rules = stamp_at(Path(folder, ".gitignore")) if (".gitignore", False) in names else None
            return _Listing(
                stamp,
                [each.path for each in folders if each.name not in BULK and each.name.lower() != ".git"],
                [Path(each) for each in entries if each.name.lower() == ".git" or is_dotenv(each.name)],
                (hash(names), rules),
            )
        except OSError:
            return _Listing(None, [], [])
