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
import stat
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from dsh_acp_commands.disk.facts import is_real_folder
from dsh_acp_commands.disk.listing import Lister, stamp_of, tick_ns
from dsh_acp_commands.disk.users_git import UsersGit
from dsh_acp_commands.undo import ignored
from dsh_acp_commands.undo.digests import digest_of
from dsh_acp_commands.undo.git import Git, blob_id
from dsh_acp_commands.undo.origins import Difference
from dsh_acp_commands.undo.picture import Item, Picture, Row, stored_bytes
from dsh_acp_commands.undo.record import ALWAYS, UNWATCHED, Off
from dsh_acp_commands.undo.repository import Repository, top_above
from dsh_acp_commands.undo.scan_helpers import digests_ahead
from dsh_acp_commands.undo.tree import DRAFT
from dsh_acp_commands.undo.versions import mark_of, mode_of, version_of

MAX_FILES = 250_000
MAX_FOLDER_BYTES = 1024**3

_NEVER_SEEN = {".git", ".GIT", ".Git", DRAFT}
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
        with digests_ahead(self._prefix, rows := self.picture.rows()) as ahead:
            changed, heads = self._walk(rows, ahead, now_ns, keep_verdicts=keep_verdicts, is_first=not last)
        with self._git.storing() as store:
            differences = [each for folder in changed for each in self._take_in(folder, store, now_ns, since_ns)]
        self.picture.note_scan(now_ns, heads)
        moved = {
            Path(os.path.normpath(self.root / name)): (heads_before.get(name), heads.get(name))
            for name in {*heads, *heads_before}
            if last and heads.get(name) != heads_before.get(name)
        }
        return Findings(differences, moved, since_ns)

    def _walk(
        self,
        rows: Mapping[str, Row],
        ahead: Mapping[str, int | None],
        now_ns: int,
        *,
        keep_verdicts: bool,
        is_first: bool,
    ) -> tuple[list[_Folder], dict[str, str]]:
        """Level by level, so that git is asked once a level about new names. Returns the folders that differ."""
        outer = self._outer_repository()
        room = functools.cache(lambda: ignored.Room(*self.picture.ignored_held()))
        level = [_Folder("", outer, outer.rules_digest(self.root), is_first)]
        repositories, changed, files, size = {outer}, [], 0, 0
        while level:
            below: list[_Folder] = []
            stale: list[tuple[_Folder, list[str]]] = []
            for folder in level:
                row = rows.get(folder.name) or Row(None, folder.rules, b"", 0, 0)
                is_known = row.digest is not None and (row.digest, row.rules) == (ahead.get(folder.name), folder.rules)
                is_listed = not is_known and self._list(folder)
                repositories.add(folder.repository)
                judge_all = row.rules != folder.rules and not keep_verdicts
                if not is_listed or (row.digest == folder.digest and not judge_all):
                    folder.listing = {}
                    below += [self._inner(folder, name) for name in row.subfolder_names]
                    files, size = files + row.files, size + row.size
                    continue
                folder.known = self.picture.items(folder.name)
                stale.append((folder, self._unjudged(folder, judge_all)))
            for folder, names in self._ignored_among(stale):
                self._choose_among_ignored(folder, names, room(), now_ns)
            for folder, _ in stale:
                watched = {name: facts for name, facts in folder.listing.items() if name not in folder.unwatched}
                below += [self._inner(folder, name) for name, facts in watched.items() if is_real_folder(facts)]
                own = [facts.st_size for name, facts in watched.items() if name not in folder.ignored_since]
                files, size = files + len(own), size + stored_bytes(own)
                if keep_verdicts and folder.name in rows:
                    folder.rules = rows[folder.name].rules
                changed.append(folder)
            if files > MAX_FILES or size > MAX_FOLDER_BYTES:
                raise TooLarge(f"{self.root} holds over {MAX_FILES:,} files or 1 GiB that git does not ignore")
            level = below
        self._repositories = {
            top: each for top, each in self._repositories.items() if each in repositories or top in self.root.parents
        }
        return changed, {os.path.relpath(each.top, self.root): head for each in repositories if (head := each.head())}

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
        """One that cannot be read is taken to be as it was."""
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
        folder.digest = digest_of(found)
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
            if stat.S_ISDIR(facts.st_mode) and str(self.root / folder.name / name) in self._left_out:
                del folder.listing[name]
            elif judge_all or not known or stat.S_ISDIR(known.mode) != stat.S_ISDIR(facts.st_mode):
                unjudged.append(name)
            elif known.is_ignored:
                folder.ignored_since[name] = known.ignored_since_ns or ALWAYS
                folder.unwatched |= {name} if known.version.is_unwatched else set()
        return unjudged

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
        path, items = self.root / folder.name, {}
        for name, facts in folder.listing.items():
            self._check_wanted()
            known, is_unwatched = folder.known.get(name), name in folder.unwatched
            ignored_since_ns = folder.ignored_since.get(name, 0)
            flipped = bool(
                known and known.version.is_unwatched != is_unwatched and stat.S_IFMT(known.mode ^ facts.st_mode) == 0
            )
            if known and known.is_settled and not flipped and tuple(known.stamp) == stamp_of(facts):
                items[name] = known._replace(ignored_since_ns=ignored_since_ns)
                continue
            item = _read(path / name, facts, known, None if is_unwatched else store, now_ns)
            item = items[name] = item._replace(ignored_since_ns=ignored_since_ns)
            touched_ns = item.touched_ns if item.touched_ns >= since_ns else max(item.touched_ns, folder.moved_ns)
            if known and known.version.is_folder and not item.version.is_folder:
                inside = self._forget(f"{folder.name}{name}/", touched_ns)
                yield from [] if flipped else inside
            if not flipped and not folder.comes_into_view and (not known or known.version != item.version):
                yield Difference(path / name, known, item, touched_ns)
        gone = [name for name in folder.known if name not in items]
        gone_by_ns = now_ns
        with contextlib.suppress(OSError):
            gone_by_ns = path.stat().st_mtime_ns if gone else now_ns
        for name in gone:
            yield Difference(path / name, folder.known[name], None, gone_by_ns)
            if folder.known[name].version.is_folder:
                yield from self._forget(f"{folder.name}{name}/", gone_by_ns)
        self.picture.save(folder.name, folder.digest, folder.rules, items)

    def _forget(self, folder: str, touched_ns: int) -> list[Difference]:
        return [Difference(self.root / name, item, None, touched_ns) for name, item in self.picture.forget(folder)]


def _read(
    path: Path, facts: os.stat_result, known: Item | None, store: Callable[[bytes], str] | None, now_ns: int
) -> Item:
    """Without `store`, the content is not looked at."""
    if store is None:
        return Item(mode_of(facts), UNWATCHED + mark_of(facts), stamp_of(facts), True)
    version = version_of(path, facts, lambda data: known.blob if known and known.blob == blob_id(data) else store(data))
    return Item(*version, stamp_of(facts), max(facts.st_mtime_ns, facts.st_ctime_ns) < now_ns - tick_ns(facts))
