"""Takes recorded changes back. A file that is not as the record left it is not touched."""

import collections
import contextlib
import functools
import os
import stat
import time
from collections.abc import Callable, Container, Iterable
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from dsh_acp_commands.disk.atomic import write_atomically
from dsh_acp_commands.undo.git import blob_id
from dsh_acp_commands.undo.journal import Journal
from dsh_acp_commands.undo.store import Entry
from dsh_acp_commands.undo.versions import Change, Version, is_reachable, version_at


class Outcome(Enum):
    RESTORED = auto()
    REMOVED = auto()
    PARTLY = auto()
    """Only as far as a change of the user's."""
    CHANGED_SINCE = auto()
    UNSAVED = auto()
    NOT_STORED = auto()
    OUTSIDE = auto()
    """Its folder has left the project, or lies behind a link."""
    FAILED = auto()


class Step(NamedTuple):
    root: Path
    name: str
    now: Version | None
    wanted: Version | None
    outcome: Outcome

    @property
    def path(self) -> Path:
        return self.root / self.name


class Difference(NamedTuple):
    path: Path
    change: Change
    old: bytes | None
    new: bytes | None
    """Either is None where there was nothing, or no copy."""


def plan(journal: Journal, entries: list[Entry]) -> list[Step]:
    steps = []
    for (root_name, name), changes in _by_file(entries).items():
        changes = [Change(after, before) for before, after in reversed(changes)]
        if (root := journal.roots.get(root_name)) is None:
            steps.append(Step(Path(root_name), name, None, None, Outcome.OUTSIDE))
            continue
        now = reached = version_at(root, name, blob_id)
        for before, after in changes:
            reached = after if reached == before else reached
        goal = changes[-1].after
        if now == goal:
            continue
        if not all(side is None or side.is_stored for side in (reached, goal, changes[0].before)):
            steps.append(Step(root, name, now, now, Outcome.NOT_STORED))
        elif reached != goal:
            steps.append(Step(root, name, now, reached, Outcome.CHANGED_SINCE if reached == now else Outcome.PARTLY))
        else:
            steps.append(Step(root, name, now, goal, Outcome.RESTORED if goal else Outcome.REMOVED))
    return steps


def carry_out(journal: Journal, steps: list[Step], unsaved: Container[Path]) -> dict[Path, Outcome]:
    """Returns what became of each file. A folder is named only where nothing in it tells the story."""
    outcomes = {step.path: Outcome.UNSAVED if step.path in unsaved else step.outcome for step in steps}
    due = sorted((s for s in steps if s.now != s.wanted and s.path not in unsaved), key=lambda step: step.path.parts)

    def attempt(step: Step, action: Callable[[], object]) -> None:
        try:
            if is_reachable(step.root, step.name):
                action()
            else:
                outcomes[step.path] = Outcome.OUTSIDE
        except OSError:
            outcomes[step.path] = Outcome.FAILED

    for step in reversed(due):
        if step.now and (step.wanted is None or stat.S_IFMT(step.now.mode) != stat.S_IFMT(step.wanted.mode)):
            attempt(step, step.path.rmdir if step.now.is_folder else step.path.unlink)
    with journal.git.reading() as read:
        for step in due:
            if step.wanted and outcomes[step.path] not in (Outcome.FAILED, Outcome.OUTSIDE):
                attempt(step, functools.partial(_put, step.path, step.wanted, read))
    parents = {parent for path in outcomes for parent in path.parents}
    plain_folders = {
        step.path for step in steps if all(side is None or side.is_folder for side in (step.now, step.wanted))
    }
    return {
        path: outcome for path, outcome in sorted(outcomes.items()) if not (path in parents and path in plain_folders)
    }


def record(journal: Journal, steps: list[Step], name: str) -> None:
    """Taking these entries back in turn reverses the steps. They belong to no prompt."""
    for root, folder in journal.roots.items():
        changes = {step.name: Change(step.now, step.wanted) for step in steps if step.root == folder}
        journal.store.append(Entry(f"{name} {root}", -1, root, time.time_ns(), changes))


def recorded(journal: Journal, name: str) -> list[Entry]:
    return [entry for entry in journal.entries() if entry.id == f"{name} {entry.root}"]


def changed_by_others(journal: Journal, since_ns: int) -> list[Path]:
    ours = _by_file(journal.entries())
    return sorted(
        journal.roots[root] / name
        for root, snapshot in journal.look().items()
        for name, seen in snapshot.files.items()
        if seen.touched_ns > since_ns and not seen.version.is_folder and (root, name) not in ours
    )


def differences(journal: Journal, entries: list[Entry], most: int) -> tuple[list[Difference], int]:
    """The first of them, and their number. A change of the user's between two of ours splits a file's story in two."""
    found: list[tuple[Path, Change]] = []
    for (root_name, name), changes in sorted(_by_file(entries).items()):
        root = journal.roots.get(root_name, Path(root_name))
        runs: list[Change] = []
        for change in _unrejected(changes, version_at(root, name, blob_id)):
            runs.append(Change(runs.pop().before, change.after) if runs and runs[-1].after == change.before else change)
        found += [
            (root / name, run) for run in runs if run.before != run.after and any(s and not s.is_folder for s in run)
        ]
    with journal.git.reading() as read:

        def content(side: Version | None) -> bytes | None:
            with contextlib.suppress(OSError):
                return read(side.blob) if side and side.is_stored and not side.is_folder else None
            return None

        return [Difference(path, change, *map(content, change)) for path, change in found[:most]], len(found)


def _unrejected(changes: list[Change], now: Version | None) -> list[Change]:
    """A file that is found as it was before a change has had that change, and all after it, rejected."""
    kept: list[Change] = []
    for change in [*changes, Change(now, now)]:
        if kept and kept[-1].after != change.before:
            rejected = [index for index, earlier in enumerate(kept) if earlier.before == change.before]
            del kept[rejected[-1] if rejected else len(kept) :]
        kept.append(change)
    return kept[:-1]


def _by_file(entries: Iterable[Entry]) -> dict[tuple[str, str], list[Change]]:
    by_file = collections.defaultdict(list)
    for entry in entries:
        for name, change in entry.changes.items():
            if change.before != change.after:
                by_file[entry.root, name].append(change)
    return dict(by_file)


def _put(path: Path, version: Version, read: Callable[[str], bytes]) -> None:
    if version.is_folder:
        path.mkdir(parents=True, exist_ok=True)
        path.chmod(stat.S_IMODE(version.mode))
    elif stat.S_ISLNK(version.mode):
        target = os.fsdecode(read(version.blob))
        path.unlink(missing_ok=True)
        path.symlink_to(target)
    else:
        # A new file takes the name, so neither a link nor a second name of the old one is written through.
        write_atomically(path, read(version.blob), mode=stat.S_IMODE(version.mode))
