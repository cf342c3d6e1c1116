"""Asks git about a repository of the user's. Blocking.

Only plumbing that reads no file of the work tree may be asked, because that runs no filter. Hooks, the file monitor and
fetching are switched off, and the index is never written.
"""

import contextlib
import functools
import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from dsh_acp_commands.disk.programs import find_git

_SECONDS = 20
_SETTINGS = ("core.fsmonitor=false", "protocol.allow=never", "safe.bareRepository=explicit", "core.quotePath=false")


class UsersGit:
    def __init__(self, untrusted: Sequence[Path]) -> None:
        self._untrusted = untrusted

    @functools.cached_property
    def _program(self) -> str | None:
        return find_git(self._untrusted)

    def ask(self, folder: Path, *arguments: str) -> str | None:
        """Returns git's output, or None if it fails or is not installed."""
        if not self._program:
            return None
        env = {name: value for name, value in os.environ.items() if not re.match("GIT_(?!CONFIG_)", name.upper())}
        env |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1"}
        argv = [self._program, "-C", str(folder), *(word for each in _SETTINGS for word in ("-c", each)), *arguments]
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            done = subprocess.run(
                argv,
                env=env,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_SECONDS,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
            return None if done.returncode else os.fsdecode(done.stdout)
        return None

    def settings(self, folder: Path, *options: str) -> list[tuple[str, str]] | None:
        """Returns each key with its value, in git's order."""
        listed = self.ask(folder, "config", "--list", "-z", *options)
        return None if listed is None else [each.partition("\n")[::2] for each in listed.split("\0") if each]
