"""/linter"""

import importlib.util
import re

import pytest

from rig.model import call, edit, say, shell, write
from rig.project import put, repository
from rig.proofs import PYTHON
from rig.tools import need, rusts_home
from rig.world import impatient

RUFF = f"{PYTHON} -m ruff check --no-cache --isolated --select F"
needs_ruff = pytest.mark.skipif(not importlib.util.find_spec("ruff"), reason="ruff is not installed")


def findings_of(turn):
    return [card for card in turn.cards if "new findings" in card["title"]]


@needs_ruff
@pytest.mark.parametrize("shape", ["full", "concise"])
def test_only_new_findings_reach_the_model_and_a_card(thread, model, work, shape):
    put(work, {"src/a.py": "import old_one\nimport used\nused.call()\n"})
    thread.prompt(f"/linter {RUFF} --output-format {shape}")
    model.script(*edit("src/a.py", "used.call()", "pass"), [shell("echo 'import newer' > './-我的 b.py'")])
    turn = thread.prompt("go")
    assert re.findall(r"`(\w+)` imported but unused", model.last()) == ["used", "newer"], turn.text
    assert len(findings_of(turn)) == 2 and "`used` imported" in thread.reopened().replay.terminal


def test_a_clean_run_and_a_file_of_another_language_add_nothing(thread, model):
    thread.prompt(f"/linter {RUFF}")
    model.script([write("a.py", "x = 1\n"), write("notes.txt", "not ( Python")])
    assert not findings_of(thread.prompt("go")) and "linter" not in model.last()


@pytest.mark.parametrize(("linter", "said"), [("no-such-linter", "failed"), ("sleep 60 #", "took over")])
def test_a_broken_or_slow_linter_is_named_once(lend, model, linter, said):
    thread = lend(argv=impatient(LINTER=3 if said == "took over" else 30)).new()
    thread.prompt(f"/linter {linter}")
    model.script(*([write(name, "x")] for name in "abc"), [say("Done.")])
    text = thread.prompt("go").text
    assert text.count("**The linter") == 1 and said in text and text.endswith("Done.") and "linter" not in model.last()


def test_it_is_shown_and_dropped(thread):
    thread.prompt("/linter `ruff check`")
    assert "`ruff check`." in thread.reopened().prompt("/linter").text
    assert "has no linter" in thread.prompt("/linter off").text


PYTHON_CASE = "a.py", "print(old_one)\n", "print(new_one)\n", {}
SCRIPT_CASE = "a.js", "const old_one = 1\n", "const new_one = 2\n"
TYPESCRIPT_CASE = (
    "a.ts",
    "export function a(old_one) {}\n",
    "export function b(new_one) {}\n",
    {"tsconfig.json": '{"compilerOptions": {"strict": true, "types": []}}'},
)
RUST_CASE = (
    "src/lib.rs",
    "pub fn a(old_one: i32) {}\n",
    "pub fn b(new_one: i32) {}\n",
    {
        "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n',
        ".gitignore": "target\nCargo.lock\n",
    },
)
GO_CASE = (
    "a.go",
    "package a\n\nfunc A(old_one int) { old_one = old_one }\n",
    "func B(new_one int) { new_one = new_one }\n",
    {"go.mod": "module a\n\ngo 1.20\n"},
)
REAL_LINTERS = {
    "ruff check": PYTHON_CASE,
    "flake8": PYTHON_CASE,
    "pylint": PYTHON_CASE,
    "pyflakes": PYTHON_CASE,
    "mypy": PYTHON_CASE,
    "pyright": PYTHON_CASE,
    "eslint": (*SCRIPT_CASE, {"eslint.config.mjs": "export default [{rules: {'no-unused-vars': 'error'}}]"}),
    "oxlint": (*SCRIPT_CASE, {}),
    "biome lint": (
        "a.js",
        "export function a() { const old_one = 1 }\n",
        "export function b() { const new_one = 1 }\n",
        {},
    ),
    "shellcheck": ("a.sh", "#!/bin/sh\nold_one=1\n", "new_one=1\n", {}),
    "tsc --noEmit": TYPESCRIPT_CASE,
    "tsgo --noEmit": TYPESCRIPT_CASE,
    "go vet ./...": GO_CASE,
    "cargo check --offline": RUST_CASE,
    "cargo clippy --offline": RUST_CASE,
}


@pytest.mark.parametrize("linter", REAL_LINTERS)
def test_each_linter_that_we_know_tells_the_new_finding_and_not_the_old_one(lend, model, work, linter):
    program, _, options = linter.partition(" ")
    found = need(program, *(["cargo-clippy"] if "clippy" in options else []))
    name, old, added, more = REAL_LINTERS[linter]
    repository(work, {name: old, **more})
    thread = lend(argv=impatient(LINTER=60), env=rusts_home()).new()
    thread.prompt(f"/linter {found} {options}")
    head, _, last_line = old.rstrip("\n").rpartition("\n")
    model.script([call("read", file_path=name)], [write(name, f"{head}\n{added}{last_line}\n".lstrip("\n"))])
    turn = thread.prompt("go")
    told = [line for line in turn.terminal.splitlines() if not re.match(r"\s*\d* *[|│]", line)]
    assert "new_one" in "".join(told) and "old_one" not in "".join(told), turn.text


@needs_ruff
def test_a_new_finding_is_told_among_a_thousand_old_ones(thread, model, work):
    old = "".join(f"import old_{number}\n" for number in range(1000))
    put(work, {"a.py": f"x = 1\n{old}"})
    thread.prompt(f"/linter {RUFF}")
    model.script(*edit("a.py", "x = 1", "import newer\nx = 1"))
    assert re.findall(r"`(\w+)` imported but unused", thread.prompt("go").terminal) == ["newer"]


def test_pycodestyle_gets_only_python_and_tells_only_the_new_finding(thread, model, work):
    put(work, {"a.py": "old=1\n"})
    thread.prompt(f"/linter {need('pycodestyle')}")
    model.script([write("notes.md", "a=1 ")], *edit("a.py", "old=1", "new = ( 1)\nold=1"))
    assert re.findall(r"[EW]\d{3}", thread.prompt("go").terminal) == ["E201"]
