"""Compares a folder of the project with the store's picture of it, and brings the picture up to date.

The picture has a row for each folder, with a digest of its listing. A scan lists every folder, but reads the row's
items only where the digest differs, and a file only where its own facts differ. It first walks, and only then reads, so
that a project past the limit is refused before anything is stored.

What git ignores is in the picture too, as a mark with no content, so that we can tell when it goes or moves. While a
command runs, a name keeps its verdict, whatever the command does to the rules: a file that comes into view is not new.
"""

import contextlib
import json
import os
import sqlite3
import stat
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from dsh_acp_commands.disk.facts import born_ns, is_real_folder
from dsh_acp_commands.disk.listing import listing, stamp_of
from dsh_acp_commands.disk.paths import reachable
from dsh_acp_commands.undo.authorship import Sighting
from dsh_acp_commands.undo.git import Git, blob_id
from dsh_acp_commands.undo.plan import EMPTY_BLOB
from dsh_acp_commands.undo.record import IGNORED, Change, Off, Version
from dsh_acp_commands.undo.repository import Repository, top_above
from dsh_acp_commands.undo.tree import DRAFT
from dsh_acp_commands.undo.versions import MAX_FILE_BYTES, mark_of, mode_of, version_of

MAX_FILES = 250_000
MAX_FOLDER_BYTES = 1024**3

SCHEMA = """
CREATE TABLE IF NOT EXISTS roots (root PRIMARY KEY, scanned_ns, heads);
CREATE TABLE IF NOT EXISTS folders (
    root, name, digest, rules, subfolders, files, bytes, touched_ns, items, PRIMARY KEY (root, name)
);
"""

_NEVER_SEEN = {".git", ".GIT", ".Git", DRAFT}
# A file system's clock ticks this slowly, or every two seconds if it keeps no fractions.
_TICK_NS = 20_000_000


class TooLarge(Off):
    pass


class _Item(NamedTuple):
    mode: int
    blob: str
    stamp: Sequence[int]
    is_settled: bool
    """If not, it was so fresh that it can have changed again under the same stamp."""

    @property
    def version(self) -> Version:
        return Version(self.mode, self.blob)

    @property
    def inode(self) -> int:
        return self.stamp[2]

    @property
    def identity(self) -> tuple[int, ...]:
        """What a move keeps: the size, the inode and the time of the last write."""
        return tuple(self.stamp[1:4])

    @property
    def touched_ns(self) -> int:
        return max(self.stamp[3:5]) if sys.platform == "win32" else self.stamp[4]

    @property
    def written_ns(self) -> int:
        """On Windows, dsh's sandbox touches every file of a project when it sets their permissions."""
        return max(self.stamp[3], self.stamp[5]) if sys.platform == "win32" else self.touched_ns


@dataclass
class _Folder:
    name: str
    """From the root, with a slash at its end unless it is the root."""
    repository: Repository
    rules: int
    comes_into_view: bool = False
    moved_ns: int = 0
    """When it, or the folder that it came with, appeared."""
    listing: dict[str, os.stat_result] = field(default_factory=dict)
    digest: int = 0
    known: dict[str, _Item] = field(default_factory=dict)
    ignored: set[str] = field(default_factory=set)


class Findings(NamedTuple):
    sightings: list[Sighting]
    heads: dict[Path, tuple[str | None, str | None]]
    since_ns: int


class Scanner:
    def __init__(
        self, git: Git, root: Path, key: str, left_out: Sequence[Path], check_wanted: Callable[[], None]
    ) -> None:
        """`key` names the root in the picture."""
        self._git, self._root, self._key, self._check_wanted = git, root, key, check_wanted
        self._left_out = {str(path) for path in left_out}
        self._repositories: dict[Path, Repository] = {}
        self._top_by_rules: dict[int, Path] = {}

    def scan(self, picture: sqlite3.Connection, now_ns: int, *, keep_verdicts: bool) -> Findings:
        last = picture.execute("SELECT scanned_ns, heads FROM roots WHERE root = ?", [self._key]).fetchone()
        since_ns, heads_before = (last[0], json.loads(last[1])) if last else (now_ns, {})
        changed, heads = self._walk(picture, keep_verdicts=keep_verdicts, is_first=not last)
        pairs: list[tuple[Path, _Item | None, _Item | None, int]] = []
        with self._git.storing() as store:
            for folder in changed:
                pairs += self._take_in(picture, folder, store, now_ns, since_ns)
        picture.execute("REPLACE INTO roots VALUES (?, ?, ?)", [self._key, now_ns, json.dumps(heads)])
        moved = {
            Path(os.path.normpath(self._root / name)): (heads_before.get(name), heads.get(name))
            for name in {*heads, *heads_before}
            if last and heads.get(name) != heads_before.get(name)
        }
        return Findings(list(_with_sources(pairs, since_ns - _TICK_NS)), moved, since_ns)

    def touched_since(self, picture: sqlite3.Connection, time_ns: int) -> Iterator[Path]:
        query = "SELECT name, items FROM folders WHERE root = ? AND touched_ns > ?"
        for folder, items in picture.execute(query, [self._key, time_ns]).fetchall():
            for name, item in _items(items).items():
                if item.written_ns > time_ns and not item.version.is_folder and not item.version.is_ignored:
                    yield self._root / os.fsdecode(folder) / name

    def _walk(
        self, picture: sqlite3.Connection, *, keep_verdicts: bool, is_first: bool
    ) -> tuple[list[_Folder], dict[str, str]]:
        """Level by level, so that git is asked once a level about new names. Returns the folders that differ."""
        query = "SELECT name, digest, rules, subfolders, files, bytes FROM folders WHERE root = ?"
        rows = {os.fsdecode(name): row for name, *row in picture.execute(query, [self._key])}
        outer = self._outer_repository()
        level = [_Folder("", outer, outer.rules_digest(self._root), is_first)]
        repositories, changed, files, size = {outer}, [], 0, 0
        while level:
            below: list[_Folder] = []
            stale: list[tuple[_Folder, list[str]]] = []
            for folder in level:
                is_readable = self._list(folder)
                repositories.add(folder.repository)
                digest, rules, subfolders, count, length = rows.get(folder.name) or (None, folder.rules, "", 0, 0)
                judge_all = rules != folder.rules and not keep_verdicts
                if not is_readable or (digest == folder.digest and not judge_all):
                    below += [self._inner(folder, name) for name in os.fsdecode(subfolders).split("/") if name]
                    files, size, folder.listing = files + count, size + length, {}
                    continue
                folder.known = self._known(picture, folder.name) if folder.name in rows else {}
                stale.append((folder, self._unjudged(folder, judge_all)))
            self._judge(stale)
            for folder, _ in stale:
                covered = [(name, facts) for name, facts in folder.listing.items() if name not in folder.ignored]
                below += [self._inner(folder, name) for name, facts in covered if is_real_folder(facts)]
                files, size = files + len(covered), size + _size([facts for _, facts in covered])
                if keep_verdicts and folder.name in rows:
                    folder.rules = rows[folder.name][1]
                changed.append(folder)
            if files > MAX_FILES or size > MAX_FOLDER_BYTES:
                raise TooLarge(f"{self._root} holds over {MAX_FILES:,} files or 1 GiB that git does not ignore")
            level = below
        self._repositories = {
            top: each for top, each in self._repositories.items() if each in repositories or top in self._root.parents
        }
        return changed, {os.path.relpath(each.top, self._root): head for each in repositories if (head := each.head())}

    def _outer_repository(self) -> Repository:
        """A project that its repository ignores as a whole, as one for a home folder's settings may, stands alone."""
        outer = self._repository(top_above(self._root) or self._root)
        if outer.top == self._root:
            return outer
        if (rules := outer.rules_digest(self._root)) not in self._top_by_rules:
            self._top_by_rules = {rules: self._root if outer.ignored_among([str(self._root)]) else outer.top}
        return self._repository(self._top_by_rules[rules])

    def _repository(self, top: Path) -> Repository:
        return self._repositories.setdefault(top, Repository(self._git, top))

    def _list(self, folder: _Folder) -> bool:
        """One that cannot be read is taken to be as it was."""
        self._check_wanted()
        try:
            folder.listing = found = listing(f"{self._root}/{folder.name}")
        except OSError:
            return False
        if not found.keys().isdisjoint(_NEVER_SEEN):
            if folder.name and ".git" in found:
                folder.repository = self._repository(self._root / folder.name)
                folder.rules = folder.repository.rules_digest(folder.repository.top)
            folder.listing = found = {name: facts for name, facts in found.items() if name not in _NEVER_SEEN}
        if ".gitignore" in found:
            folder.rules = hash((folder.rules, stamp_of(found[".gitignore"])))
        folder.digest = hash((zlib.crc32(os.fsencode("/".join(found))), *map(stamp_of, found.values())))
        return True

    def _inner(self, folder: _Folder, name: str) -> _Folder:
        known, facts = folder.known.get(name), folder.listing.get(name)
        comes_into_view = folder.comes_into_view or bool(
            known and known.version.is_ignored and stat.S_ISDIR(known.mode)
        )
        moved_ns = facts.st_ctime_ns if facts and not known else 0
        return _Folder(
            f"{folder.name}{name}/", folder.repository, folder.rules, comes_into_view, max(folder.moved_ns, moved_ns)
        )

    def _known(self, picture: sqlite3.Connection, name: str) -> dict[str, _Item]:
        query = "SELECT items FROM folders WHERE root = ? AND name = ?"
        row = picture.execute(query, [self._key, os.fsencode(name)]).fetchone()
        return _items(row[0]) if row else {}

    def _unjudged(self, folder: _Folder, judge_all: bool) -> list[str]:
        """Gives each known name its earlier verdict, and returns the others."""
        unjudged = []
        for name, facts in list(folder.listing.items()):
            known = folder.known.get(name)
            if stat.S_ISDIR(facts.st_mode) and str(self._root / folder.name / name) in self._left_out:
                del folder.listing[name]
            elif judge_all or not known or stat.S_ISDIR(known.mode) != stat.S_ISDIR(facts.st_mode):
                unjudged.append(name)
            elif known.version.is_ignored:
                folder.ignored.add(name)
        return unjudged

    def _judge(self, stale: list[tuple[_Folder, list[str]]]) -> None:
        for repository in {folder.repository for folder, names in stale if names}:
            asked = {
                f"{prefix}{name}": (folder, name)
                for folder, names in stale
                if folder.repository is repository and (prefix := os.path.join(self._root / folder.name, ""))  # noqa: PTH118
                for name in names
            }
            for path in repository.ignored_among(list(asked)):
                asked[path][0].ignored.add(asked[path][1])

    def _take_in(
        self, picture: sqlite3.Connection, folder: _Folder, store: Callable[[bytes], str], now_ns: int, since_ns: int
    ) -> Iterator[tuple[Path, _Item | None, _Item | None, int]]:
        """Stores what is new in the folder, and yields each path that differs, with when it was touched."""
        path, items = self._root / folder.name, {}
        for name, facts in folder.listing.items():
            self._check_wanted()
            known, is_ignored = folder.known.get(name), name in folder.ignored
            flipped = bool(
                known and known.version.is_ignored != is_ignored and stat.S_IFMT(known.mode ^ facts.st_mode) == 0
            )
            if known and known.is_settled and not flipped and tuple(known.stamp) == stamp_of(facts):
                items[name] = known
                continue
            item = items[name] = _read(path / name, facts, known, None if is_ignored else store, now_ns)
            touched_ns = item.touched_ns if item.touched_ns >= since_ns else max(item.touched_ns, folder.moved_ns)
            if known and known.version.is_folder and not item.version.is_folder:
                inside = list(self._forget(picture, f"{folder.name}{name}/", touched_ns))
                yield from [] if flipped else inside
            if not flipped and not folder.comes_into_view and (not known or known.version != item.version):
                yield path / name, known, item, touched_ns
        gone = [name for name in folder.known if name not in items]
        gone_by_ns = now_ns
        with contextlib.suppress(OSError):
            gone_by_ns = path.stat().st_mtime_ns if gone else now_ns
        for name in gone:
            yield path / name, folder.known[name], None, gone_by_ns
            if folder.known[name].version.is_folder:
                yield from self._forget(picture, f"{folder.name}{name}/", gone_by_ns)
        covered = {name: item for name, item in items.items() if name not in folder.ignored}
        row = [
            folder.digest if all(item.is_settled for item in items.values()) else None,
            folder.rules,
            os.fsencode("/".join(name for name, item in covered.items() if item.version.is_folder)),
            len(covered),
            _size([folder.listing[name] for name in covered]),
            max((item.touched_ns for item in covered.values()), default=0),
            json.dumps(items, separators=(",", ":")),
        ]
        picture.execute(
            "REPLACE INTO folders VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", [self._key, os.fsencode(folder.name), *row]
        )

    def _forget(
        self, picture: sqlite3.Connection, name: str, touched_ns: int
    ) -> Iterator[tuple[Path, _Item, None, int]]:
        for inner, item in self._known(picture, name).items():
            yield self._root / name / inner, item, None, touched_ns
            if item.version.is_folder:
                yield from self._forget(picture, f"{name}{inner}/", touched_ns)
        picture.execute("DELETE FROM folders WHERE root = ? AND name = ?", [self._key, os.fsencode(name)])


def blobs_in(picture: sqlite3.Connection) -> Iterator[str]:
    for (items,) in picture.execute("SELECT items FROM folders"):
        yield from (item.blob for item in _items(items).values())


def _items(text: str) -> dict[str, _Item]:
    return {name: _Item(*fields) for name, fields in json.loads(text).items()}


def _size(entries: Sequence[os.stat_result]) -> int:
    return sum(facts.st_size for facts in entries if facts.st_size <= MAX_FILE_BYTES)


def _read(
    path: Path, facts: os.stat_result, known: _Item | None, store: Callable[[bytes], str] | None, now_ns: int
) -> _Item:
    """Without `store`, the content is not looked at."""
    if store is None:
        return _Item(mode_of(facts), IGNORED + mark_of(facts), stamp_of(facts), True)
    version = version_of(path, facts, lambda data: known.blob if known and known.blob == blob_id(data) else store(data))
    tick_ns = _TICK_NS if facts.st_mtime_ns % 10**9 else 2 * 10**9
    return _Item(*version, stamp_of(facts), max(facts.st_mtime_ns, facts.st_ctime_ns) < now_ns - tick_ns)


def _with_sources(pairs: list[tuple[Path, _Item | None, _Item | None, int]], since_ns: int) -> Iterator[Sighting]:
    """Finds where each file that is older than its name has come from."""
    left = [(path, old, new) for path, old, new, _ in pairs if old and not old.version.is_folder]
    by_identity = {old.identity: path for path, old, _ in left}
    by_inode = {old.inode: path for path, old, new in left if old.inode and (not new or new.inode != old.inode)}
    by_content = {old.blob: path for path, old, new in left if not new and old.blob != EMPTY_BLOB}
    for path, old, new, touched_ns in pairs:
        change = Change(path, old and old.version, new and new.version)
        if not new or new.version.is_folder or (old and old.inode and old.inode == new.inode):
            yield Sighting(change, touched_ns)
            continue
        looks_old = new.stamp[3] < since_ns
        is_older = (looks_old or not old) and _was_born_before(path, since_ns, looks_old)
        source = (
            by_identity.get(new.identity) or (by_inode.get(new.inode) if is_older else None) or by_content.get(new.blob)
        )
        if source and str(source) != str(path):
            yield Sighting(change._replace(source=source), touched_ns)
        else:
            yield Sighting(change._replace(arrived=is_older), touched_ns, looks_old)


def _was_born_before(path: Path, time_ns: int, looks_old: bool) -> bool:
    """And has no other name, which would be another copy."""
    with contextlib.suppress(OSError):
        born = born_ns(path, facts := reachable(path).lstat())
        return (looks_old if born is None else born < time_ns) and (facts.st_nlink <= 1 or stat.S_ISDIR(facts.st_mode))
    return looks_old
