"""Decides whose each change is, from the spans that were open when it was written. No I/O.

We look at the project whenever a span starts or ends, in any thread or window. So all that one look finds came while
the same spans were open.
"""

import collections
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dsh_acp_commands.changes.record import Author, Change, Entry
from dsh_acp_commands.changes.running.spans import Span

_MOVES = re.compile(r"\b(mv|move|move-item|rename)\b|--remove-", re.IGNORECASE)


class Sighting(NamedTuple):
    change: Change
    touched_ns: int
    """For something that has gone, only the latest time at which it can have."""
    looks_old: bool = False
    """A new file with an old time: unpacked, copied, or moved from another disk."""


class Credit(NamedTuple):
    """Who gets the record of some changes."""

    span_id: str
    author: Author
    precedes: str
    """The id of the write that the changes came before, if any."""


def attribute(
    sightings: Sequence[Sighting], spans: Sequence[Span], writes: Sequence[Entry], now_ns: int, quick_ns: float
) -> dict[Credit, list[Sighting]]:
    """`writes` are the entries of file tools and of /undo since the last scan, in every thread."""
    writes_by_path = collections.defaultdict(list)
    for entry in writes:
        for change in entry.changes:
            writes_by_path[change.path].append((entry, change))

    credited = collections.defaultdict(list)
    for sighting in sightings:
        authors = _authors(sighting, spans, now_ns, quick_ns)
        for change, precedes in _unexplained(sighting.change, writes_by_path.get(sighting.change.path, [])):
            for span, author in authors:
                was_moved_in = sighting.looks_old and not change.source and _MOVES.search(span.command)
                as_recorded = change._replace(arrived=True) if was_moved_in else change
                credited[Credit(span.id, author, precedes)].append(sighting._replace(change=as_recorded))
    return dict(credited)


def likeliest(running: Sequence[Span], now_ns: int, quick_ns: float) -> tuple[list[Span], Author]:
    """Of the spans that were open at a write, returns those that may have made it, and how sure that is.

    A call is likelier than a job. We are sure only of a quick call that no other thread's call ran beside.
    """
    calls = [span for span in running if not span.is_job]
    if not calls:
        latest_jobs = _last_of_each_thread(sorted(running, key=lambda span: span.started_ns))
        return latest_jobs, Author.UNSURE
    oldest_calls = _last_of_each_thread(sorted(calls, key=lambda span: -span.started_ns))
    lasted_ns = (oldest_calls[0].ended_ns or now_ns) - oldest_calls[0].started_ns
    is_sure = len(oldest_calls) == 1 and lasted_ns <= quick_ns
    return oldest_calls, Author.THREAD if is_sure else Author.UNSURE


def _unexplained(seen: Change, writes: Sequence[tuple[Entry, Change]]) -> Iterator[tuple[Change, str]]:
    """Yields what happened to a path before, between and after the writes that have an entry of their own."""
    if writes and any(side and side.is_unwatched for side in seen.sides):
        return
    version = seen.before
    for entry, write in writes:
        if not entry.is_confirmed:
            return
        found = entry.on_disk[0] if entry.on_disk and write is entry.changes[0] else write.before
        if version not in (found, write.after):
            yield seen._replace(before=version, after=found), entry.id
        version = write.after
    if version != seen.after:
        yield seen._replace(before=version), ""


def _authors(sighting: Sighting, spans: Sequence[Span], now_ns: int, quick_ns: float) -> list[tuple[Span, Author]]:
    running = [span for span in spans if span.had_not_ended(sighting.touched_ns)]
    if running:
        suspects, author = likeliest(running, now_ns, quick_ns)
        return [(span, author) for span in suspects]
    # It seems to have come later, but a network disk has a clock of its own.
    finished = _last_of_each_thread([span for span in spans if not span.was_cut_short])
    if finished or sighting.change.after:
        return [(span, Author.UNSURE) for span in finished]
    return [(span, Author.UNKNOWN) for span in _last_of_each_thread(spans)]


def _last_of_each_thread(spans: Sequence[Span]) -> list[Span]:
    return list({span.thread: span for span in spans}.values())
