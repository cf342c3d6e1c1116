"""Proposes a check from the project's files, and says what to do about one that cannot run. Blocking."""

import contextlib
import json
import os
import re
import sys
from pathlib import Path

from dsh_acp_commands.invocation import as_argument
from dsh_acp_commands.view.markdown import code

_MOST_BYTES = 1024 * 1024
_PACKAGE_MANAGERS = {"pnpm-lock.yaml": "pnpm test", "yarn.lock": "yarn test", "bun.lock": "bun run test"}
_BY_FILE = {
    "Cargo.toml": "cargo test",
    "go.mod": "go test ./...",
    "mvnw": "./mvnw -q test",
    "pom.xml": "mvn -q test",
    "gradlew": "./gradlew test",
    "deno.json": "deno test",
    "mix.exs": "mix test",
    ".rspec": "bundle exec rspec",
    "phpunit.xml*": "vendor/bin/phpunit",
    "Package.swift": "swift test",
    "*.sln": "dotnet test",
}
_SIGNS_OF_PYTEST = ("pytest.ini", "conftest.py", "test_*.py", "test*/test_*.py", "test*/*/test_*.py")
_PROFILES = (".bashrc", ".bash_profile", ".profile", ".zshrc", ".zprofile")
_SHELL_FUNCTIONS = {"nvm", "conda", "mamba", "micromamba", "rvm", "sdk", "chruby", "workon", "module"}


def proposed_check(project: Path) -> str | None:
    if _has_test_script(project):
        return next((line for name, line in _PACKAGE_MANAGERS.items() if (project / name).exists()), "npm test")
    by_file = next((line for pattern, line in _BY_FILE.items() if any(project.glob(pattern))), None)
    if by_file:
        return by_file
    if "pytest" in _text(project / "pyproject.toml") or any(any(project.glob(sign)) for sign in _SIGNS_OF_PYTEST):
        has_environment = (project / ".venv").exists()
        runner = next((name for name in ("uv", "poetry") if (project / f"{name}.lock").exists()), None)
        return f"{runner} run pytest -q" if runner and not has_environment else "pytest -q"
    return "make test" if re.search(r"(?m)^test:", _text(project / "Makefile")) else None


def needs_the_profile(output: str) -> bool:
    """Returns whether the check failed for want of a function that only the user's own shell has."""
    if re.search(r"(conda|mamba)( shell)? init", output):
        return True
    missing = re.findall(r"([\w.-]+): command not found|term '([\w.-]+)' is not recognized", output)
    profiles = "\n".join(_text(Path.home() / name) for name in _PROFILES)
    defined = re.findall(r"(?m)^\s*(?:function\s+([\w.-]+)|([\w.-]+)\s*\(\))", profiles)
    return not {*map("".join, missing)}.isdisjoint({*_SHELL_FUNCTIONS, *map("".join, defined)})


def with_the_profile(check: str) -> str:
    shell = "zsh" if os.environ.get("SHELL", "").endswith("zsh") else "bash"
    options = "-lic" if sys.platform == "darwin" else "-ic"
    line = f". $PROFILE; {check}" if sys.platform == "win32" else f"{shell} {options} {as_argument(check)}"
    return f"It needs a function of your shell's profile, which the check does not read. {code(f'/check {line}')} does."


def of_a_missing_program(project: Path, check: str) -> str:
    programs = "Scripts" if sys.platform == "win32" else "bin"
    others = [each.parent for each in sorted(project.glob("*/pyvenv.cfg")) if each.parent.name != ".venv"]
    if others:
        folder = others[0].relative_to(project) / programs
        example = code(f"/check {folder / check.split()[0]} …")
        return f"A program of the environment {code(others[0].name)} needs its path, as in {example}."
    return (
        "It is not in the project's `.venv` or `node_modules/.bin`, nor on the editor's PATH. "
        "Install it, or correct the line with `/check COMMAND`."
    )


def _has_test_script(project: Path) -> bool:
    with contextlib.suppress(ValueError, LookupError, TypeError):
        return "no test specified" not in json.loads(_text(project / "package.json"))["scripts"]["test"]
    return False


def _text(path: Path) -> str:
    with contextlib.suppress(OSError):
        if path.is_file() and path.stat().st_size <= _MOST_BYTES:
            return path.read_text(encoding="utf-8-sig", errors="replace")
    return ""
