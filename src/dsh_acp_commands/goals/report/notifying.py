"""Runs the user's `--notify` command, outside the sandbox. It gets all that it is told on its standard input."""

import json
import os
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dsh_acp_commands import deadlines
from dsh_acp_commands.disk import folders
from dsh_acp_commands.disk.helpers import running
from dsh_acp_commands.disk.programs import SEARCH_PATHS, trusted_path
from dsh_acp_commands.invocation import windows_program
from dsh_acp_commands.view.markdown import code, headline, inline


def notify(command: str, result: dict[str, Any], project_folders: Sequence[Path]) -> str | None:
    """Blocking. Returns what the user must hear, if it was slow or failed."""
    # The model can write the project, so no program and no module may come from there.
    env = os.environ | {name: trusted_path(project_folders, name) for name in SEARCH_PATHS if name in os.environ}
    env = {name: value for name, value in env.items() if value or name not in SEARCH_PATHS}
    folder = folders.state() / "notify"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        status, said = _run(_argv_for(command), folder, env, json.dumps(result).encode())
        trouble = f"it ended with status {status}. {said}" if status else ""
    except OSError as error:
        trouble = f"{error}."
    return f"**The `--notify` command {code(headline(command))} failed:** {inline(trouble)}" if trouble else None


def _argv_for(command: str) -> list[str]:
    """A program's path needs no quotes, though it has spaces."""
    is_a_path = Path(command).is_absolute() and os.path.isfile(command)  # noqa: PTH113
    if sys.platform != "win32":
        return [command] if is_a_path else ["/bin/sh", "-c", command]
    shell = shutil.which("pwsh", path=trusted_path([])) or windows_program("WindowsPowerShell/v1.0/powershell.exe")
    return [command] if is_a_path else [str(shell), "-NoProfile", "-NonInteractive", "-Command", command]


def _run(argv: list[str], folder: Path, env: dict[str, str], given: bytes) -> tuple[int, str]:
    """Its output goes to a file, because what it leaves running would hold a pipe open."""
    with tempfile.TemporaryFile() as output:
        into = output.fileno()
        with running(argv, folder, env, lambda: None, seconds=deadlines.NOTIFY, stdout=into, stderr=into) as process:
            process.communicate(given)
        output.seek(0)
        return process.returncode, headline(output.read(2000).decode(errors="replace"), 300)
