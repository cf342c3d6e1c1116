"""The project as it was last scanned: a row for each folder, with a digest of its listing and an item for each name."""

import json
import os
import sqlite3
import stat
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from dsh_acp_commands.changes.record import Version
from dsh_acp_commands.changes.store.versions import MAX_FILE_BYTES

SCHEMA = """
CREATE TABLE IF NOT EXISTS roots (root PRIMARY KEY, scanned_ns, heads);
CREATE TABLE IF NOT EXISTS folders (
    root, name, digest, rules, subfolders, files, bytes, touched_ns, items, ignored_files, ignored_bytes, unwatched,
    PRIMARY KEY (root, name)
);
"""
# With other rules, the next scan judges every name again.
FROM_VERSION_2 = (
    "ALTER TABLE folders ADD COLUMN ignored_files DEFAULT 0",
    "ALTER TABLE folders ADD COLUMN ignored_bytes DEFAULT 0",
    "ALTER TABLE folders ADD COLUMN unwatched DEFAULT x''",
    "UPDATE folders SET rules = 0",
)


class Item(NamedTuple):
    mode: int
    blob: str
    stamp: Sequence[int]
    is_settled: bool
    """If not, it was so fresh that it can have changed again under the same stamp."""
    ignored_since_ns: int = 0

    @property
    def version(self) -> Version:
        return Version(self.mode, self.blob)

    @property
    def is_ignored(self) -> bool:
        return bool(self.ignored_since_ns) or self.version.is_unwatched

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


class Row(NamedTuple):
    digest: int | None
    rules: int
    subfolders: bytes
    files: int
    size: int

    @property
    def subfolder_names(self) -> list[str]:
        return os.fsdecode(self.subfolders).split("/") if self.subfolders else []


class Picture:
    """Of one root. A folder's name is its path from there, with a slash at its end unless it is the root."""

    def __init__(self, database: sqlite3.Connection, key: str) -> None:
        self._database, self._key = database, key

    def last_scan(self) -> tuple[int, dict[str, str]] | None:
        """Returns its time, and each repository's HEAD then."""
        row = self._database.execute("SELECT scanned_ns, heads FROM roots WHERE root = ?", [self._key]).fetchone()
        return (row[0], json.loads(row[1])) if row else None

    def note_scan(self, time_ns: int, heads: Mapping[str, str]) -> None:
        self._database.execute("REPLACE INTO roots VALUES (?, ?, ?)", [self._key, time_ns, json.dumps(heads)])

    def rows(self) -> dict[str, Row]:
        query = "SELECT name, digest, rules, subfolders, files, bytes FROM folders WHERE root = ?"
        return {os.fsdecode(name): Row(*row) for name, *row in self._database.execute(query, [self._key])}

    def items(self, folder: str) -> dict[str, Item]:
        query = "SELECT items FROM folders WHERE root = ? AND name = ?"
        row = self._database.execute(query, [self._key, os.fsencode(folder)]).fetchone()
        return _items(row[0]) if row else {}

    def all_items(self, touched_since_ns: int = -1) -> Iterator[tuple[str, Item]]:
        """Yields, by their paths, the items of each folder in which something was touched since."""
        query = "SELECT name, items FROM folders WHERE root = ? AND touched_ns > ?"
        for folder, items in self._database.execute(query, [self._key, touched_since_ns]).fetchall():
            yield from ((os.fsdecode(folder) + name, item) for name, item in _items(items).items())

    def ignored_held(self) -> tuple[int, int]:
        query = "SELECT total(ignored_files), total(ignored_bytes) FROM folders WHERE root = ?"
        files, size = self._database.execute(query, [self._key]).fetchone()
        return int(files), int(size)

    def unwatched_folders(self) -> list[str]:
        query = "SELECT name, unwatched FROM folders WHERE root = ? AND length(unwatched)"
        rows = self._database.execute(query, [self._key])
        return [os.fsdecode(folder + name) for folder, names in rows for name in names.split(b"/")]

    def save(self, folder: str, digest: int, rules: int, items: Mapping[str, Item]) -> None:
        own = [item for item in items.values() if not item.is_ignored]
        ignored = [item for item in items.values() if item.is_ignored and not item.version.is_unwatched]
        unwatched = (name for name, item in items.items() if item.version.is_unwatched and stat.S_ISDIR(item.mode))
        row = [
            digest if all(item.is_settled for item in items.values()) else None,
            rules,
            os.fsencode("/".join(name for name, item in items.items() if item.version.is_folder)),
            len(own),
            stored_bytes(item.stamp[1] for item in own),
            max((item.touched_ns for item in own), default=0),
            json.dumps(items, separators=(",", ":")),
            len(ignored),
            stored_bytes(item.stamp[1] for item in ignored),
            os.fsencode("/".join(unwatched)),
        ]
        query = "REPLACE INTO folders VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        self._database.execute(query, [self._key, os.fsencode(folder), *row])

    def forget(self, folder: str) -> Iterator[tuple[str, Item]]:
        """Drops it with all below it, and yields what they held."""
        for name, item in self.items(folder).items():
            yield folder + name, item
            if item.version.is_folder:
                yield from self.forget(f"{folder}{name}/")
        self._database.execute("DELETE FROM folders WHERE root = ? AND name = ?", [self._key, os.fsencode(folder)])


def stored_bytes(sizes: Iterable[int]) -> int:
    return sum(size for size in sizes if size <= MAX_FILE_BYTES)


def blobs_in(database: sqlite3.Connection) -> Iterator[str]:
    for (items,) in database.execute("SELECT items FROM folders"):
        yield from (item.blob for item in _items(items).values())


def _items(text: str) -> dict[str, Item]:
    return {name: Item(*fields) for name, fields in json.loads(text).items()}
