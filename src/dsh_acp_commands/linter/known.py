"""What we know of some linters by their names. Any other gets all changed text files as its arguments. No I/O."""

import re
from typing import NamedTuple

_PYTHON = (".py", ".pyi")
_SCRIPTS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte")


class Habits(NamedTuple):
    suffixes: tuple[str, ...] = ("",)
    """It would take any other file for one of its own language."""
    checks_whole_project: bool = False
    """Given files, it would ignore the project's settings or refuse."""
    one_line_format: str = ""
    """The option that has it print one line for each finding, where its usual form cannot be told apart."""


_KNOWN = {
    "ruff|flake8|pylint|pyflakes|pycodestyle|mypy|pyright": Habits(_PYTHON),
    "eslint": Habits(_SCRIPTS),
    "oxlint": Habits(_SCRIPTS, one_line_format="--format=unix"),
    "biome": Habits((*_SCRIPTS, ".json", ".jsonc", ".css"), one_line_format="--reporter=github --max-diagnostics=none"),
    "shellcheck": Habits((".sh", ".bash"), one_line_format="--format=gcc"),
    "tsc|tsgo": Habits((*_SCRIPTS, ".json"), checks_whole_project=True),
    "go vet": Habits((".go",), checks_whole_project=True),
    "cargo (check|clippy)": Habits((".rs",), checks_whole_project=True),
}
_CHOOSES_A_FORMAT = re.compile(r"\s(-f|--format|--reporter)")
_RUNS_A_SCRIPT = re.compile(r"\b(npm|pnpm|yarn|bun) (run )?(type-?check|check[-:]types|tsc)\b")


def habits_of(linter: str) -> Habits:
    if _RUNS_A_SCRIPT.search(linter):
        return _KNOWN["tsc|tsgo"]
    habits = next((each for names, each in _KNOWN.items() if re.search(rf"\b({names})\b", linter)), Habits())
    return habits._replace(one_line_format="") if _CHOOSES_A_FORMAT.search(linter) else habits
