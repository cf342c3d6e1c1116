"""The folders for our state and caches, and dsh's home."""

import contextlib
import hashlib
import os
import sys
from pathlib import Path

_NAME = "dsh-acp-commands"


def named_by(variable: str, under_home: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / under_home)


def file_name_for(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]


def project_key(project: str | Path) -> str:
    """Names what we keep for a project. Stored formats depend on it."""
    return file_name_for(os.path.normcase(project))


def state() -> Path:
    if sys.platform == "win32":
        return named_by("LOCALAPPDATA", "AppData/Local") / _NAME
    else:
        return named_by("XDG_STATE_HOME", ".local/state") / _NAME


def cache() -> Path:
    if sys.platform == "win32":
        return state() / "cache"
    else:
        return named_by("XDG_CACHE_HOME", ".cache") / _NAME


def dsh_home() -> Path:
    return named_by("DSH_HOME", ".dsh").expanduser().absolute()


def code_cache() -> Path:
    """In dsh's home, which can already run code. Sandboxed commands may be able to write another cache folder."""
    return dsh_home() / "cache" / _NAME


def handover() -> Path:
    """In dsh's home, because that is what two processes that share threads have in common."""
    return dsh_home() / _NAME / "handover-2"


def snapshots() -> Path:
    return state() / "snapshots"


def git_guard() -> Path:
    return state() / "git-guard"


def started_in() -> list[Path]:
    """The folder that we were started in, which is the editor's project unless it holds the home folder."""
    with contextlib.suppress(OSError):
        return [] if Path.home().is_relative_to(Path.cwd()) else [Path.cwd()]
    return []
