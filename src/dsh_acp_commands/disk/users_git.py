"""Asks git about a repository of the user's. Blocking.

Only plumbing that reads no file of the work tree may be asked, because that runs no filter. Hooks, the file monitor and
fetching are switched off, and the index is never written.
"""

import contextlib
import functools
import hashlib
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from dsh_acp_commands.disk.helpers import running
from dsh_acp_commands.disk.programs import find_git, trusted_path

_SECONDS = 20
# Up to 2.35.1, git takes `core.fsmonitor=false` for the name of a program.
_SETTINGS = ("core.fsmonitor=", "protocol.allow=never", "safe.bareRepository=explicit", "core.quotePath=false")


class UsersGit:
    def __init__(self, untrusted: Sequence[Path], check_wanted: Callable[[], None] = lambda: None) -> None:
        """`check_wanted` raises to end a slow answer."""
        self._untrusted = untrusted
        self._check_wanted = check_wanted

    @functools.cached_property
    def _program(self) -> str | None:
        return find_git(self._untrusted)

    def ask(self, folder: Path, *arguments: str, given: str = "") -> str | None:
        """Returns git's output, or None if it fails or is not installed."""
        if not self._program:
            return None
        env = {name: value for name, value in os.environ.items() if not re.match("GIT_(?!CONFIG_)", name.upper())}
        env |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_NO_REPLACE_OBJECTS": "1"}
        env["PATH"] = trusted_path(self._untrusted)
        settings = [word for each in _SETTINGS for word in ("-c", each)]
        argv = [self._program, "-C", str(folder), *settings, *arguments]
        with contextlib.suppress(OSError):
            with running(argv, None, env, self._check_wanted, seconds=_SECONDS) as process:
                output, _ = process.communicate(as_bytes(given))
            return None if process.returncode else output.decode(errors="surrogateescape")
        return None

    def words(self, folder: Path, *arguments: str, given: str = "") -> list[str]:
        """As `ask`, for an answer such as a list of commits. A failure gives an empty one."""
        return (self.ask(folder, *arguments, given=given) or "").split()

    def settings(self, folder: Path, *options: str) -> list[tuple[str, str]] | None:
        """Returns each key with its value, in git's order."""
        listed = self.ask(folder, "config", "--list", "-z", *options)
        return None if listed is None else [each.partition("\n")[::2] for each in listed.split("\0") if each]


def as_bytes(answer: str) -> bytes:
    """Returns exactly what git wrote, though it was no text."""
    return answer.encode(errors="surrogateescape")


def could_be_blob(data: bytes, blob: str) -> bool:
    """Returns whether a repository of the user's would give the data this id, with either kind of line ending."""
    digest = "sha1" if len(blob) == 40 else "sha256"
    forms = {data, data.replace(b"\r\n", b"\n")}
    return any(hashlib.new(digest, b"blob %d\0%b" % (len(each), each)).hexdigest() == blob for each in forms)
