"""Finds where each file that is older than its name has come from, in any folder of the project."""

import contextlib
import functools
import os
import stat
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from dsh_acp_commands.changes.authorship import Sighting
from dsh_acp_commands.changes.record import EMPTY_BLOB, Change
from dsh_acp_commands.changes.scanning.picture import Item
from dsh_acp_commands.disk.facts import born_ns
from dsh_acp_commands.disk.paths import reachable

_ROUNDING_NS = 1000


class Difference(NamedTuple):
    path: Path
    old: Item | None
    new: Item | None
    touched_ns: int


def with_sources(differences: Sequence[Difference], since_ns: int) -> Iterator[Sighting]:
    vacated = _Vacated(differences)
    for difference in differences:
        yield _sighting_of(difference, vacated, since_ns)


class _Vacated:
    """The places that files have left, by each thing that a move keeps."""

    def __init__(self, differences: Sequence[Difference]) -> None:
        left = [(path, old, new) for path, old, new, _ in differences if old and not old.version.is_folder]
        self._by_identity = {old.identity: path for path, old, _ in left}
        self._by_inode = {old.inode: path for path, old, new in left if old.inode and not _is_same_file(old, new)}
        self._by_content = {old.blob: path for path, old, new in left if not new and old.blob != EMPTY_BLOB}

    def source_of(self, item: Item, *, is_older: bool) -> Path | None:
        # A new file often gets the inode of one that was just removed.
        by_inode = self._by_inode.get(item.inode) if is_older else None
        return self._by_identity.get(item.identity) or by_inode or self._by_content.get(item.blob)


def _is_same_file(old: Item | None, new: Item | None) -> bool:
    return bool(old and new and old.inode and old.inode == new.inode)


def _sighting_of(difference: Difference, vacated: _Vacated, since_ns: int) -> Sighting:
    path, old, new, touched_ns = difference
    first = old or new
    assert first
    change = Change(path, old and old.version, new and new.version, ignored_since_ns=first.ignored_since_ns)
    if not new or new.version.is_folder or _is_same_file(old, new):
        return Sighting(change, touched_ns)
    looks_old = new.stamp[3] < since_ns
    is_older = (looks_old or not old) and _was_born_before(path, since_ns, looks_old)
    source = vacated.source_of(new, is_older=is_older)
    if source and str(source) != str(path):
        return Sighting(change._replace(source=source), touched_ns)
    return Sighting(change._replace(arrived=is_older), touched_ns, looks_old)


def _was_born_before(path: Path, time_ns: int, looks_old: bool) -> bool:
    """Returns whether the file is older than this, and has no other name, which would be another copy."""
    with contextlib.suppress(OSError):
        born = born_ns(path, facts := reachable(path).lstat())
        # tar, unzip and `cp -p` then leave a new file with an old birth. Only the command's words can tell.
        if born is not None and abs(born - facts.st_mtime_ns) < _ROUNDING_NS and _does_an_old_time_lower_the_birth():
            return False
        return (looks_old if born is None else born < time_ns) and (facts.st_nlink <= 1 or stat.S_ISDIR(facts.st_mode))
    return looks_old


@functools.cache
def _does_an_old_time_lower_the_birth() -> bool:
    """Tries whether an old time of last write lowers a file's time of birth too, as it does on macOS."""
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "file")).touch()
        os.utime(file, (10**9, 10**9))
        return born_ns(file, file.lstat()) == 10**18
