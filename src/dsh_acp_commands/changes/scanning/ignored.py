"""Which of the things that git ignores are copied too: the user's data, but nothing that a tool can make again."""

import os
import re
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path

from dsh_acp_commands.changes.store.versions import MAX_FILE_BYTES
from dsh_acp_commands.disk.facts import is_real_folder
from dsh_acp_commands.disk.landmarks import BULK
from dsh_acp_commands.disk.listing import listing

MOST_FILES_IN_A_FOLDER, MOST_BYTES_IN_A_FOLDER = 2_000, 64 * 1024**2
MOST_FILES, MOST_BYTES = 10_000, 256 * 1024**2
# A file like .env finds room beside the project's own files, however full the rest is.
_SMALL_BYTES = 64 * 1024

_MADE_FOLDER = re.compile(
    r"_?build|dist|target|out|obj|vendor|pods|deriveddata|coverage|htmlcov|logs?|caches?|cmake-build-.*|.*\.egg-info"
    r"|.*[-_.]cache|\.(svelte-kit|dart_tool|output|angular|yarn|pnpm-store|nyc_output|eggs)",
    re.IGNORECASE,
)
_MADE_FILE = re.compile(
    r".*\.(log(\.\d+)?(\.gz)?|py[cod]|o|obj|a|so|dylib|dll|exe|class|pid|sw[op]|tsbuildinfo|map)"
    r"|\.(coverage(\..*)?|ds_store|.*cache)|thumbs\.db|nohup\.out",
    re.IGNORECASE,
)
_SIGNS = ("CACHEDIR.TAG", "pyvenv.cfg")


def holds_dependencies(path: Path, facts: os.stat_result) -> bool:
    return is_real_folder(facts) and (path.name in BULK or any(os.path.lexists(path / sign) for sign in _SIGNS))


def has_a_tools_name(name: str, *, is_folder: bool) -> bool:
    if is_folder:
        return name in BULK or bool(_MADE_FOLDER.fullmatch(name))
    return bool(_MADE_FILE.fullmatch(name))


def is_made_by_tools(path: Path, facts: os.stat_result) -> bool:
    return has_a_tools_name(path.name, is_folder=stat.S_ISDIR(facts.st_mode)) or holds_dependencies(path, facts)


class Room:
    """What one scan may still add to the project's copies of ignored files."""

    def __init__(self, files_held: int, bytes_held: int) -> None:
        self._files, self._bytes = MOST_FILES - files_held, MOST_BYTES - bytes_held

    def admit(self, folder: Path, names: Mapping[str, os.stat_result]) -> Iterator[str]:
        """Yields those of a folder's ignored names that are to be copied. The smallest files come first."""
        files = size = 0
        for name, facts in sorted(names.items(), key=lambda each: (is_real_folder(each[1]), each[1].st_size)):
            if is_real_folder(facts):
                if (measured := _measured(folder / name)) and self._take(*measured):
                    yield name
                continue
            files, size = files + 1, size + facts.st_size
            fits = files <= MOST_FILES_IN_A_FOLDER and size <= MOST_BYTES_IN_A_FOLDER
            has_reserve = facts.st_size <= _SMALL_BYTES and self._files > -MOST_FILES
            if fits and facts.st_size <= MAX_FILE_BYTES and self._take(1, facts.st_size, anyway=has_reserve):
                yield name

    def _take(self, files: int, size: int, *, anyway: bool = False) -> bool:
        if fits := anyway or (files <= self._files and size <= self._bytes):
            self._files, self._bytes = self._files - files, self._bytes - size
        return fits


def _measured(top: Path) -> tuple[int, int] | None:
    """Returns its files and bytes, or None as soon as they are too many."""
    waiting, files, size = [top], 0, 0
    while waiting:
        try:
            found = listing(str(folder := waiting.pop()))
        except OSError:
            return None
        for name, facts in found.items():
            if name != ".git" and not is_made_by_tools(folder / name, facts):
                files, size = files + 1, size + facts.st_size
                waiting += [folder / name] if is_real_folder(facts) else []
            if files > MOST_FILES_IN_A_FOLDER or size > MOST_BYTES_IN_A_FOLDER:
                return None
    return files, size
