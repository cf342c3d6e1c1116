"""Matches the journal's entries with the prompts that they belong to. No I/O."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from dsh_acp_commands.changes.record import Author, Entry, Operation, Outcome
from dsh_acp_commands.undo.timeline import Asked, Timeline


def of_prompts(timeline: Timeline, prompts: Iterable[Asked], entries: Iterable[Entry]) -> list[Entry]:
    """A prompt that has lost some of its entries has none, so that it is never taken back by half."""
    wanted, owned = set(prompts), [(timeline.owner_of(entry), entry) for entry in entries]
    cut = {owner for owner, entry in owned if entry.was_dropped}
    return [entry for owner, entry in owned if owner in wanted and (entry.was_dropped or owner not in cut)]


def outstanding(timeline: Timeline, entries: Sequence[Entry]) -> list[Entry]:
    """The entries of the prompts in force, and of the undone ones what /undo had to leave."""
    in_force = {entry.id for entry in of_prompts(timeline, timeline.standing, entries)}
    found, next_outcomes = [], dict[Path, Outcome]()
    for entry in reversed(entries):
        if entry.operation and entry.operation.name == "undo":
            is_by_file = not entry.operation.prompts
            next_outcomes |= {path: each for path, each in entry.outcomes.items() if each.is_back or not is_by_file}
        elif entry.id in in_force:
            found.append(entry)
        elif entry.author in (Author.THREAD, Author.UNSURE) and timeline.owner_of(entry) not in timeline.standing:
            changes = [each for each in entry.changes if not next_outcomes.get(each.path, Outcome.RESTORED).is_back]
            found += [entry._replace(changes=changes)] if changes else []
    return found[::-1]


def has_gaps(timeline: Timeline, prompts: Sequence[Asked], entries: Sequence[Entry]) -> bool:
    """Whether any of these prompts may have changed a file with no snapshot."""
    watched = {timeline.owner_of(entry) for entry in entries}
    return any(entry.missed for entry in entries) or any(each.changed_files and each not in watched for each in prompts)


def last_undo_by_file(timeline: Timeline, entries: Sequence[Entry]) -> Operation | None:
    """The latest one since the last prompt, unless a prompt has been undone after it."""
    prompt = timeline.key.split(":")[0]
    after = int(timeline.undone[-1].key.split(":")[1]) if timeline.undone else -1
    for operation in (entry.operation for entry in reversed(entries) if entry.operation and entry.changes):
        parts = operation.key.split(":")
        if len(parts) == 3 and parts[0] == prompt and int(parts[1]) > after:
            return operation
    return None
