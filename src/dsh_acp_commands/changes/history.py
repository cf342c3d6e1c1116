"""The changes of one path in order, and what the path would be without them. No I/O."""

import collections
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Protocol

from dsh_acp_commands.changes.record import EMPTY_BLOB, Change, Version


class Merger(Protocol):
    def merge(self, path: Path, now: Version, base: Version, other: Version) -> tuple[str, bool]:
        """Returns the blob of `now` with what differs from `base` in `other`, and whether it had a conflict."""


def by_path(changes: Iterable[Change]) -> dict[Path, list[Change]]:
    histories = collections.defaultdict(list)
    for change in changes:
        if change.before != change.after:
            histories[change.path].append(change)
    return dict(histories)


def runs_in(history: Sequence[Change]) -> list[list[Change]]:
    """Splits the history wherever somebody else changed the path between two of its changes."""
    runs: list[list[Change]] = []
    for change in history:
        if runs and runs[-1][-1].after == change.before:
            runs[-1].append(change)
        else:
            runs.append([change])
    return runs


def without(history: Sequence[Change], now: Version | None, tree: Merger) -> tuple[Version | None, bool]:
    """Returns the path as it would be without these changes, and whether any of them conflicts with a later one."""
    has_conflict = False
    for run in reversed(runs_in(history)):
        now, conflict = _without(Change(run[0].path, run[0].before, run[-1].after), now, tree, run)
        has_conflict |= conflict
    return now, has_conflict


def _without(
    change: Change, now: Version | None, tree: Merger, run: Sequence[Change] = ()
) -> tuple[Version | None, bool]:
    path, (before, after) = change.path, change.sides
    if before == after:
        return now, False
    if now in (before, after) or any(now == each.after for each in run):
        return before, False
    if before is None and now and now.blob in ("", EMPTY_BLOB) and after and now.is_folder == after.is_folder:
        return None, False  # Zed's Reject leaves a new file empty.
    if now and before and now.is_folder and before.is_folder:
        return now, False
    if not (now and before and after and now.is_stored_file and before.is_stored_file and after.is_stored_file):
        return now, True
    blob, has_conflict = (before.blob, False) if now.blob == after.blob else tree.merge(path, now, after, before)
    if has_conflict and len(run) > 1:
        # The user may have rejected one of two edits that touch.
        stepwise: Version | None = now
        for each in reversed(run):
            stepwise, conflict = _without(each, stepwise, tree)
            if conflict:
                break
        else:
            return stepwise, False
    return Version(before.mode if now.mode == after.mode else now.mode, blob), has_conflict
