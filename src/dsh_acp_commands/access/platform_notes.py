"""What the user must hear of this system's sandbox."""

import contextlib
import sys

from dsh_acp_commands.disk import folders

_CURES = {
    "linux": "Install bubblewrap with your package manager.",
    "darwin": "Start the editor outside any other sandbox, because macOS cannot nest them.",
    "win32": (
        "Keep the project on an NTFS disk, in a folder that you own with Full control. "
        "In a thread, `/diagnose-windows-sandbox-acl` has the agent look into it."
    ),
}
CURE = f"{_CURES.get(sys.platform, '')} Until then, `/permission danger-full-access` runs commands with no sandbox."
BROKEN = f"**Commands cannot run, because the sandbox does not start.** {CURE}"


def before_first_command(project: str) -> str | None:
    """Once for each project, whichever thread asks."""
    told = folders.state() / "told-of-permissions" / folders.project_key(project)
    if sys.platform != "win32" or told.exists():
        return None
    with contextlib.suppress(OSError):
        told.parent.mkdir(parents=True, exist_ok=True)
        told.touch()
    return (
        "**dsh now changes the permissions of this project's folder, for good.** Its sandbox adds an access entry and "
        "a Low integrity label to everything in it. In a large project this first command can take minutes."
    )
