"""Tells a project's tests, their helpers and their settings from its code. No I/O."""

import contextlib
import json
import re
import tomllib
from pathlib import PurePath
from typing import Any

from dsh_acp_commands.access.command_line import program_of

_FOLDER = re.compile(
    r"(.*[-_.])?(tests?|specs?)|__(tests|mocks|snapshots|fixtures)__|test[-_]?(data|utils?|helpers?|support)"
    r"|fixtures|snapshots|e2e|cypress|测试",
    re.IGNORECASE,
)
_FILE = re.compile(
    r"(?i:tests?[-_.].*|.*[-_.](tests?|spec)\.[\w.]+|conftest\.py|setuptests\.\w+|.*\.(snap|golden|ambr|feature|bats))"
    r"|.*[a-z0-9](Tests?|Spec|IT)\.(java|kt|scala|cs|swift|php|groovy)"
)
_SETTINGS = re.compile(
    r"\.?pytest\.(ini|toml)|tox\.(ini|toml)|noxfile\.py|(site|user)customize\.py|\.coveragerc|\.rspec|phpunit\.xml.*"
    r"|(jest|vitest|playwright|cypress|karma|ava)\.(conf|config|setup|workspace)\..*|\.(mocha|nyc|c8)rc.*|nextest\.toml"
    r"|(gnu)?makefile|\.?justfile|taskfile\.ya?ml|rakefile|\.npmrc|.*\.runsettings",
    re.IGNORECASE,
)
# These also list the code's dependencies, so only their part about tests counts.
_MIXED = re.compile(
    r"pyproject\.toml|setup\.cfg|package\.json|deno\.json|composer\.json|cargo\.toml|config\.toml|pom\.xml"
    r"|build\.gradle(\.kts)?|cmakelists\.txt|vite\.config\..*",
    re.IGNORECASE,
)
_ABOUT_TESTS = re.compile(r"test|jest|mocha|\bava\b|scripts|tasks|coverage|tox|skip|runner|addopts", re.IGNORECASE)
_INTERPRETERS = re.compile(r"(ba|z|da)?sh|python[\d.]*|py|node|tsx|bun|ruby|perl|php|pwsh|powershell|source|\.")
_WORD = r"[^\s;&|<>()'\"]+"


def is_test(name: PurePath) -> bool:
    """For a test or a helper of one. `name` starts in the project."""
    is_prose = name.suffix.lower() in (".md", ".rst") and "spec" in str(name.parent).lower()
    return not is_prose and (bool(_FILE.fullmatch(name.name)) or any(map(_FOLDER.fullmatch, name.parts[:-1])))


def is_setting(name: PurePath) -> bool:
    return bool(_SETTINGS.fullmatch(name.name))


def may_hold_tests(name: PurePath, check: str) -> bool:
    """Whether only its text can tell."""
    return bool(_MIXED.fullmatch(name.name)) or name.suffix == ".rs" or ("doctest" in check and name.suffix == ".py")


def has_other_settings(name: PurePath, old: str, new: str) -> bool:
    return bool(_MIXED.fullmatch(name.name)) and _settings_in(name, old) != _settings_in(name, new)


def has_other_inline_tests(name: PurePath, old: str, new: str) -> bool:
    """Rust and doctests keep tests inside the source, where the two cannot be taken apart."""
    pattern = {".rs": r"#\[(?:cfg\(test\)|(?:\w+::)?test\b)(?s:.*)", ".py": r"(?m)^\s*>>>.*\n.*"}.get(name.suffix)
    return pattern is not None and re.findall(pattern, old) != re.findall(pattern, new)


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
    with contextlib.suppress(ValueError, RecursionError):
        if parse := {".toml": tomllib.loads, ".json": lambda text: json.loads(text or "{}")}.get(name.suffix):
            return _about_tests(parse(text.removeprefix("\ufeff")))
    sections = re.findall(r"(?ms)^\[tool:pytest\].*?(?=^\[|\Z)", text)
    return [*sections, *(line.strip() for line in text.splitlines() if _ABOUT_TESTS.search(line))]


def _about_tests(table: Any) -> dict[str, object]:
    parts = table.items() if isinstance(table, dict) else []
    kept = {
        key: value if _ABOUT_TESTS.search(key) else _about_tests(value) for key, value in parts if "ependenc" not in key
    }
    return {key: value for key, value in kept.items() if value != {}}
