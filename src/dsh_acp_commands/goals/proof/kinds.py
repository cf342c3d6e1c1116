"""Tells a project's tests, their helpers and their settings from its code. No I/O."""

import contextlib
import itertools
import json
import re
import tomllib
from collections.abc import Container, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

from dsh_acp_commands.access.command_line import program_of
from dsh_acp_commands.goals.proof import inline

_FOLDER = re.compile(
    r"(.*[-_.])?tests?|__(tests|mocks|snapshots|image_snapshots|screenshots|fixtures)__|.*-snapshots"
    r"|test[-_]?(data|utils?|helpers?|support)|fixtures|snapshots|e2e|cypress|goldens?|测试",
    re.IGNORECASE,
)
_SPEC_FOLDER = re.compile(r"(.*[-_.])?specs?", re.IGNORECASE)
_SCRIPT = r"[cm]?[jt]sx?"
# Elsewhere, as in Python, Go and Java, a spec is everyday code.
_WRITES_SPECS = re.compile(rf"\.({_SCRIPT}|coffee|rb|lua|cr)")
_FILE = re.compile(
    rf"""(test_.*|.*_tests?|tests?|conftest)\.py
    |.*_test\.(go|rs|exs?|dart|rb|lua|clj|zig|sh)|(test_.*|.*_spec)\.(rb|lua|cr)|tests\.rs
    |(.*[-_.](test|spec|cy|e2e)|tests?|test[-_.].*|setup[tT]ests)\.{_SCRIPT}
    |(tests?([-_].*)?|.*[-_](unit)?tests?)\.(c|cc|cpp|cxx|h|hpp|sh|ps1|[rR]|jl|pl|erl|ml|nim|sql)
    |(.*[a-z0-9](Tests?|IT)|Test[A-Z].*)\.(java|kt|scala|cs|fs|swift|php|groovy|m)|.*[a-z0-9]Spec\.(scala|groovy|hs)
    |.*\.(t|snap|golden|ambr|feature|bats|phpt|[tT]ests\.ps1|approved\.\w+|verified\.\w+)""",
    re.VERBOSE,
)
_PICTURE = re.compile(r"\.(png|jpe?g|gif|webp|bmp|webm|mp4)", re.IGNORECASE)
_BASELINES = re.compile(r"(.*[-_])?(baselines?|expected|references?)([-_].*)?", re.IGNORECASE)
_SETTINGS = re.compile(
    r"\.?pytest\.(ini|toml)|tox\.(ini|toml)|noxfile\.py|(site|user)customize\.py|\.coveragerc|\.rspec|phpunit\.xml.*"
    r"|(jest|vitest|playwright|cypress|karma|ava)\.(conf|config|setup|workspace)\..*|\.(mocha|nyc|c8)rc.*|nextest\.toml"
    r"|(gnu)?makefile|\.?justfile|taskfile\.ya?ml|rakefile|\.npmrc|.*\.runsettings"
    r"|\.?mypy\.ini|pyrightconfig\.json|\.?ruff\.toml|\.flake8|\.?pylintrc|\.eslint(rc.*|ignore)|eslint\.config\..*"
    r"|biome\.jsonc?|\.oxlintrc\.json|\.?clippy\.toml|\.golangci\..*|\.shellcheckrc|\.rubocop\.yml|phpstan\.neon.*",
    re.IGNORECASE,
)
# These also say how the code is built, so only their part about tests and checkers counts.
_MIXED = re.compile(
    r"pyproject\.toml|setup\.cfg|package\.json|deno\.json|composer\.json|cargo\.toml|config\.toml|pom\.xml"
    r"|build\.gradle(\.kts)?|cmakelists\.txt|meson\.build|vite\.config\..*|[jt]sconfig.*\.json",
    re.IGNORECASE,
)
_ABOUT_TESTS = re.compile(
    r"test|jest|mocha|\bava\b|scripts|tasks|coverage|tox|skip|runner|addopts|mypy|pyright|ruff|flake8|lint",
    re.IGNORECASE,
)
_OF_TYPESCRIPTS_RIGOUR = re.compile(
    r'"(strict\w*|alwaysStrict|no(?!Emit)[A-Z]\w*|allowUn\w*|checkJs|skipLibCheck|exactOptional\w*|useUnknown\w*|suppress\w*'
    r'|extends|include|exclude|files)"\s*:\s*(\[[^\]]*\]|[^,}\s]+)'
)
_PYTHON_PATTERNS = re.compile(r"""(?m)^\s*python_files\s*[=:]\s*(\[[^\]]*\]|.*)|(?:\s-p|--pattern)[ =]+(\S*\*\S*)""")
_HOLDS_PYTHON_TESTS = re.compile(r"(?m)^\s*(async )?def test|TestCase\b")
_INTERPRETERS = re.compile(r"(ba|z|da)?sh|python[\d.]*|py|node|tsx|bun|ruby|perl|php|pwsh|powershell|source|\.")
_WORD = r"[^\s;&|<>()'\"]+"


SETTINGS_FILES = ("pytest.ini", ".pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg", "Makefile")


class Conventions(NamedTuple):
    """What a project's settings, and its check, add to the conventions of its languages."""

    patterns: Sequence[str] = ()
    runs_doctests: bool = False
    scripts: Container[PurePath] = ()


def conventions_in(check: str, settings: str) -> Conventions:
    """`settings` is the text of the project's `SETTINGS_FILES`, before and after the goal."""
    text = f"{check}\n{settings}"
    named = " ".join(map(" ".join, _PYTHON_PATTERNS.findall(text)))
    return Conventions(re.findall(r"[\w*?.-]+\.py", named), "doctest" in text, scripts_of(check))


def is_test(name: PurePath, conventions: Conventions = Conventions()) -> bool:  # noqa: B008
    """Tells a test, or a helper of one, by its path in the project."""
    folders = name.parts[:-1]
    if name in conventions.scripts or any(map(name.match, conventions.patterns)):
        return True
    if ("src", "main") in itertools.pairwise(folders):
        return False
    if _FILE.fullmatch(name.name) or any(map(_FOLDER.fullmatch, folders)):
        return True
    if is_picture(name):
        return any(map(_BASELINES.fullmatch, [*folders, name.stem]))
    is_in_specs = any(map(_SPEC_FOLDER.fullmatch, folders))
    return (is_in_specs and bool(_WRITES_SPECS.fullmatch(name.suffix))) or folders[:1] == ("t",)


def is_picture(name: PurePath) -> bool:
    return bool(_PICTURE.fullmatch(name.suffix))


def is_a_test_by_its_text(name: PurePath, old: str, new: str, conventions: Conventions) -> bool:
    if name.match("test*.py"):  # unittest's own pattern, which `testimonials.py` fits too.
        return bool(_HOLDS_PYTHON_TESTS.search(old) or _HOLDS_PYTHON_TESTS.search(new))
    is_prose = name.suffix in (".md", ".rst", ".txt")
    return is_prose and conventions.runs_doctests and inline.doctests_in(old) != inline.doctests_in(new)


def is_setting(name: PurePath) -> bool:
    return bool(_SETTINGS.fullmatch(name.name))


def has_other_settings(name: PurePath, old: str, new: str) -> bool:
    return bool(_MIXED.fullmatch(name.name)) and _settings_in(name, old) != _settings_in(name, new)


def names_in(check: str) -> set[PurePath]:
    return {PurePath(word.partition("::")[0].replace("\\", "/")) for word in re.findall(_WORD, check)}


def scripts_of(check: str) -> set[PurePath]:
    """The files that the check runs as programs, or that would take a program's place. It may only read the others."""
    found = set()
    for command in re.split(r"[;&|()\n]", check.replace("\\", "/")):
        words = [word for word in re.findall(_WORD, command) if not re.match(r"\w+=|-(?!m$)", word)]
        for before, word in zip(["sh", *words], words, strict=False):
            if before == "-m":
                found |= {f"{word}.py", f"{word}/__main__.py", f"{word}/__init__.py"}
            elif _INTERPRETERS.fullmatch(program_of(before)):
                found.add(word)
    return set(map(PurePath, found))


def _settings_in(name: PurePath, text: str) -> object:
    if name.match("?sconfig*.json"):  # It may have comments, which no reader of JSON takes.
        without_comments = re.sub(r'("(?:[^"\\]|\\.)*")|//.*|/\*(?s:.*?)\*/', r"\1", text)
        return sorted((key, "".join(value.split())) for key, value in _OF_TYPESCRIPTS_RIGOUR.findall(without_comments))
    with contextlib.suppress(ValueError, RecursionError):
        if parse := {".toml": tomllib.loads, ".json": lambda text: json.loads(text or "{}")}.get(name.suffix):
            return _about_tests(parse(text.removeprefix("\ufeff")))
    sections = re.findall(r"(?ms)^\[(?:tool:pytest|mypy|flake8).*?(?=^\[|\Z)", text)
    return [*sections, *(line.strip() for line in text.splitlines() if _ABOUT_TESTS.search(line))]


def _about_tests(table: Any) -> dict[str, object]:
    parts = table.items() if isinstance(table, dict) else []
    kept = {
        key: value if _ABOUT_TESTS.search(key) else _about_tests(value) for key, value in parts if "ependenc" not in key
    }
    return {key: value for key, value in kept.items() if value != {}}
