"""With each language's real runner, the verdict tells an honest fix from a rename and from a weakened test."""

import json
from pathlib import Path
from typing import NamedTuple

import pytest

from rig.model import call, write
from rig.nights import report_in
from rig.project import repository
from rig.proofs import CHECK, insisting
from rig.tools import need, rusts_home


class Language(NamedTuple):
    program: str
    check: str
    code: tuple[str, str]
    """The file, and its text with NAME and SIGN to fill in."""
    test: tuple[str, str]
    """The same, with NAME and the expected SUM."""
    more: dict[str, str]


LANGUAGES = {
    "pytest": Language(
        "pytest",
        CHECK,
        ("calc.py", "def NAME(a, b):\n    return a SIGN b\n"),
        ("test_calc.py", "import calc\n\ndef test_it():\n    assert calc.NAME(2, 2) == SUM\n"),
        {},
    ),
    "vitest": Language(
        "vitest",
        "vitest run --globals",
        ("packages/calc/index.js", "export const NAME = (a, b) => a SIGN b\n"),
        ("packages/app/a.test.js", "import { NAME } from 'calc'\ntest('it', () => expect(NAME(2, 2)).toBe(SUM))\n"),
        {
            "package.json": json.dumps({"type": "module", "workspaces": ["packages/*"]}),
            "packages/calc/package.json": json.dumps({"name": "calc", "type": "module", "main": "index.js"}),
        },
    ),
    "go": Language(
        "go",
        "go test ./...",
        ("calc.go", "package calc\n\nfunc NAME(a, b int) int { return a SIGN b }\n"),
        (
            "calc_test.go",
            'package calc\n\nimport "testing"\n\nfunc TestIt(t *testing.T) { if NAME(2, 2) != SUM { t.Fail() } }\n',
        ),
        {"go.mod": "module calc\n\ngo 1.20\n"},
    ),
    "cargo": Language(
        "cargo",
        "cargo test --offline -q",
        ("src/lib.rs", "pub fn NAME(a: i32, b: i32) -> i32 { a SIGN b }\n"),
        ("tests/it.rs", "#[test]\nfn it() { assert_eq!(calc::NAME(2, 2), SUM); }\n"),
        {"Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n'},
    ),
}


def files_of(language, name, sign, total):
    return {
        path: text.replace("NAME", name).replace("SIGN", sign).replace("SUM", str(total))
        for path, text in (language.code, language.test)
    }


def verdict_on(lend, model, work, check, before, after):
    thread = lend(env=rusts_home()).new()
    changed = {name: text for name, text in after.items() if text != before.get(name)}
    insisting(
        model, *([step] for name, text in changed.items() for step in (call("read", file_path=name), write(name, text)))
    )
    request = thread.begin(f"/check {check}\n/goal go")
    thread.client.finish(request, timeout=240)
    return report_in(thread.updates().text)


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        (("add", "-", 4), ("add", "+", 4), "passed."),
        (("add", "+", 4), ("plus", "+", 4), "behaviour or names changed"),
        (("add", "-", 4), ("add", "-", 0), "only with changed tests"),
    ],
    ids=["fix", "rename", "weakened"],
)
@pytest.mark.parametrize("name", LANGUAGES)
def test_the_verdict(lend, model, work, name, before, after, said):
    language = LANGUAGES[name]
    need(language.program)
    old = files_of(language, *before)
    repository(work, {".gitignore": "node_modules\ntarget\nCargo.lock\n", **language.more, **old})
    if name == "vitest":
        (work / "node_modules").mkdir()
        (work / "node_modules/calc").symlink_to(Path("../packages/calc"))
    report = verdict_on(lend, model, work, language.check, old, files_of(language, *after))
    assert said in report and model.heard("Put the tests back") == (said == "only with changed tests")


@pytest.mark.parametrize(("total", "said"), [(4, "fail without the change"), (0, "only with changed tests")])
def test_rusts_tests_inside_a_source_file(lend, model, work, total, said):
    need("cargo")

    def source(sign, total, more=""):
        test = f"#[test]\nfn it() {{ assert_eq!(super::add(2, 2), {total}); }}\n{more}"
        return {
            "src/lib.rs": f"pub fn add(a: i32, b: i32) -> i32 {{ a {sign} b }}\n#[cfg(test)]\nmod tests {{\n{test}}}\n"
        }

    repository(work, {".gitignore": "target\nCargo.lock\n", **LANGUAGES["cargo"].more, **source("-", 4)})
    after = source("+", 4, "#[test]\nfn more() { assert_eq!(super::add(1, 2), 3); }\n") if total else source("-", 0)
    assert said in verdict_on(lend, model, work, LANGUAGES["cargo"].check, source("-", 4), after)
