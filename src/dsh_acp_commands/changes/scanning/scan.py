"""Compares a folder of the project with the store's picture of it, and brings the picture up to date.

A scan asks the system about every file, but reads a folder's items only where its digest differs, and a file only where
its own facts differ. It first walks, and only then reads, so that a project past the limit is refused before anything
is stored.

What is not watched is in the picture too, as a mark with no content, so that we can tell when it goes or moves. While a
command runs, a name keeps its verdict, whatever the command does to the rules: a file that comes into view is not new.
"""

import contextlib
import functools
import os
import re
import stat
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from dsh_acp_commands.changes.record import ALWAYS, UNWATCHED, Off
from dsh_acp_commands.changes.scanning import ignored
from dsh_acp_commands.changes.scanning.origins import Difference
from dsh_acp_commands.changes.scanning.picture import Item, Picture, Row, stored_bytes
from dsh_acp_commands.changes.scanning.repository import Repository
from dsh_acp_commands.changes.store.git import Git, blob_id
from dsh_acp_commands.changes.store.tree import DRAFT
from dsh_acp_commands.changes.store.versions import mark_of, mode_of, version_of
from dsh_acp_commands.disk.checkouts import top_above
from dsh_acp_commands.disk.facts import is_real_folder
from dsh_acp_commands.disk.listing import Lister
from dsh_acp_commands.disk.stamps import is_settled, stamp_of
from dsh_acp_commands.disk.users_git import UsersGit

MAX_FILES = 250_000
MAX_FOLDER_BYTES = 1024**3

_NEVER_SEEN = {".git", ".GIT", ".Git", DRAFT}
# dsh writes a file in such a folder first, and then moves it into place.
_STAGING_FOLDER = re.compile(r"\..+\.\d+\.[\w-]+\.tmpdir", re.DOTALL)
# For this long after git begins to ignore something, it stays watched whatever its name and size.
_GRACE_NS = 24 * 3600 * 10**9


class TooLarge(Off):
    pass


@dataclass(slots=True)
class _Folder:
    name: str
    repository: Repository
    rules: int
    comes_into_view: bool = False
    moved_ns: int = 0
    """When it, or the folder that it came with, appeared."""
    has_room: bool = False
    """It is ignored, and was measured as a whole in this scan."""
    listing: dict[str, os.stat_result] = field(default_factory=dict)
    digest: int = 0
    known: dict[str, Item] = field(default_factory=dict)
    ignored_since: dict[str, int] = field(default_factory=dict)
    unwatched: set[str] = field(default_factory=set)
    admitted: set[str] = field(default_factory=set)


@dataclass(slots=True)
class _Walk:
    """What one walk is given, and what it has found so far."""

    rows: Mapping[str, Row]
    now_ns: int
    keeps_verdicts: bool
    room: Callable[[], ignored.Room]
    repositories: set[Repository]
    changed: list[_Folder] = field(default_factory=list)
    files: int = 0
    size: int = 0


class Findings(NamedTuple):
    differences: list[Difference]
    heads: dict[Path, tuple[str | None, str | None]]
    since_ns: int


class Scanner:
    def __init__(
        self,
        git: Git,
        users_git: UsersGit,
        root: Path,
        picture: Picture,
        left_out: Sequence[Path],
        check_wanted: Callable[[], None],
    ) -> None:
        self.root, self.picture = root, picture
        self._git, self._users_git, self._check_wanted = git, users_git, check_wanted
        self._left_out = {str(path) for path in left_out}
        self._lister, self._prefix = Lister(), f"{root}/"
        self._repositories: dict[Path, Repository] = {}
        self._top_by_rules: dict[int, Path] = {}

    def scan(self, now_ns: int, *, keep_verdicts: bool) -> Findings:
        last = self.picture.last_scan()
        since_ns, heads_before = last or (now_ns, {})
        walk = self._walk(now_ns, keep_verdicts=keep_verdicts, is_first=not last)
        heads = self._heads_of(walk.repositories)
        differences: list[Difference] = []
        with self._git.storing() as store:
            for folder in walk.changed:
                differences += self._take_in(folder, store, now_ns, since_ns)
        self.picture.note_scan(now_ns, heads)
        return Findings(differences, self._moves(heads_before, heads) if last else {}, since_ns)

    def _walk(self, now_ns: int, *, keep_verdicts: bool, is_first: bool) -> _Walk:
        """Goes level by level, so that git is asked about new names once a level."""
        outer = self._outer_repository()
        room = functools.cache(lambda: ignored.Room(*self.picture.ignored_held()))
        walk = _Walk(self.picture.rows(), now_ns, keep_verdicts, room, {outer})
        level = [_Folder("", outer, outer.rules_digest(self.root), is_first)]
        while level:
            level = self._walk_level(level, walk)
            if walk.files > MAX_FILES or walk.size > MAX_FOLDER_BYTES:
                raise TooLarge(f"{self.root} holds over {MAX_FILES:,} files or 1 GiB that git does not ignore")
        self._forget_repositories_but(walk.repositories)
        return walk

    def _walk_level(self, level: list[_Folder], walk: _Walk) -> list[_Folder]:
        """Returns the folders of the next level."""
        below: list[_Folder] = []
        stale: list[tuple[_Folder, list[str]]] = []
        for folder in level:
            row = walk.rows.get(folder.name) or Row(None, folder.rules, b"", 0, 0)
            is_listed = self._list(folder)
            walk.repositories.add(folder.repository)
            judge_all = row.rules != folder.rules and not walk.keeps_verdicts
            if is_listed and (row.digest != folder.digest or judge_all):
                folder.known = self.picture.items(folder.name)
                stale.append((folder, self._unjudged(folder, judge_all)))
            else:
                below += self._pass_unchanged(folder, row, walk)
        for folder, names in self._ignored_among(stale):
            self._choose_among_ignored(folder, names, walk.room(), walk.now_ns)
        for folder, _ in stale:
            below += self._pass_changed(folder, walk)
        return below

    def _pass_unchanged(self, folder: _Folder, row: Row, walk: _Walk) -> list[_Folder]:
        """Counts the folder, and returns its subfolders."""
        folder.listing = {}
        walk.files += row.files
        walk.size += row.size
        return [self._inner(folder, name) for name in row.subfolder_names]

    def _pass_changed(self, folder: _Folder, walk: _Walk) -> list[_Folder]:
        """Counts the folder, notes it for reading, and returns its subfolders."""
        watched = {name: facts for name, facts in folder.listing.items() if name not in folder.unwatched}
        subfolders = [self._inner(folder, name) for name, facts in watched.items() if is_real_folder(facts)]
        own_sizes = [facts.st_size for name, facts in watched.items() if name not in folder.ignored_since]
        walk.files += len(own_sizes)
        walk.size += stored_bytes(own_sizes)
        if walk.keeps_verdicts and folder.name in walk.rows:
            folder.rules = walk.rows[folder.name].rules
        walk.changed.append(folder)
        return subfolders

    def _heads_of(self, repositories: set[Repository]) -> dict[str, str]:
        heads = {os.path.relpath(each.top, self.root): each.head() for each in repositories}
        return {name: head for name, head in heads.items() if head}

    def _moves(self, before: Mapping[str, str], now: Mapping[str, str]) -> dict[Path, tuple[str | None, str | None]]:
        moved = [name for name in {*before, *now} if before.get(name) != now.get(name)]
        return {Path(os.path.normpath(self.root / name)): (before.get(name), now.get(name)) for name in moved}

    def _forget_repositories_but(self, met: set[Repository]) -> None:
        self._repositories = {
            top: each for top, each in self._repositories.items() if each in met or top in self.root.parents
        }

    def _outer_repository(self) -> Repository:
        """A project that its repository ignores as a whole, as one for a home folder's settings may, stands alone."""
        outer = self._repository(top_above(self.root) or self.root)
        if outer.top == self.root:
            return outer
        if (rules := outer.rules_digest(self.root)) not in self._top_by_rules:
            self._top_by_rules = {rules: self.root if outer.ignored_among([str(self.root)]) else outer.top}
        return self._repository(self._top_by_rules[rules])

    def _repository(self, top: Path) -> Repository:
        if top not in self._repositories:
            self._repositories[top] = Repository(self._git, self._users_git, top)
        return self._repositories[top]

    def _list(self, folder: _Folder) -> bool:
        """Lists the folder, and returns whether that worked. One that cannot be read is taken to be as it was."""
        self._check_wanted()
        try:
            folder.listing = found = self._lister.listing(self._prefix + folder.name)
        except OSError:
            return False
        if not found.keys().isdisjoint(_NEVER_SEEN):
            if folder.name and ".git" in found:
                folder.repository = self._repository(self.root / folder.name)
                folder.rules = folder.repository.rules_digest(folder.repository.top)
            folder.listing = found = {name: facts for name, facts in found.items() if name not in _NEVER_SEEN}
        if ".gitignore" in found:
            folder.rules = hash((folder.rules, stamp_of(found[".gitignore"])))
        folder.digest = _digest_of(found)
        return True

    def _inner(self, folder: _Folder, name: str) -> _Folder:
        known, facts = folder.known.get(name), folder.listing.get(name)
        was_unwatched = bool(known and known.version.is_unwatched and stat.S_ISDIR(known.mode))
        return _Folder(
            f"{folder.name}{name}/",
            folder.repository,
            folder.rules,
            folder.comes_into_view or was_unwatched,
            max(folder.moved_ns, facts.st_ctime_ns if facts and not known else 0),
            folder.has_room or name in folder.admitted,
        )

    def _unjudged(self, folder: _Folder, judge_all: bool) -> list[str]:
        """Gives each known name its earlier verdict, and returns the others."""
        unjudged = []
        for name, facts in list(folder.listing.items()):
            known = folder.known.get(name)
            if stat.S_ISDIR(facts.st_mode) and self._is_left_out(folder, name):
                del folder.listing[name]
            elif judge_all or not known or stat.S_ISDIR(known.mode) != stat.S_ISDIR(facts.st_mode):
                unjudged.append(name)
            elif known.is_ignored:
                folder.ignored_since[name] = known.ignored_since_ns or ALWAYS
                folder.unwatched |= {name} if known.version.is_unwatched else set()
        return unjudged

    def _is_left_out(self, folder: _Folder, name: str) -> bool:
        return bool(_STAGING_FOLDER.fullmatch(name)) or str(self.root / folder.name / name) in self._left_out

    def _ignored_among(self, stale: list[tuple[_Folder, list[str]]]) -> Iterator[tuple[_Folder, list[str]]]:
        for repository in {folder.repository for folder, names in stale if names}:
            asked = [
                (folder, os.path.join(self.root / folder.name, ""), names)  # noqa: PTH118
                for folder, names in stale
                if folder.repository is repository
            ]
            if found := repository.ignored_among([prefix + name for _, prefix, names in asked for name in names]):
                for folder, prefix, names in asked:
                    yield folder, [name for name in names if prefix + name in found]

    def _choose_among_ignored(self, folder: _Folder, names: list[str], room: ignored.Room, now_ns: int) -> None:
        path, newcomers = self.root / folder.name, {}
        for name in names:
            known, facts = folder.known.get(name), folder.listing[name]
            if known and not known.version.is_unwatched and stat.S_ISDIR(known.mode) == stat.S_ISDIR(facts.st_mode):
                since_ns = folder.ignored_since[name] = known.ignored_since_ns or now_ns
                is_left_out = ignored.holds_dependencies if now_ns - since_ns < _GRACE_NS else ignored.is_made_by_tools
                folder.unwatched |= {name} if is_left_out(path / name, facts) else set()
                continue
            folder.ignored_since[name] = ALWAYS
            if ignored.is_made_by_tools(path / name, facts):
                folder.unwatched.add(name)
            elif not folder.has_room:
                newcomers[name] = facts
        folder.admitted = set(room.admit(path, newcomers))
        folder.unwatched |= newcomers.keys() - folder.admitted

    def _take_in(
        self, folder: _Folder, store: Callable[[bytes], str], now_ns: int, since_ns: int
    ) -> Iterator[Difference]:
        """Stores what is new in the folder, and yields each path that differs."""
        items: dict[str, Item] = {}
        for name, facts in folder.listing.items():
            self._check_wanted()
            known = folder.known.get(name)
            is_unwatched = name in folder.unwatched
            is_same_kind = known is not None and stat.S_IFMT(known.mode ^ facts.st_mode) == 0
            # It has come into view, or gone out of it. That is no change of the project.
            has_flipped = bool(known and is_same_kind and known.version.is_unwatched != is_unwatched)
            if known and known.is_settled and not has_flipped and tuple(known.stamp) == stamp_of(facts):
                item = known
            else:
                item = _read(self.root / folder.name / name, facts, known, None if is_unwatched else store, now_ns)
            items[name] = item._replace(ignored_since_ns=folder.ignored_since.get(name, 0))
            if item is not known:
                differences = self._differences_at(folder, name, items[name], since_ns)
                yield from [] if has_flipped else differences
        yield from self._gone_from(folder, items, now_ns)
        self.picture.save(folder.name, folder.digest, folder.rules, items)

    def _differences_at(self, folder: _Folder, name: str, item: Item, since_ns: int) -> list[Difference]:
        known = folder.known.get(name)
        # What came inside a moved folder has kept its old time.
        touched_ns = item.touched_ns if item.touched_ns >= since_ns else max(item.touched_ns, folder.moved_ns)
        found = []
        if known and known.version.is_folder and not item.version.is_folder:
            found += self._forget(f"{folder.name}{name}/", touched_ns)
        if not folder.comes_into_view and (not known or known.version != item.version):
            found.append(Difference(self.root / folder.name / name, known, item, touched_ns))
        return found

    def _gone_from(self, folder: _Folder, items: Mapping[str, Item], now_ns: int) -> Iterator[Difference]:
        path = self.root / folder.name
        gone = [name for name in folder.known if name not in items]
        gone_by_ns = now_ns
        with contextlib.suppress(OSError):
            gone_by_ns = path.stat().st_mtime_ns if gone else now_ns
        for name in gone:
            yield Difference(path / name, folder.known[name], None, gone_by_ns)
            if folder.known[name].version.is_folder:
                yield from self._forget(f"{folder.name}{name}/", gone_by_ns)

    def _forget(self, folder: str, touched_ns: int) -> list[Difference]:
        return [Difference(self.root / name, item, None, touched_ns) for name, item in self.picture.forget(folder)]


def _digest_of(listing: dict[str, os.stat_result]) -> int:
    """Returns a number that changes when a name comes or goes, or the facts of one change."""
    return hash((zlib.crc32(os.fsencode("/".join(listing))), *map(stamp_of, listing.values())))


def _read(
    path: Path, facts: os.stat_result, known: Item | None, store: Callable[[bytes], str] | None, now_ns: int
) -> Item:
    """Reads and stores one file. Without `store`, it gets only a mark."""
    if store is None:
        return Item(mode_of(facts), UNWATCHED + mark_of(facts), stamp_of(facts), True)
    version = version_of(path, facts, lambda data: known.blob if known and known.blob == blob_id(data) else store(data))
    return Item(*version, stamp_of(facts), is_settled(facts, now_ns))
