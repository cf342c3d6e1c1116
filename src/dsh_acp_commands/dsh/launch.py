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

from dsh_acp_commands import invocation
from dsh_acp_commands.disk import folders
from dsh_acp_commands.disk.programs import trusted_folders
from dsh_acp_commands.invocation import IS_ARCHIVE

TESTED_VERSION = "0.2.1-rc.2"
_HERE = Path(__file__).parent
# V8 lets its young generation grow by about 100 MB, for little gain. Below this size, long replies slow down.
_HEAP_TUNING = "--max-semi-space-size=8"

# Every process that dsh starts inherits this variable, so that those which outlive a crash can be found.
RUN_MARK = "ACP_COMMANDS_RUN"


class Process(subprocess.Popen[bytes]):
    mark: str | None = None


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
        # The plugin gives the user's own PATH back to the commands that may have it.
        "PATH": os.pathsep.join(map(str, trusted_folders(folders.started_in()))),
        "NODE_COMPILE_CACHE": str(folders.code_cache() / "compiled"),
    }
    if any(name.lower().endswith("_proxy") for name in os.environ):
        from dsh_acp_commands.dsh import proxies

        tuning |= proxies.variables_for_dsh(os.environ)
    if "PKG_NATIVE_CACHE_PATH" not in os.environ and not _can_write(Path.home() / ".cache" / "pkg"):
        tuning["PKG_NATIVE_CACHE_PATH"] = str(folders.code_cache() / "native")
    restored = {name: os.environ.get(name) for name in tuning if not name.startswith("PKG_")}
    env = os.environ | tuning | {"DSH_ACP_RESTORE": json.dumps(restored), RUN_MARK: os.urandom(8).hex()}
    with contextlib.suppress(OSError):  # Our own folder may have been deleted.
        env["DSH_ACP_FOLDER"] = str(Path.cwd())
    if sys.flags.utf8_mode and not IS_ARCHIVE and "PYTHONUTF8" not in env and env.get("LC_CTYPE") == "C.UTF-8":
        del env["LC_CTYPE"]  # Python sets this for itself where the user has no locale.
    # The launcher in DeepSeek's wheel has no default of its own.
    env["DSH_HOME"] = str(folders.dsh_home())
    try:
        process = spawn(argv, env, _HERE)
    except OSError as error:
        raise DshUnavailable(f"Cannot start {argv[0]}: {error}. Run {invocation.command('doctor')}.") from error
    process.mark = env[RUN_MARK]
    return process


def landlock_launcher() -> list[str]:
    """With -I and -S, Python takes nothing from the command's folder or environment before it is confined."""
    return (
        [sys.executable, "--landlock-run"] if IS_ARCHIVE else [sys.executable, "-I", "-S", str(_HERE / "landlock.py")]
    )


def _can_write(folder: Path) -> bool:
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    return nearest.is_dir() and os.access(nearest, os.W_OK)


def spawn(argv: list[str], env: dict[str, str], cwd: Path | None = None) -> Process:
    """Start a program on three pipes, in a process group of its own."""
    pipe = subprocess.PIPE
    if sys.platform == "win32":
        command: str | list[str] = argv
        if argv[0].lower().endswith((".cmd", ".bat")):
            # cmd.exe would act on & or % in a path. It does not look again at what a quoted variable held.
            variables = {f"DSH_ACP_ARGUMENT_{index}": argument for index, argument in enumerate(argv)}
            words = " ".join(f'"%{name}%"' for name in variables)
            command, env = f'"{invocation.windows_program("cmd.exe")}" /d /s /c "{words}"', env | variables
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
        return Process(command, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=pipe, creationflags=flags)
    else:
        return Process(argv, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True)


def end(process: Process, *, gently: bool) -> None:
    """Signal a spawned process and its group."""
    if sys.platform == "win32":
        if process.poll() is None:
            command = [str(invocation.windows_program("taskkill.exe")), "/T", "/F", "/PID", str(process.pid)]
            subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
            process.kill()
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGTERM if gently else signal.SIGKILL)
