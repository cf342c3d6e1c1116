"""Lets the check and the linter find the programs of the project's own `.venv` and `node_modules/.bin`. Blocking.

The model can write those folders, and must not pass a check by adding a `pytest` or an `sh` of its own. So their names
are noted before it works, and a name that has come since is hidden behind a script of ours.
"""

import contextlib
import hashlib
import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from dsh_acp_commands.disk import folders
from dsh_acp_commands.disk.atomic import write_atomically
from dsh_acp_commands.disk.programs import trusted_path
from dsh_acp_commands.invocation import as_argument

_FOLDERS = (".venv/Scripts" if sys.platform == "win32" else ".venv/bin", "node_modules/.bin")
_MOST_BYTES_READ = 256 * 1024

Programs = Mapping[str, str]
"""Each program by its path in the project. One that the check names has a digest of its content."""


class KnownPrograms:
    """Those that were there when the goal began or, with no goal, the prompt."""

    def __init__(self, project: Path) -> None:
        self._project = project
        self.known: Programs | None = None

    def note(self, check: str | None) -> None:
        self.known = _programs_in(self._project, check)

    def as_last_noted(self, check: str | None) -> dict[str, str]:
        return _programs_in(self._project, check) if self.known is None else dict(self.known)

    def finding_them(self, command: str) -> str:
        return _finding(self.as_last_noted(None), command, self._project)

    def changed(self, check: str) -> list[str]:
        """Returns those that the check names, and that are not as they were."""
        now = _programs_in(self._project, check)
        noted = self.as_last_noted(check)
        return sorted(name for name, digest in noted.items() if digest and now.get(name) not in ("", digest))


def _programs_in(project: Path, check: str | None) -> dict[str, str]:
    words = {_bare(word) for word in re.findall(r"[^\s;&|<>()'\"]+", check or "")}
    found = {}
    for folder in _FOLDERS:
        with contextlib.suppress(OSError):
            for path in (project / folder).iterdir():
                found[f"{folder}/{path.name}"] = _digest_of(path) if _bare(path.name) in words else ""
    return found


def _finding(known: Programs, command: str, project: Path) -> str:
    """Returns the command line, with these programs on its PATH. The sandbox's own shell sets that."""
    known_names = {_bare(name) for name in known}
    new = sorted({_bare(name) for name in _programs_in(project, None)} - known_names)
    places = [project / folder for folder in _FOLDERS if any(name.startswith(folder) for name in known)]
    if not places:
        return command
    entries = "".join(f"{each}{os.pathsep}" for each in [*([_hiding(new, project)] if new else []), *places])
    if sys.platform == "win32":
        return f"$env:PATH = {as_argument(entries)} + $env:PATH; {command}"
    else:
        return f'export PATH={as_argument(entries)}"$PATH"; {command}'


def _bare(name: str) -> str:
    name = re.split(r"[/\\]", name)[-1]
    return re.sub(r"\.(exe|cmd|bat|ps1|com)$", "", name.lower()) if sys.platform == "win32" else name


def _digest_of(path: Path) -> str:
    """An install writes the same script afresh, which is no change."""
    with contextlib.suppress(OSError):
        facts = path.stat()
        if path.is_file() and facts.st_size <= _MOST_BYTES_READ:
            return hashlib.sha256(path.read_bytes()).hexdigest()
        return f"{facts.st_size}:{facts.st_mtime_ns}"
    return "unreadable"


def _hiding(names: list[str], project: Path) -> Path:
    """Returns a folder in which each of these names stands for the system's own program, if there is one."""
    folder = folders.cache() / "programs" / folders.file_name_for(repr(names))
    for name in names:
        file_name, script = _script_for(name, shutil.which(name, path=trusted_path([project])))
        write_atomically(folder / file_name, os.fsencode(script), mode=0o700, waits_for_disk=False)
    return folder


def _script_for(name: str, program: str | None) -> tuple[str, str]:
    missing = "command not found: it came with this work, so the user must name it by its path"
    if sys.platform == "win32":
        return f"{name}.cmd", f'@"{program}" %*\r\n' if program else f"@echo %~n0: {missing} 1>&2\r\n@exit /b 127\r\n"
    else:
        body = f'exec {shlex.quote(program)} "$@"' if program else f'echo "${{0##*/}}: {missing}" >&2; exit 127'
        return name, f"#!/bin/sh\n{body}\n"
