"""What a new thread looked like in the last run, so that the next can be shown before dsh is up.

A cache: any failure to read or write it only costs the wait.
"""

import contextlib
import hashlib
import json
import os
import re
from pathlib import Path
from typing import Literal

from dsh_acp_commands import __version__
from dsh_acp_commands.disk import folders
from dsh_acp_commands.disk.stamps import Stamp, stamp_of
from dsh_acp_commands.dsh.launch import DshUnavailable, Launch, locate
from dsh_acp_commands.dsh.values import Catalogue, Record, ThreadState

MOST_PROJECTS = 100

_READ_BY_DSH = re.compile(r"(DSH|DEEPSEEK|AWS|AZURE|GOOGLE|CLOUDFLARE)_.*|.*_(API_KEY|TOKEN|PROXY)|HOME", re.IGNORECASE)


class Remembered(Record):
    version: Literal[1] = 1
    fingerprint: str
    catalogue: Catalogue
    state: ThreadState


class LastRun:
    def __init__(self, launch: Launch, route: dict[str, str]) -> None:
        self._launch, self._route = launch, route
        self._running: str | None = None
        """The fingerprint of the files that the running dsh read."""

    def recall(self, cwd: str) -> Remembered | None:
        with contextlib.suppress(OSError, ValueError, DshUnavailable):
            path = self._path(cwd)
            if path.is_file() and (found := Remembered.model_validate_json(path.read_bytes())):
                return found if found.fingerprint == _fingerprint(self._launch) else None
        return None

    def was_signed_in(self) -> bool:
        """Whether a new thread's model could be used when dsh last read the files that it reads now."""
        with contextlib.suppress(OSError, ValueError, DshUnavailable):
            return self._sign_in_path().read_text(encoding="utf-8") == _fingerprint(self._launch)
        return False

    def note_start(self) -> None:
        """What dsh tells us from now on goes with its files as they are now, however they change later."""
        self._running = None
        with contextlib.suppress(OSError, DshUnavailable):
            self._running = _fingerprint(self._launch)

    def remember(self, cwd: str, catalogue: Catalogue, state: ThreadState) -> None:
        from dsh_acp_commands.disk.atomic import write_atomically  # Not for start-up to import.

        if self._running is None:
            return
        # A collector's address and an MCP server's error can hold a token.
        catalogue, state = catalogue.replacing(feedback_url=None), state.replacing(servers=[])
        with contextlib.suppress(OSError, ValueError):
            path = self._path(cwd)
            data = Remembered(fingerprint=self._running, catalogue=catalogue, state=state).model_dump_json().encode()
            if not path.is_file() or path.read_bytes() != data:
                write_atomically(path, data)
                for old in sorted(path.parent.iterdir(), key=os.path.getmtime)[:-MOST_PROJECTS]:
                    old.unlink()
            signed_in = self._running.encode() if catalogue.is_ready_for(state.route) else b""
            if not (path := self._sign_in_path()).is_file() or path.read_bytes() != signed_in:
                write_atomically(path, signed_in)

    def _sign_in_path(self) -> Path:
        return folders.cache() / "signed-in" / self._path("").stem

    def _path(self, cwd: str) -> Path:
        owner = [cwd, self._launch, self._route, str(folders.dsh_home())]
        return folders.cache() / "projects" / f"{_digest(owner)[:32]}.json"


def _fingerprint(launch: Launch) -> str:
    home = folders.dsh_home()
    profiles = [home, home / "profiles" / "acp", home / "profiles" / "web"]
    patches = [
        _text(path) for path in [*(folder / "cordis.patch.yml" for folder in profiles), *map(Path, launch.patches)]
    ]
    files = [Path(locate(launch.executable)), home / ".credentials.yaml", home / ".env", Path(".env")]
    named_in_patches = set(re.findall(r"\w+", "\n".join(patches)))
    # 16 bits of each value show a change, and are no use for guessing a key.
    variables = {
        name: _digest(value)[:4]
        for name, value in os.environ.items()
        if name in named_in_patches or _READ_BY_DSH.fullmatch(name)
    }
    bundles = _text(home / "profiles" / "acp" / "package.json")
    return _digest([__version__, patches, bundles, [_stamp(path) for path in files], variables])


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""


def _stamp(path: Path) -> Stamp | None:
    return stamp_of(path.stat()) if path.is_file() else None


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
