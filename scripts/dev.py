"""Runs the checkout's program, tests, checks, benchmark or packaging, after setting up .venv for them.

usage: python3 scripts/dev.py probe|quick|test|landlock|check|bench|package [ARGUMENT ...]
"""

import os
import subprocess
import sys

from environments import CHECKOUT, install, program, works

ENVIRONMENT = CHECKOUT / ".venv"
# One more than the cores, because a test spends part of its time waiting. A file's tests share their launches of dsh.
WORKERS = min(6, (os.cpu_count() or 1) + 1)
PYTEST = ["pytest", "-n", str(WORKERS), "--dist", "loadfile", "--no-loadscope-reorder"]
SANDBOX_TESTS = (
    *("access", "checks", "everyday_tools", "git_guard", "plan_mode", "projects", "proof", "sandboxes", "secrets"),
    "worktrees",
)
TASKS = {
    "probe": [["dsh-acp-commands", "probe"]],
    "quick": [[*PYTEST, "tests/unit", *(f"tests/e2e/test_{name}.py" for name in ("asking", "cards", "own_commands"))]],
    "test": [PYTEST],
    "landlock": [[*PYTEST, "--landlock", *(f"tests/e2e/test_{name}.py" for name in SANDBOX_TESTS)]],
    "bench": [["python", "-m", "benchmarks"]],
    "package": [["python", "release/archive.py"]],
    "check": [
        ["ruff", "check", "."],
        ["ruff", "format", "--check", "."],
        ["mypy"],
        ["mypy", "--platform", "win32"],
        ["lint-imports"],
        ["python", "scripts/plugin_layers.py"],
        ["python", "scripts/link_types.py", "--check"],
    ],
}


def prepare() -> None:
    wanted, stamp = (CHECKOUT / "pyproject.toml").read_bytes(), ENVIRONMENT / "installed-from.toml"
    if not (stamp.exists() and stamp.read_bytes() == wanted and works(ENVIRONMENT, "dsh_acp_commands")):
        install(ENVIRONMENT, "--editable", f"{CHECKOUT}[dev]")
        stamp.write_bytes(wanted)


def main() -> int:
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    prepare()
    if sys.argv[1] == "package" and not works(ENVIRONMENT, "PyInstaller"):
        install(ENVIRONMENT, "--editable", f"{CHECKOUT}[package]")
    for name, *arguments in TASKS[sys.argv[1]]:
        if status := subprocess.run([program(ENVIRONMENT, name), *arguments, *sys.argv[2:]], cwd=CHECKOUT).returncode:
            return status
    return 0


if __name__ == "__main__":
    sys.exit(main())
