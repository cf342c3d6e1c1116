"""Has Python import a copy's own code, where an editable install would lead it back to the project. Blocking."""

import contextlib
import os
import sys
from pathlib import Path

from dsh_acp_commands.invocation import as_argument

_MOST_BYTES = 64 * 1024


def importing_from_its_folder(command: str, project: Path) -> str:
    """Returns the command line, for a run that starts in a copy of the project."""
    for folder in map(as_argument, _installed_folders(project)):
        if sys.platform == "win32":
            command = f"$env:PYTHONPATH = (Join-Path $PWD {folder}) + ';' + $env:PYTHONPATH\n{command}"
        else:
            command = f'export PYTHONPATH="$PWD"/{folder}"${{PYTHONPATH:+:$PYTHONPATH}}"\n{command}'
    return command


def _installed_folders(project: Path) -> list[str]:
    """Those of the project's own that its virtual environments import from."""
    found = set()
    for environment in (each.parent for each in project.glob("*/pyvenv.cfg")):
        for file in [*environment.glob("lib/*/site-packages/*.pth"), *environment.glob("Lib/site-packages/*.pth")]:
            for line in _lines_of(file):
                # setuptools uses an import hook where the packages lie at the top of the project.
                is_hook = line.startswith("import __editable__")
                found.add(project if is_hook else Path(os.path.normpath(line)))
    return sorted(str(each.relative_to(project)) for each in found if each.is_relative_to(project))


def _lines_of(file: Path) -> list[str]:
    with contextlib.suppress(OSError):
        if file.is_file() and file.stat().st_size <= _MOST_BYTES:
            return file.read_text(encoding="utf-8", errors="replace").splitlines()
    return []
