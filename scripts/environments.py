"""Virtual environments for the scripts beside this one, which run before anything is installed."""

import shutil
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent


def program(environment: Path, name: str) -> Path:
    return environment / "Scripts" / f"{name}.exe" if sys.platform == "win32" else environment / "bin" / name


def works(environment: Path, module: str) -> bool:
    """An environment breaks when the Python that made it is upgraded or removed."""
    python = program(environment, "python")
    return (
        python.exists()
        and subprocess.run([python, "-I", "-c", f"import {module}"], capture_output=True).returncode == 0
    )


def install(environment: Path, *pip_arguments: str) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"Python 3.11 or newer is needed, and this is {sys.version.split()[0]}. Run this with a newer one.")
    print(f"Installing into {environment} (dsh is a large download the first time)", file=sys.stderr, flush=True)
    is_new = not works(environment, "pip")
    if is_new and subprocess.run([sys.executable, "-m", "venv", "--clear", environment]).returncode:
        shutil.rmtree(environment, ignore_errors=True)
        sys.exit("Python could not make a virtual environment. On Debian or Ubuntu, install python3-venv first.")
    pip = [program(environment, "python"), "-I", "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    if subprocess.run([*pip, *pip_arguments]).returncode:
        if is_new:
            shutil.rmtree(environment, ignore_errors=True)
        sys.exit(
            "pip failed, for the reason above. Close the editor if a file is in use, "
            "or check your network. Then run this again."
        )
