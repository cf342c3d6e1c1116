"""What the user must hear of this system's sandbox."""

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


PERMISSIONS = (
    "To run commands in its sandbox, **dsh changes the permissions of this project's folder, for good.** It adds an "
    "access entry and a Low integrity label to everything in it. In a large project that can take minutes."
)
NOT_AGREED = (
    "No command can run in the sandbox, because the user did not agree to the change of the folder's permissions "
    "that it needs on Windows."
)


def would_change_permissions(project: str) -> bool:
    return sys.platform == "win32" and not _marker(project).exists()


def agree_to_permissions(project: str) -> None:
    _marker(project).parent.mkdir(parents=True, exist_ok=True)
    _marker(project).touch()


def _marker(project: str) -> Path:
    return folders.state() / "told-of-permissions" / folders.project_key(project)
