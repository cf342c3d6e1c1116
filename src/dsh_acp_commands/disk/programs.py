"""Finds a program that the model cannot have written. It can write in the project, and the PATH can lead there."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

SEARCH_PATHS = ("PATH", "PYTHONPATH", "NODE_PATH")


def trusted_folders(untrusted: Sequence[Path], variable: str = "PATH") -> list[Path]:
    entries = os.get_exec_path() if variable == "PATH" else os.environ.get(variable, "").split(os.pathsep)
    folders = filter(Path.is_absolute, map(Path, entries))
    return [folder for folder in folders if not _lies_in(folder, untrusted)]


def trusted_path(untrusted: Sequence[Path], variable: str = "PATH") -> str:
    return os.pathsep.join(map(str, trusted_folders(untrusted, variable)))


def find_git(untrusted: Sequence[Path]) -> str | None:
    candidates = (folder / ("git.exe" if sys.platform == "win32" else "git") for folder in trusted_folders(untrusted))
    usable = (each for each in candidates if shutil.which(str(each)) and not _lies_in(each, untrusted))
    return next((str(each) for each in usable if not _is_apples_stub(each)), None)


def _lies_in(path: Path, folders: Sequence[Path]) -> bool:
    return any(place.is_relative_to(folder) for place in (path, Path(os.path.realpath(path))) for folder in folders)


def _is_apples_stub(program: Path) -> bool:
    """Without the developer tools, running it opens a dialog that offers to install them."""
    if sys.platform != "darwin" or program != Path("/usr/bin/git"):
        return False
    return (
        subprocess.run(["/usr/bin/xcode-select", "-p"], stdin=subprocess.DEVNULL, capture_output=True).returncode != 0
    )
