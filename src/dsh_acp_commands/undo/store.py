"""One thread's folder of snapshots: a stored format, which docs/undo.md describes."""

import contextlib
import hashlib
import json
import os
import shutil
import stat
import time
from pathlib import Path
from typing import NamedTuple

from dsh_acp_commands.disk import folders
from dsh_acp_commands.disk.atomic import write_atomically
from dsh_acp_commands.undo.git import Off
from dsh_acp_commands.undo.snapshot import EMPTY, Seen, Snapshot
from dsh_acp_commands.undo.versions import Change, Version

VERSION = 1
MAX_AGE_DAYS = 30
MAX_THREAD_BYTES = 2 * 1024**3
MAX_TOTAL_BYTES = 5 * 1024**3


class Entry(NamedTuple):
    """What one tool call changed in one folder. A later entry with the same id replaces it."""

    id: str
    place: int
    """How far the thread had got."""
    root: str
    time_ns: int
    changes: dict[str, Change]
    unless_still: list[Version | None] | None = None
    """For a write that nobody has confirmed: what its file was on disk, and still is if the write never came."""
    missed: bool = False
    """The call ran with no snapshot before it."""


class Store:
    def __init__(self, thread_id: str) -> None:
        self.folder = folders.snapshots() / _digest(thread_id)
        self._ledger, self._window = self.folder / "ledger.jsonl", self.folder / "window"

    def exists(self) -> bool:
        return self._ledger.exists()

    def prepare(self) -> None:
        if self.exists():
            self.entries()  # Refuses a newer format before anything is added to it.
        _make_room(self.folder)
        self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.mkdir(mode=0o700, exist_ok=True)
        if not self.exists():
            write_atomically(self._ledger, json.dumps({"version": VERSION}).encode())
        self._ledger.touch()

    def is_full(self) -> bool:
        return _size(self.folder) > MAX_THREAD_BYTES

    def delete(self) -> None:
        _remove(self.folder)

    def append(self, entry: Entry) -> None:
        # The line break comes first, so that a line which a crash cut short spoils no other.
        with self._ledger.open("ab") as ledger:
            ledger.write(b"\n" + json.dumps(entry._asdict()).encode())

    def entries(self) -> list[Entry]:
        header, *lines = self._ledger.read_bytes().split(b"\n")
        if header.strip() != json.dumps({"version": VERSION}).encode():
            raise Off(f"{self.folder} is damaged, or from a newer dsh-acp-commands. Upgrade, or delete that folder")
        by_id = {}
        for line in lines:
            with contextlib.suppress(ValueError, TypeError, KeyError):
                fields = json.loads(line)
                changes = {name: Change(*map(_version, sides)) for name, sides in fields.pop("changes").items()}
                still = [_version(side) for side in fields.pop("unless_still") or []]
                by_id[fields["id"]] = Entry(**fields, changes=changes, unless_still=still or None)
        return list(by_id.values())

    def save_snapshot(self, root: str, snapshot: Snapshot) -> None:
        document = [snapshot.files, sorted(snapshot.ignored), snapshot.taken_ns]
        write_atomically(self.folder / f"{_digest(root)}.json", json.dumps(document, check_circular=False).encode())

    def saved_at(self, root: str) -> int:
        """Another window may have saved one since."""
        path = self.folder / f"{_digest(root)}.json"
        return path.stat().st_mtime_ns if path.exists() else 0

    def saved_snapshot(self, root: str) -> Snapshot:
        try:
            files, ignored, taken_ns = json.loads((self.folder / f"{_digest(root)}.json").read_bytes())
            seen = {name: Seen(Version(*version), *rest) for name, (version, *rest) in files.items()}
        except (OSError, ValueError, TypeError):
            return EMPTY
        return Snapshot(seen, set(ignored), taken_ns)

    def open_window(self, place: int) -> None:
        self._window.write_text(str(place), encoding="ascii")

    def keep_window_alive(self) -> None:
        with contextlib.suppress(OSError):
            os.utime(self._window)

    def close_window(self) -> None:
        self._window.unlink(missing_ok=True)

    def window_left_open(self) -> tuple[int, int] | None:
        """Its place, and when its process was last alive."""
        with contextlib.suppress(OSError, ValueError):
            return int(self._window.read_bytes()), self._window.stat().st_mtime_ns
        return None


def _version(fields: list[int | str] | None) -> Version | None:
    return Version(int(fields[0]), str(fields[1])) if fields else None


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]


def _make_room(own: Path) -> None:
    """Removes the snapshots that have expired, and then the least recently used until the rest fit."""
    used = {}
    for ledger in own.parent.glob("*/ledger.jsonl"):
        with contextlib.suppress(OSError):
            used[ledger.parent] = ledger.stat().st_mtime
    total = 0
    for folder in sorted(used, key=lambda folder: (folder == own, used[folder]), reverse=True):
        total += _size(folder)
        if used[folder] < time.time() - MAX_AGE_DAYS * 86400 or total > MAX_TOTAL_BYTES:
            _remove(folder)


def _size(folder: Path) -> int:
    total = 0
    for path in folder.rglob("*"):
        with contextlib.suppress(OSError):
            total += path.lstat().st_size
    return total


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():  # git makes its objects read-only, which on Windows also keeps them from being removed.
        for path in folder.rglob("*"):
            path.chmod(stat.S_IRWXU)
        shutil.rmtree(folder)
