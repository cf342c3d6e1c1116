"""Lays out a copy of the project's main folder in which some files are in another version. Blocking.

What is not copied is linked, so that a program in the copy finds its dependencies. The sandbox keeps it from writing
through those links.
"""

import contextlib
import os
import re
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from dsh_acp_commands.changes.journal import Journal
from dsh_acp_commands.changes.record import SnapshotFailed, Version, is_cache
from dsh_acp_commands.changes.scanning.ignored import holds_dependencies, is_made_by_tools
from dsh_acp_commands.changes.store.tree import DiskTree
from dsh_acp_commands.disk.paths import reachable
from dsh_acp_commands.disk.trees import remove

if sys.platform == "win32":
    import _winapi

Replaced = Mapping[Path, Version | None]
_LINKED_THOUGH_MADE = re.compile(r"vendor|pods|\.yarn|\.pnpm-store|\.dart_tool|.*\.(so|dylib|dll|pyd)", re.IGNORECASE)
_MOST_BYTES_BESIDE = 1024 * 1024


def whole_copy(journal: Journal, copy: Path, replaced: Replaced) -> None:
    """For a run of the tests, which may write anywhere in it. Build output and caches are left out."""
    root = journal.roots[0]
    for name, item in journal.pictures[root].all_items():
        journal.check_wanted()
        source, target = root / name, reachable(copy / name)
        if is_cache(Path(name)) or (source in replaced and not item.version.is_folder):
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(FileNotFoundError):  # It may have gone since the scan.
            if item.version.is_folder:
                target.mkdir(exist_ok=True)
            elif item.version.is_stored:
                shutil.copy2(reachable(source), target, follow_symlinks=False)
            elif not item.version.is_unwatched or _is_needed(source):
                _link(source, target)
    if os.path.lexists(root / ".git"):
        with contextlib.suppress(OSError):  # Not every disk has links, and few checks need the repository.
            _link(root / ".git", copy / ".git")
    _put(journal, copy, replaced)


def thin_copy(journal: Journal, copy: Path, replaced: Replaced) -> None:
    """For a program that only reads. Only the folders on the way to a replaced file are real."""
    root = journal.roots[0]
    on_the_way = {folder for path in replaced for folder in path.parents if folder.is_relative_to(root)}
    for folder in sorted(on_the_way):
        (place := copy / folder.relative_to(root)).mkdir(parents=True, exist_ok=True)
        for source in set(folder.iterdir()) - on_the_way - replaced.keys():
            journal.check_wanted()
            _link(source, place / source.name)
    _put(journal, copy, replaced)


def _is_needed(path: Path) -> bool:
    facts = path.lstat()
    # cargo tags its build output so, and must be able to write it afresh.
    if (path / "CACHEDIR.TAG").exists() and not (path / "pyvenv.cfg").exists():
        return False
    return (
        holds_dependencies(path, facts)
        or not is_made_by_tools(path, facts)
        or bool(_LINKED_THOUGH_MADE.fullmatch(path.name))
    )


def _link(source: Path, target: Path) -> None:
    if source.name == "node_modules" and source.is_dir():
        # Its tools keep their caches inside it.
        target.mkdir()
        for each in source.iterdir():
            if not each.name.startswith((".cache", ".vite", ".tmp")):
                _link(each, target / each.name)
    elif sys.platform != "win32":
        target.symlink_to(source)
    elif source.is_dir():
        _winapi.CreateJunction(str(source), str(target))  # A symbolic link would need a privilege.
    elif source.stat().st_size <= _MOST_BYTES_BESIDE:
        shutil.copy2(source, target)


def _put(journal: Journal, copy: Path, replaced: Replaced) -> None:
    with journal.git.reading() as read:
        tree = DiskTree([copy], journal.git, read, journal.check_wanted)
        for path, version in sorted(replaced.items()):
            target = copy / path.relative_to(journal.roots[0])
            # A link on the way would lead into the project itself.
            if not tree.is_inside(target):
                raise SnapshotFailed(f"{path.name} lies behind a link")
            if version and not version.is_folder:
                remove(target)
                tree.put(target, version)
