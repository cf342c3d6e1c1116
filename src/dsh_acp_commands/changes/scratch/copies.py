"""Lays out a copy of the project's main folder in which some files are in another version. Blocking.

What is not copied is linked, so that a program in the copy finds its dependencies. The sandbox keeps it from writing
through those links.
"""

import contextlib
import os
import re
import shutil
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from dsh_acp_commands.changes.journal import Journal
from dsh_acp_commands.changes.record import SnapshotFailed, Version, is_cache
from dsh_acp_commands.changes.scanning.ignored import holds_dependencies, is_made_by_tools
from dsh_acp_commands.changes.store.tree import DiskTree
from dsh_acp_commands.disk.paths import reachable, real
from dsh_acp_commands.disk.trees import remove

if sys.platform == "win32":
    import _winapi

Replaced = Mapping[Path, Version | None]
_LINKED_THOUGH_MADE = re.compile(r"vendor|pods|\.yarn|\.pnpm-store|\.dart_tool|.*\.(so|dylib|dll|pyd)", re.IGNORECASE)
_MOST_BYTES_BESIDE = 1024 * 1024


def whole_copy(
    journal: Journal, copy: Path, replaced: Replaced, listing: Iterable[tuple[str, Version]] | None = None
) -> None:
    """For a run of the tests, which may write anywhere in it. Build output and caches are left out.

    `listing` takes the place of the last scan's picture.
    """
    root = journal.roots[0]
    for name, version in listing or ((name, item.version) for name, item in journal.pictures[root].all_items()):
        journal.check_wanted()
        source, target = root / name, reachable(copy / name)
        if is_cache(Path(name)) or (source in replaced and not version.is_folder):
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(FileNotFoundError):  # It may have gone since the scan.
            if version.is_folder:
                target.mkdir(exist_ok=True)
            elif version.is_stored:
                shutil.copy2(reachable(source), target, follow_symlinks=False)
            elif not version.is_unwatched or _is_needed(source):
                _link(source, target, root, copy)
    if os.path.lexists(root / ".git"):
        with contextlib.suppress(OSError):  # Not every disk has links, and few checks need the repository.
            _link(root / ".git", copy / ".git", root, copy)
    _put(journal, copy, replaced)


def thin_copy(journal: Journal, copy: Path, replaced: Replaced) -> None:
    """For a program that only reads. Only the folders on the way to a replaced file are real."""
    root = journal.roots[0]
    on_the_way = {folder for path in replaced for folder in path.parents if folder.is_relative_to(root)}
    for folder in sorted(on_the_way):
        (place := copy / folder.relative_to(root)).mkdir(parents=True, exist_ok=True)
        for source in set(folder.iterdir()) - on_the_way - replaced.keys():
            journal.check_wanted()
            if not is_cache(Path(source.name)):  # A linter fails on a cache that it cannot write.
                _link(source, place / source.name, root, copy)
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


def _link(source: Path, target: Path, root: Path, copy: Path) -> None:
    is_among_packages = source.parent.name == "node_modules" or source.parent.parent.name == "node_modules"
    leads_to = Path(real(source)) if is_among_packages else source
    if is_among_packages and leads_to.is_relative_to(root) and "node_modules" not in leads_to.relative_to(root).parts:
        # A package of the workspace must be the copy's own.
        _point(target, copy / leads_to.relative_to(root), is_folder=leads_to.is_dir())
    elif source.is_dir() and (source.name == "node_modules" or (is_among_packages and source.name[0] == "@")):
        # Its tools keep their caches inside it.
        target.mkdir()
        for each in source.iterdir():
            if not each.name.startswith((".cache", ".vite", ".tmp")):
                _link(each, target / each.name, root, copy)
    else:
        _point(target, source, is_folder=source.is_dir())


def _point(link: Path, at: Path, *, is_folder: bool) -> None:
    if sys.platform != "win32":
        link.symlink_to(at)
    elif is_folder:
        at.mkdir(parents=True, exist_ok=True)
        _winapi.CreateJunction(str(at), str(link))  # A symbolic link would need a privilege.
    elif at.stat().st_size <= _MOST_BYTES_BESIDE:
        shutil.copy2(at, link)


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
