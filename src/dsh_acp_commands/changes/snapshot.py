"""Every file of one folder at one moment, and how two such moments differ."""

import os
import threading
import time
from collections.abc import Callable, Container, Iterator
from pathlib import Path
from typing import NamedTuple

from dsh_acp_commands.changes.git import Git, Off, blob_id
from dsh_acp_commands.changes.versions import MAX_FILE_BYTES, Change, Version, is_real_folder, unstored, version_of

MAX_FILES = 250_000
MAX_FOLDER_BYTES = 1024**3

# A file system's clock can be this coarse, so a file this fresh can change again under the same time.
_FRESH_NS = 2 * 10**9


class Seen(NamedTuple):
    version: Version
    stamp: int
    """While it stays the same, so does the file. 0 promises nothing."""
    written_ns: int
    touched_ns: int


class Snapshot(NamedTuple):
    files: dict[str, Seen]
    ignored: set[str]
    taken_ns: int


EMPTY = Snapshot({}, set(), 0)


class Scanner:
    def __init__(self, git: Git, left_out: Container[str], abandoned: threading.Event) -> None:
        self._git, self._left_out, self._abandoned = git, left_out, abandoned

    def take(self, root: Path, last: Snapshot, *, comparable: bool) -> Snapshot:
        """A comparable snapshot covers what the last did, even if the ignore rules have changed in between."""
        taken = Snapshot({}, set(), time.time_ns())

        def is_skipped(name: str) -> bool:
            if comparable:
                return name in last.ignored or (name in taken.ignored and name not in last.files)
            return name in taken.ignored

        unread, size = [], 0
        for count, (name, facts) in enumerate(self._walk(root, taken.ignored, is_skipped)):
            size += facts.st_size if facts.st_size <= MAX_FILE_BYTES else 0
            if count >= MAX_FILES or size > MAX_FOLDER_BYTES:
                raise Off(f"{root} holds over {MAX_FILES:,} files or 1 GiB that no .gitignore names")
            stamp = hash((facts.st_mode, facts.st_size, facts.st_ino, facts.st_mtime_ns, facts.st_ctime_ns))
            if (known := last.files.get(name)) and known.stamp == stamp:
                taken.files[name] = known
            else:
                unread.append((name, facts, stamp, known))
        with self._git.storing() as store:
            for name, facts, stamp, known in unread:
                self._check_wanted()
                version = version_of(f"{root}/{name}", facts, _unless_known(known, store))
                touched = max(facts.st_mtime_ns, facts.st_ctime_ns)
                stamp = stamp if touched < taken.taken_ns - _FRESH_NS else 0
                taken.files[name] = Seen(version, stamp, facts.st_mtime_ns, touched)
        if comparable:
            taken.ignored.update(name for name in last.ignored if os.path.lexists(root / name))
            taken.ignored.difference_update(taken.files)
        return taken

    def _walk(
        self, root: Path, ignored: set[str], is_skipped: Callable[[str], bool]
    ) -> Iterator[tuple[str, os.stat_result]]:
        waiting = [""]
        while waiting:
            self._check_wanted()
            prefix = waiting.pop()
            try:
                with os.scandir(root / prefix) as listing:
                    entries = list(listing)
            except OSError:
                continue
            if not prefix or any(entry.name == ".git" for entry in entries):
                ignored.update(prefix + name for name in self._git.ignored(str(root / prefix)))
            for entry in entries:
                name = prefix + entry.name
                if entry.name.lower() == ".git" or is_skipped(name) or entry.path in self._left_out:
                    continue
                try:
                    facts = entry.stat(follow_symlinks=False)
                except OSError:
                    continue
                yield name, facts
                if is_real_folder(facts):
                    waiting.append(f"{name}/")

    def _check_wanted(self) -> None:
        if self._abandoned.is_set():
            raise Off("the thread was closed")


def _unless_known(known: Seen | None, store: Callable[[bytes], str]) -> Callable[[bytes], str]:
    return lambda data: known.version.blob if known and known.version.blob == blob_id(data) else store(data)


def changes_between(before: Snapshot, after: Snapshot, until_ns: int | None) -> dict[str, Change]:
    """Without the files that were touched after `until_ns`."""
    changes = {name: Change(seen.version, None) for name, seen in before.files.items() if name not in after.files}
    vanished = before.ignored - after.ignored
    changes |= {name: Change(unstored(), None) for name in vanished}
    for name, seen in after.files.items():
        earlier = before.files.get(name)
        if (
            earlier is seen
            or (earlier and earlier.version == seen.version)
            or seen.touched_ns > (until_ns or seen.touched_ns)
        ):
            continue
        # An old file under a new name may be the only copy of an ignored one that was moved.
        moved_in = vanished and seen.written_ns < before.taken_ns and not seen.version.is_folder
        changes[name] = Change(unstored() if moved_in else earlier.version if earlier else None, seen.version)
    return changes
