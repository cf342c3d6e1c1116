"""One thread's part of its project's record: what its tools changed, and what took that back. Blocking."""

import collections
import contextlib
import os
import stat
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from dsh_acp_commands import deadlines
from dsh_acp_commands.changes import databases
from dsh_acp_commands.changes.authorship import Credit, Sighting, attribute
from dsh_acp_commands.changes.record import Author, Change, Entry, Off, Outcome, Version
from dsh_acp_commands.changes.running import board
from dsh_acp_commands.changes.running.spans import Span
from dsh_acp_commands.changes.scanning.origins import with_sources
from dsh_acp_commands.changes.scanning.picture import Picture
from dsh_acp_commands.changes.scanning.scan import Findings, Scanner, TooLarge
from dsh_acp_commands.changes.store import expiry, migration
from dsh_acp_commands.changes.store.database import Kept, Store, folder_for, stores_of
from dsh_acp_commands.changes.store.git import Git
from dsh_acp_commands.changes.store.tree import DiskTree, version_at
from dsh_acp_commands.disk import folders
from dsh_acp_commands.disk.stamps import TICK_NS
from dsh_acp_commands.disk.trees import remove
from dsh_acp_commands.disk.users_git import UsersGit

_TOO_LARGE_SECONDS = 60

AnyTree = TypeVar("AnyTree", bound=DiskTree)


class Write(NamedTuple):
    """What a file tool is about to do."""

    names: Sequence[Path]
    """The file, and then its hard links in the project."""
    unsaved: bytes | None
    intended: bytes | None


def has_record(thread_id: str) -> bool:
    return (
        bool(stores_of(folders.file_name_for(thread_id)))
        or migration.folder_of(folders.file_name_for(thread_id)).exists()
    )


class Journal:
    def __init__(self, thread_id: str, roots: Sequence[Path], check_wanted: Callable[[], None]) -> None:
        """`roots` are real paths. Only the first may lie inside another. `check_wanted` raises to end slow work."""
        if home := next((root for root in roots if Path.home().resolve().is_relative_to(root)), None):
            raise Off(f"{home} is, or holds, your home folder")
        self.roots, self._thread, self.check_wanted = roots, folders.file_name_for(thread_id), check_wanted
        self.store = Store(folder_for(roots[0]), roots[0])
        self._marker = self.store.folder / "threads" / self._thread
        self._marker.touch()
        self._earlier = [folder for folder in stores_of(self._thread) if folder != self.store.folder]
        with self.store.ledger_locked(self.check_wanted):
            self.git = Git(self.store.folder / "git", roots, [each / "git" for each in self._earlier], check_wanted)
            migration.migrate(self._thread, roots[0], self.store)
        remove(migration.folder_of(self._thread))
        board.take_in(self.store.folder / "running", roots[0])
        ours = [folder.resolve() for folder in (folders.state(), folders.cache(), folders.dsh_home())]
        self.users_git = UsersGit(roots, check_wanted)
        self.pictures = {root: Picture(self.store.picture, folders.file_name_for(str(root))) for root in roots}
        self._scanners = [
            Scanner(self.git, self.users_git, root, picture, [*ours, *roots], check_wanted)
            for root, picture in self.pictures.items()
        ]
        self._too_large: tuple[float, TooLarge] | None = None
        for entry in self.store.entries(self._thread):
            if not entry.is_confirmed:  # A crash came between the entry and the write, or just after.
                self.add(entry._replace(changes=entry.changes if _has_come(entry) else [], is_confirmed=True))

    @property
    def has_expired(self) -> bool:
        return not self._marker.exists()

    @property
    def has_picture(self) -> bool:
        return self.store.picture.execute("SELECT 1 FROM roots").fetchone() is not None

    def add(self, entry: Entry) -> None:
        with self.store.ledger_locked(self.check_wanted):
            self.store.add(self._thread, entry)
        self._marker.touch()

    def tidy(self) -> None:
        board.drop_expired()
        expiry.make_room(self.store.folder, self.roots, self.check_wanted)

    def look(self, opening: Span | None = None) -> None:
        """Scans the project, and gives what has changed to the commands that ran meanwhile, in any thread."""
        if self._too_large and time.monotonic() < self._too_large[0]:
            raise self._too_large[1]
        with self.store.picture_locked(self.check_wanted):
            spans = self._spans()
            now_ns = time.time_ns()
            found = self._scan(spans, now_ns)
            if spans:
                self._credit(found, spans, now_ns)
            # Under the lock, so that no scan that began without this span can see its changes.
            if opening:
                board.post(opening._replace(started_ns=time.time_ns()))
        for span in spans:
            if span.ended_ns is not None:
                board.mark_read(span, "scan")

    def catch_up(self) -> None:
        """Scans if a job, or a crash, can have left changes that no scan has seen."""
        if self._spans():
            self.look()

    def before_write(self, place: int, write: Write) -> Entry:
        """The entry is stored first, so that it survives whatever interrupts the write."""
        path, entry = write.names[0], Entry(uuid.uuid4().hex, place, time.time_ns())
        if not self._records(path):
            self.add(entry := entry._replace(outcomes={path: Outcome.OUTSIDE}))
            return entry
        if path.name == ".gitignore":  # What it is about to cover stays watched only if a scan has seen it.
            with contextlib.suppress(Off):
                self.look()
        with self.store.ledger_locked(self.check_wanted):
            with self.git.storing() as store:
                on_disk = version_at(path, store)
                mode = on_disk.mode if on_disk else stat.S_IFREG | 0o644
                before = on_disk if write.unsaved is None else Version(mode, store(write.unsaved))
                after = before if write.intended is None else Version(mode, store(write.intended))
            changes = [
                Change(path, before, after),
                *(Change(name, on_disk, after) for name in write.names[1:] if self._records(name)),
                *(Change(folder, None, None) for folder in path.parents if not folder.exists()),
            ]
            entry = entry._replace(changes=changes, on_disk=(on_disk,), is_confirmed=False)
            self.store.add(self._thread, entry)
        return entry

    def after_write(self, entry: Entry) -> None:
        """Replaces what was intended with what is there, which an editor may have formatted."""
        if not entry.on_disk:
            return
        with self.store.ledger_locked(self.check_wanted):
            with self.git.storing() as store:
                changes = [each._replace(after=version_at(each.path, store)) for each in entry.changes]
            came = changes[0].after != entry.on_disk[0]
            self.store.add(self._thread, entry._replace(changes=changes if came else [], is_confirmed=True))
        self._marker.touch()

    def entries(self) -> list[Entry]:
        found = [entry for store in self._earlier_stores() for entry in store.entries(self._thread)]
        found = [entry for entry in found if entry.is_confirmed or _has_come(entry)]
        own = self.store.entries(self._thread)
        return _in_order(sorted([*found, *own], key=lambda entry: entry.time_ns) if found else own)

    def entries_up_to_date(self) -> list[Entry]:
        with contextlib.suppress(Off):
            self.catch_up()
        return self.entries()

    def own_entries(self) -> list[Entry]:
        """Leaves out those that the project's store had under an earlier name."""
        return self.store.entries(self._thread)

    def entries_since(self, time_ns: int) -> list[Entry]:
        return self.store.entries(self._thread, time_ns)

    def kept(self) -> list[Kept]:
        found = [each for store in self._earlier_stores() for each in store.kept()] + self.store.kept()
        return [each for each in found if each.time_ns >= expiry.oldest_wanted_ns()]

    def touched_since(self, time_ns: int) -> list[Path]:
        return sorted(
            root / name
            for root, picture in self.pictures.items()
            for name, item in picture.all_items(time_ns)
            if item.written_ns > time_ns and not item.version.is_folder and not item.is_ignored
        )

    def unwatched_folders(self) -> list[Path]:
        found = (root / name for root, picture in self.pictures.items() for name in picture.unwatched_folders())
        return sorted(found, key=lambda path: (len(path.parts), path))

    def repositories(self) -> list[Path]:
        scans = ((root, picture.last_scan()) for root, picture in self.pictures.items())
        return list(
            dict.fromkeys(Path(os.path.normpath(root / name)) for root, scan in scans if scan for name in scan[1])
        )

    def last_change(self, path: Path) -> tuple[bytes | None, bool]:
        """Returns what the file held before this thread last changed it, and whether nobody has written it since."""
        self.catch_up()
        ours = (entry for entry in reversed(self.entries()) if entry.author is not Author.OTHER)
        changes = (each for entry in ours for each in entry.changes if each.path == path and each.before != each.after)
        last, before = next(changes, None), None
        if last and last.before and last.before.is_stored_file:
            with contextlib.suppress(OSError), self.git.reading() as read:
                before = read(last.before.blob)
        return before, bool(last and last.after == version_at(path))

    @contextlib.contextmanager
    def tree(self, kind: type[AnyTree]) -> Iterator[AnyTree]:
        with self.git.reading() as read:
            yield kind(self.roots, self.git, read, self.check_wanted)

    def keep(self, versions: Mapping[Path, Version], command: str) -> None:
        with self.store.ledger_locked(self.check_wanted):
            now_ns = time.time_ns()
            self.store.keep(Kept(path, version, now_ns, command) for path, version in versions.items())

    def keep_contents(self, files: Mapping[Path, tuple[int, bytes]], command: str) -> bool:
        with self.store.ledger_locked(self.check_wanted):
            with self.git.storing() as store:
                versions = {path: Version(mode, store(content)) for path, (mode, content) in files.items()}
            self.store.keep(Kept(path, version, time.time_ns(), command) for path, version in versions.items())
        return True

    def _scan(self, spans: Sequence[Span], now_ns: int) -> list[Findings]:
        keep_verdicts = any(not span.is_job and not span.was_cut_short for span in spans)
        try:
            return [each.scan(now_ns, keep_verdicts=keep_verdicts) for each in self._scanners]
        except TooLarge as refusal:
            self._too_large = time.monotonic() + _TOO_LARGE_SECONDS, refusal
            raise

    def _credit(self, found: Sequence[Findings], spans: Sequence[Span], now_ns: int) -> None:
        since_ns = min(each.since_ns for each in found)
        differences = [one for each in found for one in each.differences]
        sightings = list(with_sources(differences, since_ns - TICK_NS))
        writes = self.store.writes_since(since_ns) if sightings else []
        credited = attribute(sightings, spans, writes, now_ns, deadlines.QUICK_COMMAND * 1e9)
        heads = {path: move for each in found for path, move in each.heads.items()}
        may_have_moved_heads = [span for span in spans if not span.is_job] or spans
        with self.store.ledger_locked(self.check_wanted):
            for span in spans:
                own_heads = heads if span in may_have_moved_heads else {}
                for entry in _entries_of(span, credited, own_heads, max(since_ns, span.started_ns), now_ns):
                    self.store.add(span.thread, entry)
                    if beside := self._rest_of_databases(entry):
                        of_others = Entry(uuid.uuid4().hex, entry.place, entry.time_ns, Author.OTHER, beside)
                        self.store.add(span.thread, of_others)

    def _rest_of_databases(self, entry: Entry) -> list[Change]:
        paths = [
            each.path
            for each in entry.changes
            if each.ignored_since_ns or databases.main_file_of(each.path) != each.path
        ]
        return [
            each for root, picture in self.pictures.items() for each in databases.unchanged_beside(paths, root, picture)
        ]

    def _spans(self) -> list[Span]:
        return [span for span in board.unread_by("scan") if span.project == str(self.roots[0])]

    def _earlier_stores(self) -> Iterator[Store]:
        for folder in self._earlier:
            if (marker := folder / "threads" / self._thread).exists():
                marker.touch()
                with contextlib.closing(Store(folder, self.roots[0])) as store:
                    yield store

    def _records(self, path: Path) -> bool:
        inside = (path.relative_to(root) for root in self.roots if path.is_relative_to(root))
        return any(".git" not in map(str.lower, name.parts) for name in inside)


def _entries_of(
    span: Span,
    credited: Mapping[Credit, Sequence[Sighting]],
    heads: Mapping[Path, tuple[str | None, str | None]],
    earliest_ns: int,
    latest_ns: int,
) -> list[Entry]:
    """The two times bound when the changes can have been written, whatever the clock of their disk says."""
    blank = Entry("", span.place, earliest_ns, command=span.command, unconfined=span.unconfined)
    # Commits are told from the user's by their times. A server that runs all night makes none.
    if not span.is_job or "git" in span.command:
        blank = blank._replace(ran_ns=(earliest_ns, span.ended_ns or latest_ns))
    entries = []
    for credit, sightings in credited.items():
        if credit.span_id == span.id:
            written_ns = max(earliest_ns, *(each.touched_ns for each in sightings))
            changes = [each.change for each in sightings]
            entry = blank._replace(time_ns=min(written_ns, latest_ns), changes=changes)
            entries.append(entry._replace(author=credit.author, precedes=credit.precedes))
    # An entry with no change shows that the call was watched.
    if heads or (span.ended_ns is not None and not entries):
        entries.append(blank._replace(heads=heads))
    return [each._replace(id=uuid.uuid4().hex) for each in entries]


def _in_order(entries: Sequence[Entry]) -> list[Entry]:
    ids, early = {entry.id for entry in entries}, collections.defaultdict(list)
    for entry in entries:
        early[entry.precedes].append(entry)
    return [each for entry in entries if entry.precedes not in ids for each in (*early[entry.id], entry)]


def _has_come(entry: Entry) -> bool:
    return bool(entry.changes) and (version_at(entry.changes[0].path),) != entry.on_disk
