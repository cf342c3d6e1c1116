"""An SQLite database is up to three files, and a version of one is of no use without the others of that moment."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from dsh_acp_commands.changes.record import EMPTY_BLOB, Change, Version
from dsh_acp_commands.changes.scanning.picture import Picture

_SUFFIXES = ("-wal", "-shm")


def main_file_of(path: Path) -> Path:
    return path.with_name(path.name[:-4]) if path.name[1:].endswith(_SUFFIXES) else path


def companions_of(path: Path) -> list[Path]:
    return [path.with_name(path.name + suffix) for suffix in _SUFFIXES] if path.name else []


def holds_writes(path: Path, version: Version | None) -> bool:
    return path.name.endswith("-wal") and version is not None and version.blob != EMPTY_BLOB


def unchanged_beside(changed: Iterable[Path], root: Path, picture: Picture) -> Iterator[Change]:
    """Yields, as changes that change nothing, the other files of each database among these paths."""
    paths = {path for path in changed if path.is_relative_to(root)}
    by_folder: dict[Path, set[Path]] = {}
    for path in paths:
        by_folder.setdefault(path.parent, set()).add(main_file_of(path))
    for folder, main_files in by_folder.items():
        items = picture.items("" if folder == root else f"{folder.relative_to(root).as_posix()}/")
        for main in main_files:
            family = [each for each in (main, *companions_of(main)) if each.name in items or each in paths]
            for each in family if len(family) > 1 else []:
                if each not in paths:
                    yield Change(each, items[each.name].version, items[each.name].version)
