"""What a goal's report says of files and of data. Blocking."""

import stat
from collections.abc import Sequence
from pathlib import Path

from dsh_acp_commands.changes import databases, losses
from dsh_acp_commands.changes.comparing import files_changed
from dsh_acp_commands.changes.history import by_path, runs_in
from dsh_acp_commands.changes.journal import Journal
from dsh_acp_commands.changes.record import Change, Entry, lies_in_a_cache
from dsh_acp_commands.dsh.report_values import ChangedData, ChangedFiles
from dsh_acp_commands.undo import recovery
from dsh_acp_commands.undo.timeline import Timeline
from dsh_acp_commands.view.goal_report import MOST_NAMED
from dsh_acp_commands.view.markdown import short_path


def changed_files(journal: Journal, entries: Sequence[Entry]) -> ChangedFiles:
    project = journal.roots[0]
    paths = files_changed(entries, project)
    names = [short_path(path, project) for path in paths[:MOST_NAMED]]
    if any(entry.missed for entry in entries):
        return ChangedFiles(names=names, has_gaps=True)
    histories = by_path(change for entry in entries for change in entry.changes)
    # What somebody else changed between two of the goal's changes is not counted.
    runs = [run for path in paths for run in runs_in(histories[path])]
    pairs = [(_blob(run[0], 0), _blob(run[-1], 1)) for run in runs if _is_stored(run[0], 0) and _is_stored(run[-1], 1)]
    added, removed = journal.git.count_lines(pairs)
    return ChangedFiles(count=len(paths), names=names, lines_added=added, lines_removed=removed)


def changed_data(journal: Journal, entries: Sequence[Entry], timeline: Timeline) -> tuple[list[ChangedData], int]:
    """Returns the first few, and how many more there are."""
    project = journal.roots[0]
    histories = by_path(change for entry in entries for change in entry.changes)
    found: dict[Path, ChangedData] = {}
    for path in losses.lost_in(journal, entries):
        found[path] = ChangedData(name=short_path(path, project), was_removed=not histories[path][-1].after)
    hurt = [path for path, history in histories.items() if _hurts_ignored_data(history, project)]
    # A write to a database can be in its log alone. A log that has only been emptied or removed is no change.
    logged = [path for path, history in histories.items() if _adds_to_a_databases_log(history)]
    main_files = {path for path in hurt if databases.main_file_of(path) == path}
    main_files |= {main for main in map(databases.main_file_of, logged) if not _is_new(histories.get(main))}
    wanted = sorted(main_files - found.keys())
    recoverable = recovery.Recoverable(journal, timeline) if wanted else None
    for path in wanted[:MOST_NAMED]:
        assert recoverable
        number = recoverable.number_from_before(path, entries[0].time_ns)
        name = short_path(path, project)
        line = number and recovery.line_for(name, number)
        was_removed = path in histories and not histories[path][-1].after
        found[path] = ChangedData(name=name, was_removed=was_removed, recover=line or None)
    named = list(found.values())[:MOST_NAMED]
    return named, len(found) + len(wanted[MOST_NAMED:]) - len(named)


def _hurts_ignored_data(history: Sequence[Change], project: Path) -> bool:
    before, after = history[0].before, history[-1].after
    if not before or not stat.S_ISREG(before.mode) or before.is_unwatched or (after and after.blob == before.blob):
        return False
    return all(change.ignored_since_ns for change in history) and not lies_in_a_cache(history[0].path, project)


def _adds_to_a_databases_log(history: Sequence[Change]) -> bool:
    last = history[-1]
    return bool(last.ignored_since_ns) and databases.holds_writes(last.path, last.after)


def _is_new(history: Sequence[Change] | None) -> bool:
    return history is not None and history[0].before is None


def _is_stored(change: Change, side: int) -> bool:
    version = change.sides[side]
    return version is None or version.is_stored


def _blob(change: Change, side: int) -> str:
    version = change.sides[side]
    return version.blob if version else ""
