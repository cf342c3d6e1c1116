"""Folders for short-lived copies of a project. Each is named after its process, so what a kill leaves can be found."""

import os
from pathlib import Path

from dsh_acp_commands.disk import folders, owners


def new_folder() -> Path:
    return (_home() / f"{owners.THIS_PROCESS}+{os.urandom(4).hex()}").resolve()


def sweep() -> None:
    for folder in _home().glob("*+*"):
        if not owners.still_runs(folder.name.partition("+")[0]):
            from dsh_acp_commands.disk.trees import remove  # Not for start-up to import.

            remove(folder)


def _home() -> Path:
    return folders.cache() / "scratch"
