"""Which recorded changes an /undo or /redo takes back. No I/O."""

import stat
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from dsh_acp_commands.changes.record import Author, Change, Entry, Outcome

Batches = Sequence[Sequence[Change]]


class Selection(NamedTuple):
    batches: Batches
    """The changes to take back: for each call, what it changed."""
    left: Mapping[Path, Outcome] = {}
    """What the reply says of paths that the plan will not touch."""
    staying: Sequence[Change] = ()
    """The changes that are not taken back. A backup of what they destroyed stays too."""


def attempts_at(entries: Iterable[Entry], key: str) -> list[Entry]:
    return [entry for entry in entries if entry.operation and entry.operation.key == key]


def doubtful(entries: Sequence[Entry]) -> list[tuple[Entry, Change]]:
    """The changes that may be the user's. Their server may have written an ignored file, such as a database."""
    is_ignored, new = _ignored_before(entries), _new_and_ignored(entries)
    first = {change.path: change for entry in reversed(entries) for change in entry.changes}

    def overwrites_ignored(change: Change) -> bool:
        is_file = all(side and side.is_stored_file for side in (*change.sides, first[change.path].before))
        return is_file and is_ignored(change) and not change.source

    return [
        (entry, change)
        for entry in entries
        for change in entry.changes
        if change.path not in new
        and (entry.author is Author.UNSURE or (entry.author is Author.THREAD and overwrites_ignored(change)))
    ]


def select(
    entries: Sequence[Entry], declined: Container[str] = (), is_wanted: Callable[[Path], bool] = lambda _: True
) -> Selection:
    """`declined` are the paths whose doubtful changes are to stay."""
    refused = {(entry.id, change.path) for entry, change in doubtful(entries) if str(change.path) in declined}
    new = _new_and_ignored(entries)
    batches, left, staying = list[list[Change]](), dict[Path, Outcome](), []
    for entry in entries:
        batches.append([])
        left |= entry.outcomes
        for change in entry.changes:
            if change.path in new:
                continue
            is_unknown = entry.author is Author.UNKNOWN
            if is_wanted(change.path) and not is_unknown and (entry.id, change.path) not in refused:
                batches[-1].append(change)
                continue
            staying.append(change)
            if any(side and side.is_stored_file for side in change.sides):
                left[change.path] = Outcome.WHOSE_UNKNOWN if is_unknown else Outcome.DECLINED
    left |= {path: Outcome.NEW_AND_IGNORED for path, is_there in new.items() if is_there}
    return Selection(batches, {path: outcome for path, outcome in left.items() if is_wanted(path)}, staying)


def reversal(attempts: Sequence[Entry]) -> Selection:
    """Taking it back reverses whatever these attempts did."""
    return Selection([_in_steps(each.changes) for each in attempts])


def rest_of(whole: Selection, attempts: Sequence[Entry]) -> Selection:
    """Taking back the opposite of an attempt does what is left of it. What no attempt began is planned afresh."""
    begun, opposites = dict[Path, Outcome | None](), []
    for attempt in attempts:
        moved_to = {change.source: change.path for change in attempt.changes if change.source}
        changes = [each for each in attempt.changes if each.path not in begun]
        opposites.append(
            _in_steps([Change(each.path, each.after, each.before, moved_to.get(each.path)) for each in changes])
        )
        begun |= {each.path: attempt.outcomes.get(each.path) for each in changes}
    waiting = [[change for change in batch if change.path not in begun] for batch in whole.batches]
    planned = {path: outcome for path, outcome in begun.items() if outcome}
    return Selection([*waiting, *opposites], {**whole.left, **planned}, whole.staying)


def _ignored_before(entries: Sequence[Entry]) -> Callable[[Change], bool]:
    """A file does not count as ignored if these entries may have made it so."""
    edits = (entry.time_ns for entry in entries for each in entry.changes if each.path.name == ".gitignore")
    edited_ns = min(edits, default=float("inf"))
    return lambda change: 0 < change.ignored_since_ns < edited_ns


def _new_and_ignored(entries: Sequence[Entry]) -> dict[Path, bool]:
    """The ignored files that commands made, and whether each was still there at the end."""
    is_ignored, found, seen = _ignored_before(entries), {}, set()
    for change in (change for entry in entries for change in entry.changes):
        is_file = change.after and change.after.is_stored and not change.after.is_folder
        is_made = is_file and not (change.before or change.source or change.arrived)
        if change.path in found or (change.path not in seen and is_made and is_ignored(change)):
            found[change.path] = change.after is not None
        seen.add(change.path)
    return found


def _in_steps(changes: Sequence[Change]) -> list[Change]:
    """Where one thing had to go before another could come, an attempt may have ended between the two."""
    sources, steps = {change.source for change in changes} | {each.path for each in changes if each.source}, []
    for change in changes:
        before, after = change.sides
        if before and after and (stat.S_IFMT(before.mode ^ after.mode) or change.path in sources):
            steps += [Change(change.path, before, None), change._replace(before=None)]
        else:
            steps.append(change)
    return steps
