"""/recover: the earlier versions of a file. Blocking.

First come those that /undo, /redo or /recover itself overwrote or removed in the project. Then comes the one from
before each of this thread's prompts that changed the file. In both groups the latest is first.
"""

import collections
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from dsh_acp_commands.changes import databases
from dsh_acp_commands.changes.journal import Journal
from dsh_acp_commands.changes.record import Entry, Version
from dsh_acp_commands.changes.store.database import Kept
from dsh_acp_commands.changes.store.expiry import MAX_AGE_DAYS
from dsh_acp_commands.undo import report
from dsh_acp_commands.undo.timeline import Timeline
from dsh_acp_commands.view.markdown import code, short_path

MOST_LISTED = 100
_AT_ONE_STROKE_NS = 10**6

_ORIGINS = {
    "guard": "a change to git's hooks or settings, put back on",
    "setting": "a change to some of git's settings, put back on",
    "edit": "as it was saved before the agent's edit of",
}


class Earlier(NamedTuple):
    """One earlier version of a file."""

    files: Mapping[Path, Version | None]
    """The file, and for a database its other files of that moment. None is for one that was not there."""
    time_ns: int
    command: str
    """What kept it. Empty for a version from before a prompt."""


class Recoverable:
    def __init__(self, journal: Journal, timeline: Timeline) -> None:
        self.kept = _kept_by_path(journal.kept())
        self._before_prompts = _before_prompts(journal.entries_up_to_date(), timeline)

    def versions_of(self, path: Path) -> list[Earlier]:
        """The same content counts once."""
        found: dict[object, Earlier] = {}
        for each in [*self.kept.get(path, []), *self._before_prompts.get(path, [])]:
            found.setdefault(_content_of(each), each)
        return list(found.values())

    def under(self, place: Path, number: int) -> list[Earlier]:
        """Returns that version of a file, or of each file in a folder.

        In a folder that has anything kept, the other files stay, or all the agent's work there would go too.
        """
        paths = [path for path in self.kept if path.is_relative_to(place)]
        paths = paths or [path for path in self._before_prompts if path.is_relative_to(place)]
        companions = {each for path in paths for each in databases.companions_of(path)}
        own = [path for path in paths if path not in companions]
        return [versions[number - 1] for versions in map(self.versions_of, own) if number <= len(versions)]

    def number_from_before(self, path: Path, time_ns: int) -> int | None:
        """Returns the number of the version from before the first prompt that changed the file since then."""
        since = [each for each in self._before_prompts.get(path, []) if each.time_ns >= time_ns]
        contents = list(map(_content_of, self.versions_of(path)))
        return contents.index(_content_of(since[-1])) + 1 if since else None


def line_for(name: str, number: int) -> str:
    return f"/recover {name}" + (f" #{number}" if number > 1 else "")


def _content_of(earlier: Earlier) -> object:
    return frozenset((path, each.blob) for path, each in earlier.files.items() if each)


def _with_its_companions(path: Path, versions: Mapping[Path, Version | None]) -> dict[Path, Version | None]:
    return {each: versions.get(each) for each in (path, *databases.companions_of(path))}


def _kept_by_path(kept: Sequence[Kept]) -> dict[Path, list[Earlier]]:
    """The latest comes first, both among the paths and for each."""
    together: dict[int, dict[Path, Version]] = collections.defaultdict(dict)
    for each in kept:
        together[each.time_ns // _AT_ONE_STROKE_NS][each.path] = each.version
    found = collections.defaultdict(list)
    for each in reversed(kept):
        beside = together[each.time_ns // _AT_ONE_STROKE_NS] | {each.path: each.version}
        found[each.path].append(Earlier(_with_its_companions(each.path, beside), each.time_ns, each.command))
    return dict(found)


def _before_prompts(entries: Sequence[Entry], timeline: Timeline) -> dict[Path, list[Earlier]]:
    by_prompt = collections.defaultdict(list)
    for entry in entries:
        if entry.place >= 0:
            by_prompt[timeline.owner_of(entry) or entry.place].append(entry)
    found = collections.defaultdict(list)
    for own in reversed(by_prompt.values()):
        changes = [each for entry in own for each in entry.changes]
        first = {each.path: each.before for each in reversed(changes)}
        changed = {each.path for each in changes if each.before != each.after}
        for path in changed | set(map(databases.main_file_of, changed)):
            files = _with_its_companions(path, first)
            if (
                (version := files[path])
                and not version.is_folder
                and all(each.is_stored for each in files.values() if each)
            ):
                found[path].append(Earlier(files, own[-1].time_ns, ""))
    return dict(found)


def listing(recoverable: Recoverable, folder: Path) -> str:
    by_path = {path: recoverable.versions_of(path) for path in recoverable.kept}
    if not by_path:
        return (
            f"There is nothing to recover from an `/undo`. What it overwrites or removes is kept for {MAX_AGE_DAYS} "
            "days. `/recover PATH` also brings back a file as it was before a prompt changed it."
        )
    lines = [
        f"- {code(short_path(path, folder))}: "
        f"{_ORIGINS.get(latest.command, f'from before the `/{latest.command}` of')} "
        f"{datetime.fromtimestamp(latest.time_ns / 1e9):%Y-%m-%d %H:%M}"
        + (f", and {len(older)} earlier" if older else "")
        for path, (latest, *older) in list(by_path.items())[:MOST_LISTED]
    ]
    more = [f"- and {len(by_path) - MOST_LISTED:,} more"] if len(by_path) > MOST_LISTED else []
    return report.paragraphs(
        "\n".join([*lines, *more]),
        "`/recover PATH` brings back the latest of a file, or of every file in a folder, "
        "and `/recover PATH #2` the one before. "
        f"What is there now is kept in turn. Each is kept for {MAX_AGE_DAYS} days.",
    )
