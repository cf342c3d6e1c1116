"""Decides whose each difference is that a scan has found. No I/O.

A span is the time in which one command or background job can write. The project is scanned whenever a span starts or
ends, in any thread or window, so all that one scan finds came while the same spans were open.
"""

import collections
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dsh_acp_commands.undo.record import Author, Change, Entry

_MOVES = re.compile(r"\b(mv|move|move-item|rename)\b|--remove-", re.IGNORECASE)


class Span(NamedTuple):
    id: str
    thread: str
    place: int
    command: str
    started_ns: int
    is_job: bool = False
    unconfined: bool = False
    ended_ns: int | None = None
    was_cut_short: bool = False
    """By Stop or a crash, after which the user may do anything before the next scan."""


class Sighting(NamedTuple):
    change: Change
    touched_ns: int
    """For something that has gone, only the latest time at which it can have."""
    looks_old: bool = False
    """A new file with an old time: unpacked, copied, or moved from another disk."""


def attribute(
    sightings: Sequence[Sighting], spans: Sequence[Span], writes: Sequence[Entry], now_ns: int, quick_ns: float
) -> dict[tuple[Span, Author, str], list[Change]]:
    """`writes` are the file tools' and operations' entries since the last scan, of every thread.

    The last part of each key is the id of the write that those changes came before, if any.
    """
    recorded = collections.defaultdict(list)
    for entry in writes:
        for change in entry.changes:
            recorded[change.path].append((entry, change))
    found = collections.defaultdict(list)
    for sighting in sightings:
        for change, precedes in _unexplained(sighting.change, recorded.get(sighting.change.path, [])):
            for span, author in _authors(sighting, spans, now_ns, quick_ns):
                moved_in = sighting.looks_old and not change.source and _MOVES.search(span.command)
                found[span, author, precedes].append(change._replace(arrived=True) if moved_in else change)
    return dict(found)


def _unexplained(seen: Change, writes: Sequence[tuple[Entry, Change]]) -> Iterator[tuple[Change, str]]:
    """What happened to a path before, between and after the writes that have an entry of their own."""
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
    running = [span for span in spans if span.ended_ns is None or sighting.touched_ns <= span.ended_ns]
    if commands := [span for span in running if not span.is_job]:
        oldest = _one_a_thread(sorted(commands, key=lambda span: -span.started_ns))
        is_sure = len(oldest) == 1 and (oldest[0].ended_ns or now_ns) - oldest[0].started_ns <= quick_ns
        return [(span, Author.THREAD if is_sure else Author.UNSURE) for span in oldest]
    if running:
        return [(span, Author.UNSURE) for span in _one_a_thread(sorted(running, key=lambda span: span.started_ns))]
    # It seems to have come later, but a network disk has a clock of its own.
    late = [(span, Author.UNSURE) for span in _one_a_thread([span for span in spans if not span.was_cut_short])]
    if late or sighting.change.after:
        return late
    return [(span, Author.UNKNOWN) for span in _one_a_thread(spans)]


def _one_a_thread(spans: Sequence[Span]) -> list[Span]:
    """The last of each."""
    return list({span.thread: span for span in spans}.values())
