"""Asks git what a goal has changed, for a project of which /undo has no full record. Blocking.

When a goal begins we note its commit, and keep the files that differ from it. Whatever the goal then commits, each
file's earlier version is one of those two.
"""

import contextlib
import os
import re
import stat
from collections.abc import Callable, Iterator
from pathlib import Path

from dsh_acp_commands.changes.journal import Journal
from dsh_acp_commands.changes.record import UNSTORED, UNWATCHED, Version, is_cache
from dsh_acp_commands.changes.store.tree import version_at
from dsh_acp_commands.changes.store.versions import MAX_FILE_BYTES, content_of
from dsh_acp_commands.disk.paths import reachable
from dsh_acp_commands.disk.stamps import TICK_NS
from dsh_acp_commands.disk.users_git import as_bytes, could_be_blob
from dsh_acp_commands.dsh.goal_values import GoalStart

_MOST_KEPT = 2000
_MOST_BYTES = 1024 * 1024
_FILE_MODE = stat.S_IFREG | 0o644


def start_of(journal: Journal, since_ms: float) -> GoalStart:
    root = journal.roots[0]
    commit = next(iter(journal.users_git.words(root, "rev-parse", "-q", "--verify", "HEAD")), None)
    if not commit:
        return GoalStart()
    # git may read a file to compare it, and must run no filter for that.
    filters = [key for key, _ in journal.users_git.settings(root) or [] if key.startswith("filter.")]
    no_filters = [word for key in filters for word in ("-c", f"{key}=")]
    options = ["-z", "--name-only", "--relative", "--ignore-submodules=all", commit]
    differing = journal.users_git.ask(root, *no_filters, "diff-index", *options)
    untracked = journal.users_git.ask(root, "ls-files", "-z", "--others", "--exclude-standard")
    if differing is None or untracked is None:
        return GoalStart()
    names = [name for name in (differing + untracked).split("\0") if name and not is_cache(Path(name))]
    if len(names) > _MOST_KEPT or not all(map(_is_text, names)):
        return GoalStart()
    with journal.store.ledger_locked(journal.check_wanted), journal.git.storing() as store:
        return GoalStart(commit=commit, uncommitted={name: _kept(root / name, since_ms, store) for name in names})


def versions_before(journal: Journal, start: GoalStart | None, since_ms: float) -> dict[Path, Version | None] | None:
    """Returns each file that differs, as it was when the goal began. None if git cannot tell."""
    root = journal.roots[0]
    listed = start and start.commit and journal.users_git.ask(root, "ls-tree", "-r", "-z", start.commit)
    present = journal.users_git.ask(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    if not start or not isinstance(listed, str) or present is None:
        return None
    committed = {name: (int(mode, 8), blob) for mode, blob, name in re.findall(r"(\d+) blob (\w+)\t([^\0]+)", listed)}
    found: dict[Path, Version | None] = {}
    for name in {*committed, *start.uncommitted, *filter(None, present.split("\0"))}:
        journal.check_wanted()
        was_there = bool(start.uncommitted.get(name, name in committed))
        facts = _facts_of(root / name)
        if (facts and stat.S_ISDIR(facts.st_mode)) or (was_there and facts and not _is_newer(facts, since_ms)):
            continue
        if name in start.uncommitted or name not in committed:
            blob = start.uncommitted.get(name)
            earlier = Version(facts.st_mode if facts else _FILE_MODE, blob) if blob else None
            if earlier != version_at(root / name):
                found[root / name] = earlier
        elif not _is_as_committed(root / name, facts, committed[name][1]):
            found[root / name] = _taken_in(journal, *committed[name])
    return found


def listing(journal: Journal) -> Iterator[tuple[str, Version]]:
    """Yields what a copy of the project needs, as a scan's picture would. Large files are only to be linked."""
    root = journal.roots[0]
    own = journal.users_git.ask(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard") or ""
    ignored = journal.users_git.ask(
        root, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
    )
    for name in dict.fromkeys(filter(None, own.split("\0"))):
        if facts := _facts_of(root / name):
            is_small = not stat.S_ISDIR(facts.st_mode) and facts.st_size <= _MOST_BYTES
            yield name.rstrip("/"), Version(facts.st_mode, "copied" if is_small else UNSTORED)
    names = {name.rstrip("/") for name in (ignored or "").split("\0") if name}
    # git also names a folder whose content is all ignored, beside that content.
    outermost = (name for name in sorted(names) if names.isdisjoint(each.as_posix() for each in Path(name).parents))
    yield from ((name, Version(0, UNWATCHED)) for name in outermost)


def _is_text(name: str) -> bool:
    """A thread's log can hold no other name."""
    return name.encode(errors="replace").decode() == name


def _facts_of(path: Path) -> os.stat_result | None:
    with contextlib.suppress(OSError):
        return reachable(path).lstat()
    return None


def _is_newer(facts: os.stat_result, since_ms: float) -> bool:
    return max(facts.st_mtime_ns, facts.st_ctime_ns) + TICK_NS >= since_ms * 1e6


def _kept(path: Path, since_ms: float, store: Callable[[bytes], str]) -> str:
    """The model may have begun its work before it set the goal."""
    facts = _facts_of(path)
    if not facts:
        return ""
    version = None if facts.st_size > _MOST_BYTES or facts.st_mtime_ns > since_ms * 1e6 else version_at(path, store)
    return version.blob if version and version.is_stored and not version.is_folder else UNSTORED


def _is_as_committed(path: Path, facts: os.stat_result | None, blob: str) -> bool:
    data = content_of(path, facts) if facts else None
    return data is not None and could_be_blob(data, blob)


def _taken_in(journal: Journal, mode: int, blob: str) -> Version:
    size = journal.users_git.words(journal.roots[0], "cat-file", "-s", blob)
    is_small = size and int(size[0]) <= MAX_FILE_BYTES
    text = journal.users_git.ask(journal.roots[0], "cat-file", "blob", blob) if is_small else None
    if text is None:
        return Version(mode, UNSTORED)
    with journal.git.storing() as store:
        return Version(mode, store(as_bytes(text)))
