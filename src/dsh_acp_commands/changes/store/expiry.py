"""Keeps the snapshots within their age and size. What /recover offers goes by its age alone."""

import contextlib
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from dsh_acp_commands.changes.record import Off
from dsh_acp_commands.changes.store import migration
from dsh_acp_commands.changes.store.database import Store, all_stores, stores_of
from dsh_acp_commands.changes.store.git import Git
from dsh_acp_commands.disk.folders import file_name_for
from dsh_acp_commands.disk.trees import remove, size_of

MAX_AGE_DAYS = 30
MAX_PROJECT_BYTES = 2 * 1024**3
MAX_TOTAL_BYTES = 5 * 1024**3


def oldest_wanted_ns() -> int:
    return time.time_ns() - MAX_AGE_DAYS * 86400 * 10**9


def delete_thread(thread_id: str, untrusted: Sequence[Path]) -> None:
    thread = file_name_for(thread_id)
    remove(migration.folder_of(thread))
    for folder in stores_of(thread):
        _tidy(folder, untrusted, lambda: None, lambda marker: marker.name == thread)


def make_room(own: Path, untrusted: Sequence[Path], check_wanted: Callable[[], None]) -> None:
    """Drops the threads that have expired, and then the least recently used projects until the rest fit."""
    used = {ledger.parent: _time_ns(ledger) for ledger in migration.ledgers()}
    used |= {folder: max(map(_time_ns, folder.glob("threads/*")), default=0) for folder in all_stores()}
    total, oldest_ns = 0, oldest_wanted_ns()
    for folder in sorted(used, key=lambda folder: (folder == own, used[folder]), reverse=True):
        total += size_of(folder)
        goes = folder != own and (used[folder] < oldest_ns or total > MAX_TOTAL_BYTES)
        if not folder.name.startswith("project-"):
            if goes:
                remove(folder)
        # Another project's store is opened only when there is something to drop, because it may be in use.
        elif folder == own or goes or any(_time_ns(marker) < oldest_ns for marker in folder.glob("threads/*")):
            with contextlib.suppress(Off):  # A newer release looks after its own.
                _tidy(folder, untrusted, check_wanted, lambda marker, goes=goes: goes or _time_ns(marker) < oldest_ns)  # type: ignore[misc]


def is_full(folder: Path) -> bool:
    return size_of(folder) > MAX_PROJECT_BYTES


def _tidy(
    folder: Path, untrusted: Sequence[Path], check_wanted: Callable[[], None], goes: Callable[[Path], bool]
) -> None:
    with contextlib.closing(Store(folder, folder)) as store:
        going = [marker.name for marker in folder.glob("threads/*") if goes(marker)]
        has_expired = any(each.time_ns < oldest_wanted_ns() for each in store.kept()[:1])
        is_unused = len(going) == len(list(folder.glob("threads/*")))
        if going or has_expired or is_full(folder):
            # The rows go first, in a transaction of their own: no row may be left that names a blob which has gone.
            with store.picture_locked(check_wanted), store.ledger_locked(check_wanted):
                for thread in going:
                    store.drop_thread(thread)
                if is_full(folder):
                    store.drop_older_half()
                store.drop_kept_before(oldest_wanted_ns())
                if is_unused:
                    store.picture.execute("DELETE FROM folders")
                    store.picture.execute("DELETE FROM roots")
            if not is_unused or store.kept():
                with store.picture_locked(check_wanted), store.ledger_locked(check_wanted):
                    Git(folder / "git", untrusted).keep_only(store.blobs_needed())
        is_empty = not any(folder.glob("threads/*")) and not store.kept()
    if is_empty:
        remove(folder)


def _time_ns(path: Path) -> int:
    with contextlib.suppress(OSError):
        return path.stat().st_mtime_ns
    return 0
