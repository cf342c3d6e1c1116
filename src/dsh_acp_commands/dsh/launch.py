"""Finds dsh, starts it and ends it.

This module imports little, so that dsh is already booting while the rest is being imported.
"""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from dsh_acp_commands.disk import folders

TESTED_VERSION = "0.2.1-rc.2"
_HERE = Path(__file__).parent
# V8 lets its young generation grow by about 100 MB, for little gain. Below this size, long replies slow down.
_HEAP_TUNING = "--max-semi-space-size=8"

Process = subprocess.Popen[bytes]


class DshUnavailable(Exception):
    """dsh cannot start, or has stopped. The message names the cause and the next step."""


class Launch(NamedTuple):
    executable: str | None = None
    patches: tuple[str, ...] = ()
    private: bool = False


def locate(executable: str | None) -> str:
    if executable is None:
        try:
            import deepseek_harness_runtime

            return str(deepseek_harness_runtime.bundled_runtime_path())
        except (ImportError, OSError, ValueError) as error:
            raise DshUnavailable(f"The bundled dsh is missing ({error}). Install again, or pass --dsh PATH.") from error
    path = Path(executable).expanduser()
    # npm puts a POSIX script beside its .cmd shim, and Windows cannot run that one.
    shim = shutil.which(f"{path}.cmd") if sys.platform == "win32" else None
    if found := shim or shutil.which(str(path)) or shutil.which(executable):
        return str(Path(found).absolute())
    raise DshUnavailable(f"No program can be run at {executable}. Correct --dsh, or drop it to use the bundled dsh.")


def start(launch: Launch) -> Process:
    """dsh gets its own process group: it then outlives a kill of ours, sees its stdin end, and stops its tools."""
    overlays = [*launch.patches, _HERE / "overlay.yml", *([_HERE / "private.yml"] if launch.private else [])]
    argv = [locate(launch.executable), "--profile", "acp"]
    for overlay in overlays:
        argv += ["--patch", str(overlay)]
    tuning = {
        "NODE_OPTIONS": f"{_HEAP_TUNING} {os.environ.get('NODE_OPTIONS', '')}",
        "NODE_COMPILE_CACHE": str(folders.code_cache() / "compiled"),
    }
    env = os.environ | tuning | {"DSH_ACP_RESTORE": json.dumps({name: os.environ.get(name) for name in tuning})}
    if sys.flags.utf8_mode and "PYTHONUTF8" not in env and env.get("LC_CTYPE") == "C.UTF-8":
        del env["LC_CTYPE"]  # Python sets this for itself where the user has no locale.
    # The launcher in DeepSeek's wheel has no default of its own.
    env["DSH_HOME"] = str(folders.dsh_home())
    try:
        return spawn(argv, env)
    except OSError as error:
        raise DshUnavailable(f"Cannot start {argv[0]}: {error}. Run `dsh-acp-commands doctor`.") from error


def spawn(argv: list[str], env: dict[str, str]) -> Process:
    """Start a program on three pipes, in a process group of its own."""
    pipe = subprocess.PIPE
    if sys.platform == "win32":
        command: str | list[str] = argv
        if argv[0].lower().endswith((".cmd", ".bat")):
            # cmd.exe would act on & or % in a path. It does not look again at what a quoted variable held.
            variables = {f"DSH_ACP_ARGUMENT_{index}": argument for index, argument in enumerate(argv)}
            words = " ".join(f'"%{name}%"' for name in variables)
            command, env = f'"{env.get("COMSPEC", "cmd.exe")}" /d /s /c "{words}"', env | variables
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
        return subprocess.Popen(command, env=env, stdin=pipe, stdout=pipe, stderr=pipe, creationflags=flags)
    else:
        return subprocess.Popen(argv, env=env, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True)


def end(process: Process, *, gently: bool) -> None:
    """Signal a spawned process and its group."""
    if sys.platform == "win32":
        if process.poll() is None:
            command = ["taskkill", "/T", "/F", "/PID", str(process.pid)]
            subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
            process.kill()
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGTERM if gently else signal.SIGKILL)
