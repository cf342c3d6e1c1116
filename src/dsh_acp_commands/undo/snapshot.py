"""Every file of one folder at one moment, and how two such moments differ."""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from dsh_acp_commands.undo.git import Git, Off, blob_id
from dsh_acp_commands.undo.versions import MAX_FILE_BYTES, Change, Version, is_real_folder, unstored, version_of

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
    def __init__(self, git: Git, left_out: list[Path], abandoned: threading.Event) -> None:
        self._git, self._left_out, self._abandoned = git, left_out, abandoned

    def take(self, root: Path, last: Snapshot, *, comparable: bool) -> Snapshot:
        """A comparable snapshot covers what the last did, even if the ignore rules have changed in between."""
        taken = Snapshot({}, set(), time.time_ns())
        unread, size, known_of = [], 0, last.files.get
        for listing in self._walk(root, taken.ignored, last if comparable else EMPTY):
            for name, facts in listing:
                size += facts.st_size if facts.st_size <= MAX_FILE_BYTES else 0
                stamp = hash((facts.st_mode, facts.st_size, facts.st_ino, facts.st_mtime_ns, facts.st_ctime_ns))
                if (known := known_of(name)) and known.stamp == stamp:
                    taken.files[name] = known
                else:
                    unread.append((name, facts, stamp, known))
            if len(taken.files) + len(unread) > MAX_FILES or size > MAX_FOLDER_BYTES:
                raise Off(f"{root} holds over {MAX_FILES:,} files or 1 GiB that no .gitignore names")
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

    def _walk(self, root: Path, ignored: set[str], model: Snapshot) -> Iterator[list[tuple[str, os.stat_result]]]:
        """Folder by folder. Whatever `model` covers or ignores, this does too."""
        skipped = model.ignored | {path.relative_to(root).as_posix() for path in self._left_out if root in path.parents}
        waiting = [""]
        while waiting:
            self._check_wanted()
            prefix = waiting.pop()
            listing = []
            with contextlib.ExitStack() as stack:
                try:
                    entries = stack.enter_context(_entries_of(root / prefix))
                except OSError:
                    ignored.add(prefix.rstrip("/"))  # Or what it holds would look new once it can be read.
                    continue
                repository = [entry for entry in entries if entry.name in (".git", ".GIT", ".Git")]
                skipped.update(prefix + entry.name for entry in repository)
                if repository or not prefix:
                    found = {prefix + name for name in self._git.ignored(str(root / prefix))}
                    ignored |= found
                    skipped.update(name for name in found if name not in model.files)
                for entry in entries:
                    if (name := prefix + entry.name) not in skipped:
                        try:
                            listing.append((name, entry.stat(follow_symlinks=False)))
                        except OSError:
                            continue
                        if entry.is_dir(follow_symlinks=False) and is_real_folder(listing[-1][1]):
                            waiting.append(f"{name}/")
            yield listing

    def _check_wanted(self) -> None:
        if self._abandoned.is_set():
            raise Off("the thread was closed")


@contextlib.contextmanager
def _entries_of(folder: Path) -> Iterator[list[os.DirEntry[str]]]:
    if sys.platform == "win32":
        yield list(os.scandir(folder))
    else:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)  # The system then resolves no path for each file.
        try:
            yield list(os.scandir(descriptor))
        finally:
            os.close(descriptor)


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
