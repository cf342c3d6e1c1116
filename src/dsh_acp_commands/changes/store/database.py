"""A project's snapshots, which all its threads and windows share. A stored format: docs/formats.md describes it.

It has two locks, each a write transaction. The picture's is held for a whole scan or operation. The ledger's is held
only for a moment, so that a file tool does not wait for another thread's scan.
"""

import contextlib
import json
import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from dsh_acp_commands.changes.record import Author, Change, Entry, Off, Operation, Outcome, Version
from dsh_acp_commands.changes.scanning import picture
from dsh_acp_commands.disk import folders

VERSION = 4

_SCHEMA = """
CREATE TABLE IF NOT EXISTS entries (id PRIMARY KEY, thread, written_ns, is_write, body);
CREATE INDEX IF NOT EXISTS entries_of_thread ON entries (thread, written_ns);
CREATE INDEX IF NOT EXISTS recent_writes ON entries (is_write, written_ns);
CREATE TABLE IF NOT EXISTS kept (path, mode, blob, time_ns, command);
"""
_UNCONFIRMED_NS = 60 * 10**9


class Kept(NamedTuple):
    """What a command of ours overwrote or removed."""

    path: Path
    version: Version
    time_ns: int
    command: str


def all_stores() -> list[Path]:
    return sorted(folders.snapshots().glob("project-*"))


def folder_for(root: Path) -> Path:
    return folders.snapshots() / f"project-{folders.project_key(root)}"


def stores_of(thread: str) -> list[Path]:
    """More than one, if its project has been renamed."""
    return [folder for folder in all_stores() if (folder / "threads" / thread).exists()]


class Store:
    def __init__(self, folder: Path, root: Path) -> None:
        """Paths inside `root` are stored relative to it, so that they follow a project that is renamed."""
        self.folder, self._root = folder, root
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        for each in (folder, folder / "threads"):
            each.mkdir(mode=0o700, exist_ok=True)
        self._ledger = _connect(folder / "ledger.sqlite", _SCHEMA)
        self.picture = _connect(folder / "picture.sqlite", picture.SCHEMA, picture.FROM_VERSION_2)

    def close(self) -> None:
        self._ledger.close()
        self.picture.close()

    def picture_locked(self, check_wanted: Callable[[], None]) -> contextlib.AbstractContextManager[None]:
        return _transaction(self.picture, check_wanted)

    def ledger_locked(self, check_wanted: Callable[[], None]) -> contextlib.AbstractContextManager[None]:
        """A blob that is stored under neither lock could be cleared away before an entry names it."""
        return _transaction(self._ledger, check_wanted)

    def add(self, thread: str, entry: Entry) -> None:
        is_write = entry.author is Author.REWIND or entry.on_disk is not None
        written_ns = time.time_ns() + (0 if entry.is_confirmed else _UNCONFIRMED_NS)
        self._ledger.execute(
            "INSERT INTO entries VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (id) DO UPDATE SET written_ns = ?3, body = ?5",
            [entry.id, thread, written_ns, is_write, self._encoded(entry)],
        )

    def revise(self, entry: Entry) -> None:
        """Changes what an entry says, but not when it was written."""
        self._ledger.execute("UPDATE entries SET body = ? WHERE id = ?", [self._encoded(entry), entry.id])

    def entries(self, thread: str, written_since_ns: int = 0) -> list[Entry]:
        return self._entries("thread = ? AND written_ns >= ?", thread, written_since_ns)

    def writes_since(self, time_ns: int) -> list[Entry]:
        """Of every thread. One that is still under way counts as recent."""
        return self._entries("is_write = 1 AND written_ns >= ?", time_ns)

    def drop_entries(self, ids: Iterable[str]) -> None:
        self._ledger.executemany("DELETE FROM entries WHERE id = ?", [[each] for each in ids])

    def keep(self, kept: Iterable[Kept]) -> None:
        rows = ([json.dumps(self._name(each.path)), *each.version, each.time_ns, each.command] for each in kept)
        self._ledger.executemany("INSERT INTO kept VALUES (?, ?, ?, ?, ?)", rows)

    def kept(self) -> list[Kept]:
        rows = self._ledger.execute("SELECT * FROM kept ORDER BY rowid")
        return [Kept(self._root / json.loads(name), Version(mode, blob), *rest) for name, mode, blob, *rest in rows]

    def drop_thread(self, thread: str) -> None:
        self._ledger.execute("DELETE FROM entries WHERE thread = ?", [thread])
        (self.folder / "threads" / thread).unlink(missing_ok=True)

    def drop_kept_before(self, time_ns: int) -> None:
        self._ledger.execute("DELETE FROM kept WHERE time_ns < ?", [time_ns])

    def drop_older_half(self) -> None:
        """A turn goes whole, and an entry that says so takes its place."""
        rows = self._ledger.execute("SELECT thread, body FROM entries ORDER BY written_ns").fetchall()
        entries = [(thread, self._decoded(json.loads(body))) for thread, body in rows]
        entries = [(thread, entry) for thread, entry in entries if not entry.was_dropped]
        older = entries[: len(entries) // 2]
        turns = {(thread, entry.place): entry for thread, entry in older if entry.place >= 0}
        self.drop_entries(entry.id for _, entry in older)
        self.drop_entries(entry.id for thread, entry in entries if (thread, entry.place) in turns)
        for (thread, place), entry in turns.items():
            self.add(thread, Entry(entry.id, place, entry.time_ns, missed=True, was_dropped=True))

    def blobs_needed(self) -> set[str]:
        sides = (side for entry in self._entries("1") for change in entry.changes for side in change.sides)
        return {
            *(side.blob for side in sides if side),
            *(each.version.blob for each in self.kept()),
            *picture.blobs_in(self.picture),
        }

    def _entries(self, condition: str, *values: object) -> list[Entry]:
        rows = self._ledger.execute(f"SELECT body FROM entries WHERE {condition} ORDER BY rowid", values)
        return [self._decoded(json.loads(body)) for (body,) in rows]

    def _name(self, path: Path) -> str:
        return path.relative_to(self._root).as_posix() if path.is_relative_to(self._root) else str(path)

    def _encoded(self, entry: Entry) -> str:
        changes = [
            [self._name(each.path), *each.sides, each.source and self._name(each.source), *each[4:]]
            for each in entry.changes
        ]
        by_path = {
            name: {self._name(path): value for path, value in getattr(entry, name).items()}
            for name in ("heads", "outcomes")
        }
        return json.dumps(entry._asdict() | by_path | {"changes": changes}, separators=(",", ":"))

    def _decoded(self, fields: dict[str, Any]) -> Entry:
        root = self._root
        return Entry(**fields)._replace(
            author=Author(fields["author"]),
            changes=[
                Change(root / name, version_in(before), version_in(after), source and root / source, *more)
                for name, before, after, source, *more in fields["changes"]
            ],
            heads={Path(os.path.normpath(root / name)): (old, new) for name, (old, new) in fields["heads"].items()},
            outcomes={root / name: Outcome(value) for name, value in fields["outcomes"].items()},
            on_disk=fields["on_disk"] and (version_in(fields["on_disk"][0]),),
            operation=fields["operation"] and Operation(*fields["operation"]),
        )


def version_in(fields: Sequence[Any] | None) -> Version | None:
    return Version(int(fields[0]), str(fields[1])) if fields else None


def _connect(path: Path, schema: str, from_version_2: Sequence[str] = ()) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=10, isolation_level=None, check_same_thread=False)
    try:
        version = database.execute("PRAGMA user_version").fetchone()[0]
        if version > VERSION:
            raise Off(f"{path.parent} is from a newer dsh-acp-commands. Upgrade, or delete that folder")
        database.executescript(
            "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 1000000"
        )
        if not version:
            database.executescript(f"PRAGMA journal_mode = WAL; {schema} PRAGMA user_version = {VERSION}")
        elif version < VERSION:
            _upgrade(database, from_version_2)
        database.execute("PRAGMA busy_timeout = 200")
    except BaseException as error:
        database.close()
        if type(error) is sqlite3.DatabaseError:
            raise Off(f"{path} is damaged. Delete its folder") from None
        raise
    return database


def _upgrade(database: sqlite3.Connection, from_version_2: Sequence[str]) -> None:
    """Version 4 only adds kinds of value to version 3."""
    with _transaction(database, lambda: None):
        # Another window may have come first.
        if database.execute("PRAGMA user_version").fetchone()[0] == 2:
            for statement in from_version_2:
                database.execute(statement)
        database.execute(f"PRAGMA user_version = {VERSION}")


@contextlib.contextmanager
def _transaction(database: sqlite3.Connection, check_wanted: Callable[[], None]) -> Iterator[None]:
    while not database.in_transaction:
        check_wanted()
        try:
            database.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise
    try:
        yield
        database.execute("COMMIT")
    finally:
        if database.in_transaction:
            database.execute("ROLLBACK")
