"""Finds the data of which neither git nor we have a copy, before and after a command removes it. Blocking.

Dependencies, build output, logs and caches do not count, because a tool can make them again.
"""

import contextlib
import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from dsh_acp_commands.changes.journal import Journal
from dsh_acp_commands.changes.record import Change, Entry
from dsh_acp_commands.changes.scanning.ignored import has_a_tools_name, is_made_by_tools
from dsh_acp_commands.disk.checkouts import top_above
from dsh_acp_commands.disk.facts import born_ns, is_real_folder
from dsh_acp_commands.disk.users_git import UsersGit
from dsh_acp_commands.view.markdown import code, first_of, short_path

_MOST_FILES_LOOKED_AT = 100_000
_MOST_NAMED = 5


def copied_files(journal: Journal) -> set[Path]:
    """Returns the files that the store has as they are now."""
    journal.look()
    return {
        root / name
        for root, picture in journal.pictures.items()
        for name, item in picture.all_items()
        if item.version.is_stored
    }


def untracked_data_in(targets: Iterable[Path], roots: Sequence[Path], git: UsersGit, since_ns: int) -> list[Path]:
    """Returns the files at or below these paths that git does not track. One made since then is the agent's own."""
    found = []
    for path, facts in _data_in(targets, roots):
        is_new = (born_ns(path, facts) or 0) > since_ns > 0
        if facts.st_size and not is_new:
            found.append(path)
    return _untracked(found, git)


def lost_in(journal: Journal, entries: Sequence[Entry]) -> list[Path]:
    changes = [change for entry in entries for change in entry.changes]
    moved = {change.source for change in changes}
    destroyed = [each.path for each in changes if _destroys_data(each, journal.roots) and each.path not in moved]
    return _untracked(destroyed, journal.users_git)


def warning_of(journal: Journal, entries: Sequence[Entry]) -> str:
    """Returns what the user must hear at once of these new entries, or nothing."""
    lost = lost_in(journal, entries)
    if not lost:
        return ""
    names = first_of([code(short_path(path, journal.roots[0])) for path in lost], _MOST_NAMED)
    return f"**Lost while a command ran:** {names}. It was too large for `/undo` to copy, and is in no commit."


def _destroys_data(change: Change, roots: Sequence[Path]) -> bool:
    before, after = change.sides
    if not before or before.is_stored or (after and not after.is_stored):
        return False
    is_folder = stat.S_ISDIR(before.mode)
    return (is_folder or stat.S_ISREG(before.mode)) and not _lies_among_made_things(change.path, roots, is_folder)


def _lies_among_made_things(path: Path, roots: Sequence[Path], is_folder: bool) -> bool:
    root = next(filter(path.is_relative_to, roots))
    on_the_way = path.relative_to(root).parts[:-1]
    if any(name == ".git" or has_a_tools_name(name, is_folder=True) for name in on_the_way):
        return True
    return has_a_tools_name(path.name, is_folder=is_folder)


def _data_in(targets: Iterable[Path], roots: Sequence[Path]) -> Iterator[tuple[Path, os.stat_result]]:
    inside = [path for path in targets if any(map(path.is_relative_to, roots))]
    waiting = [path for path in inside if not _lies_among_made_things(path, roots, path.is_dir())]
    for _ in range(_MOST_FILES_LOOKED_AT):
        if not waiting:
            return
        path = waiting.pop()
        with contextlib.suppress(OSError):
            facts = path.lstat()
            if path.name == ".git" or (path not in roots and is_made_by_tools(path, facts)):
                continue
            if is_real_folder(facts):
                waiting += path.iterdir()
            elif stat.S_ISREG(facts.st_mode):
                yield path, facts


def _untracked(paths: Sequence[Path], git: UsersGit) -> list[Path]:
    tops = filter(None, map(top_above, {path.parent for path in paths}))
    tracked = {top / name for top in set(tops) for name in (git.ask(top, "ls-files", "-z") or "").split("\0")}
    return sorted(set(paths) - tracked)
