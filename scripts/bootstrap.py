"""What install.sh and install.ps1 do, once they have found a Python."""

import argparse
import contextlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

from environments import CHECKOUT, install, program, works

NAME = "dsh-acp-commands"
if sys.platform == "win32":
    DATA = Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData" / "Local")
else:
    DATA = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
ENVIRONMENT = DATA / NAME / "venv"
COMMAND = program(ENVIRONMENT, NAME)
# It stands from when the editor's entry has gone until the environment has. Windows keeps a running program's files.
HALF_REMOVED = DATA / NAME / "half-removed"
LINK = Path.home() / ".local" / "bin" / NAME


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="install",
        description=f"Install or upgrade {NAME}, and add it to an editor.",
        epilog="Any other flag, such as --private or --model NAME, goes into the editor's entry.",
        allow_abbrev=False,
    )
    parser.add_argument("--revert", action="store_true", help="undo the install; threads and keys stay")
    parser.add_argument("--editor", choices=["zed", "jetbrains"], default="zed")
    parser.add_argument("--settings", metavar="FILE", help="the settings file, if it is not in its usual place")
    arguments, serving_flags = parser.parse_known_args()
    target = ["--editor", arguments.editor, *(["--settings", arguments.settings] if arguments.settings else [])]
    if "WindowsApps" in Path(sys.base_prefix).parts:
        sys.exit(
            "This is the Microsoft Store's Python, whose files other programs cannot see, so nothing was changed. "
            'Install Python from python.org or with "winget install Python.Python.3.12", or use the archive.'
        )
    return revert(target) if arguments.revert else set_up(serving_flags, target)


def set_up(serving_flags: list[str], target: list[str]) -> int:
    if HALF_REMOVED.exists():
        remove_environment()
    install(ENVIRONMENT, "--no-cache-dir", str(CHECKOUT))
    if sys.platform != "win32" and not os.path.lexists(LINK):
        LINK.parent.mkdir(parents=True, exist_ok=True)
        LINK.symlink_to(COMMAND)
    # An upgrade must not drop a flag such as --private.
    keep = [] if serving_flags else ["--keep-flags"]
    return subprocess.run([COMMAND, *serving_flags, "install", *target, *keep]).returncode


def revert(target: list[str]) -> int:
    if HALF_REMOVED.exists():
        return remove_environment()
    if not ENVIRONMENT.exists():
        print(f"{NAME} is not installed in {ENVIRONMENT}, so this script has nothing to undo.")
        print(f"If uv or pipx installed it, run `{NAME} uninstall --all`, and then uninstall it with that tool.")
        return 0
    if not works(ENVIRONMENT, "dsh_acp_commands"):
        install(ENVIRONMENT, "--no-cache-dir", str(CHECKOUT))
    # The program stays if this fails, or the editor would be left with an entry that runs nothing.
    if status := subprocess.run([COMMAND, "uninstall", "--all", *target]).returncode:
        return status
    if LINK.is_symlink() and LINK.readlink() == COMMAND:
        LINK.unlink()
    HALF_REMOVED.touch()
    return remove_environment()


def remove_environment() -> int:
    try:
        if ENVIRONMENT.exists():
            shutil.rmtree(ENVIRONMENT)
    except OSError as error:
        sys.exit(f"Cannot remove {error.filename}: {error.strerror}. Close the editor, then run this again.")
    HALF_REMOVED.unlink()
    with contextlib.suppress(OSError):
        ENVIRONMENT.parent.rmdir()
    print(f"Removed {ENVIRONMENT}.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
