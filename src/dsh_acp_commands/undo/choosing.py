"""Which recorded changes an /undo or /redo takes back. No I/O."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from dsh_acp_commands.undo.record import Author, Change, Entry, Outcome
from dsh_acp_commands.undo.timeline import Asked, Timeline

Batches = Sequence[Sequence[Change]]


def attempts_at(entries: Iterable[Entry], key: str) -> list[Entry]:
    return [entry for entry in entries if entry.operation and entry.operation.key == key]


def left_to_do(attempts: Sequence[Entry]) -> Batches:
    """Taking back the opposite of the first attempt does what is left of it."""
    moved_to = {change.source: change.path for change in attempts[0].changes if change.source}
    return [[Change(each.path, each.after, each.before, moved_to.get(each.path)) for each in attempts[0].changes]]


def by_author(
    entries: Sequence[Entry], untouched: Sequence[Path], *, takes_unsure: bool
) -> tuple[Batches, dict[Path, Outcome]]:
    """The changes to take back, and what is left for whose it is."""
    batches, left = [], dict[Path, Outcome]()
    for entry in entries:
        changes = [each for each in entry.changes if not any(map(each.path.is_relative_to, untouched))]
        left |= entry.outcomes
        if entry.author is Author.THREAD or (entry.author is Author.UNSURE and takes_unsure):
            batches.append(changes)
        else:
            outcome = Outcome.DECLINED if entry.author is Author.UNSURE else Outcome.WHOSE_UNKNOWN
            left |= {each.path: outcome for each in changes if any(side and side.is_stored_file for side in each.sides)}
    return batches, left


def has_gaps(timeline: Timeline, prompts: Sequence[Asked], entries: Sequence[Entry]) -> bool:
    """Whether any of these prompts may have changed a file with no snapshot."""
    watched = {timeline.owner_of(entry) for entry in entries}
    return any(entry.missed for entry in entries) or any(each.changed_files and each not in watched for each in prompts)
