"""What the user must hear of this system's sandbox."""

import contextlib
import functools
import sys
from pathlib import Path

from dsh_acp_commands.disk import folders

_CURES = {
    "linux": "It needs a kernel with Landlock (5.13 or newer), or bubblewrap and the right to make user namespaces.",
    "darwin": "Start the editor outside any other sandbox, because macOS cannot nest them.",
    "win32": (
        "Keep the project on an NTFS disk, in a folder that you own with Full control. "
        "In a thread, `/diagnose-windows-sandbox-acl` has the agent look into it."
    ),
}
CURE = f"{_CURES.get(sys.platform, '')} Until then, `/permission danger-full-access` runs commands with no sandbox."
BROKEN = f"**Commands cannot run, because the sandbox does not start.** {CURE}"


_FAULTS_OF_LANDLOCK = {
    2: "Under this Landlock no file can move between folders, so `git mv` and `uv pip install` fail.",
    3: "A command can truncate, and so empty, a file outside the project.",
}
CURE_OF_AN_EARLY_LANDLOCK = "Install bubblewrap, or use Linux 6.2 or newer."

PERMISSIONS = (
    "To run commands in its sandbox, **dsh changes the permissions of this project's folder, for good.** It adds an "
    "access entry and a Low integrity label to everything in it. In a large project that can take minutes."
)
NOT_AGREED = (
    "No command can run in the sandbox, because the user did not agree to the change of the folder's permissions "
    "that it needs on Windows."
)


@functools.cache
def of_an_early_landlock() -> str:
    """Returns what does not work under it, and what it does not protect."""
    if sys.platform == "linux":
        from dsh_acp_commands.dsh import landlock  # Not for start-up to import.

        with contextlib.suppress(OSError):
            faults = [fault for mended_in, fault in _FAULTS_OF_LANDLOCK.items() if landlock.version() < mended_in]
            return " ".join(faults)
    return ""


def would_change_permissions(project: str) -> bool:
    return sys.platform == "win32" and not _marker(project).exists()


def agree_to_permissions(project: str) -> None:
    _marker(project).parent.mkdir(parents=True, exist_ok=True)
    _marker(project).touch()


def _marker(project: str) -> Path:
    return folders.state() / "told-of-permissions" / folders.project_key(project)
