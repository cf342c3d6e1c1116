"""What the record tells other features: the project's files now, and what they were before some work. Blocking."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from dsh_acp_commands.changes.history import by_path, without
from dsh_acp_commands.changes.journal import Journal
from dsh_acp_commands.changes.record import Author, Change, Entry, Version, is_cache, lies_in_a_cache
from dsh_acp_commands.changes.store.tree import DiskTree


class Files(NamedTuple):
    own: dict[Path, Version]
    ignored: dict[Path, Version]
    """Those that git ignores and that we watch."""


def files_now(journal: Journal) -> Files:
    journal.look()
    found = Files({}, {})
    for root, picture in journal.pictures.items():
        for name, item in picture.all_items():
            # Any run of the tests writes caches, whether git ignores them or not.
            if not (item.version.is_folder or item.version.is_unwatched or is_cache(Path(name))):
                (found.ignored if item.is_ignored else found.own)[root / name] = item.version
    return found


def versions_before(journal: Journal, entries: Sequence[Entry]) -> dict[Path, Version | None]:
    """Returns each file that these entries leave changed, as it would be without them. Others' changes to it stay."""
    found = {}
    with journal.tree(DiskTree) as tree:
        for path, history in _histories(entries).items():
            earlier, has_conflict = without(history, now := tree.at(path), tree)
            earlier = history[0].before if has_conflict else earlier
            if earlier != now and any(each and not each.is_folder for each in (earlier, now)):
                found[path] = earlier
    return found


def files_changed(entries: Sequence[Entry], project: Path) -> list[Path]:
    """Leaves out caches, what is back as it was, and what a command made or changed that git ignores."""
    return sorted(
        path
        for path, history in _histories(entries).items()
        if history[0].before != history[-1].after
        and not lies_in_a_cache(path, project)
        and not all(each.ignored_since_ns for each in history)
        and any(each and not each.is_folder for each in (history[0].before, history[-1].after))
    )


def work_since(journal: Journal, since_ms: float) -> list[Entry]:
    entries = journal.entries_up_to_date()
    return [each for each in entries if each.time_ns >= since_ms * 1e6 and each.author is not Author.OTHER]


def _histories(entries: Sequence[Entry]) -> dict[Path, list[Change]]:
    changes = (each for entry in entries for each in entry.changes)
    return by_path(each for each in changes if not any(side and side.is_unwatched for side in each.sides))
