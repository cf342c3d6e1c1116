"""Why a test cannot run on a system, and how a command is spelled there."""

import ctypes
import re
import sys

import pytest

from rig import portable

WINDOWS = sys.platform == "win32"
WINE = WINDOWS and hasattr(ctypes.windll.ntdll, "wine_get_version")
LINUX = sys.platform == "linux"
SHELL = "pwsh" if WINDOWS else "bash"


def not_on_windows(reason):
    return pytest.mark.skipif(WINDOWS, reason=reason)


needs_bash = not_on_windows("it is about bash, or a script for it")
needs_signals = not_on_windows("Windows has no signals")
needs_modes = not_on_windows("Windows has no permission bits")
needs_links = pytest.mark.skipif(WINE, reason="Wine makes no symbolic links")
needs_birth_times = pytest.mark.skipif(WINE, reason="Wine takes a file's last write for the time when it was made")
needs_cpu_times = pytest.mark.skipif(WINE, reason="Wine tells no other process's CPU time")
needs_git_push = pytest.mark.skipif(WINE, reason="git crashes under Wine when it pushes to a folder")
needs_quick_commands = pytest.mark.skipif(WINE, reason="each command takes seconds under Wine")
needs_sandbox = pytest.mark.skipif(WINE, reason="Wine cannot run dsh's sandbox")

# Under Wine this takes the place of dsh's sandbox, and confines nothing.
UNCONFINED = [
    sys.executable,
    "-c",
    "import subprocess, sys; exit(subprocess.call(sys.argv[sys.argv.index('--') + 1 :]))",
]


def spelled(line):
    if not WINDOWS or re.fullmatch(r"(ls|sleep \d+|cat [\w.]+)( # \w+)?", line):
        return line
    words = ("'{}'".format(word.replace("'", "''")) for word in (sys.executable, portable.__file__, line))
    return f"& {' '.join(words)}" + "; exit $LASTEXITCODE" * ("exit " in line)
