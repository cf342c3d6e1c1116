from pathlib import PurePath

import pytest

from dsh_acp_commands.goals.proof import inline, kinds


@pytest.mark.parametrize(
    "name",
    [
        "tests/data/a.json",
        "pkg/a_test.go",
        "src/a.spec.ts",
        "src/__snapshots__/a.js.snap",
        "conftest.py",
        "a/FooTest.java",
    ],
)
def test_tests_and_their_helpers(name):
    assert kinds.is_test(PurePath(name))


@pytest.mark.parametrize(
    "name", ["src/contest.py", "latest/a.py", "src/Request.java", "specs/plan.md", "attestation.rs"]
)
def test_code(name):
    assert not kinds.is_test(PurePath(name))


@pytest.mark.parametrize(
    ("name", "old", "new", "counts"),
    [
        ("package.json", '{"scripts": {"test": "jest"}}', '{"scripts": {"test": "true"}}', True),
        ("package.json", "{}", '{"devDependencies": {"jest": "1"}, "version": "2"}', False),
        ("Cargo.toml", "[package]", "[package]\nautotests = false", True),
        ("pyproject.toml", "", '[project]\ndependencies = ["pytest"]', False),
        ("setup.cfg", "[tool:pytest]\n", "[tool:pytest]\nmarkers = a\n", True),
    ],
)
def test_only_the_part_about_tests_counts_in_a_projects_file(name, old, new, counts):
    assert kinds.has_other_settings(PurePath(name), old, new) == counts


def test_a_script_of_the_checks_is_a_test_and_a_file_that_it_reads_is_not():
    found = kinds.scripts_of("CI=1 ./run.sh a.txt && uv run python -u verify.py b.txt; grep -q yes ok")
    assert {"run.sh", "verify.py"} <= set(map(str, found)) and not {"a.txt", "b.txt", "ok"} & set(map(str, found))


def test_rusts_own_tests_are_parted_from_its_code():
    tests = '#[cfg(test)]\nmod tests {\n#[test]\nfn adds() { assert!(add(), "}"); }\n}'

    def units(text):
        return inline.parted(PurePath("a.rs"), text, runs_doctests=False)[2]

    assert units(f"fn add() {{}}\n{tests}") == units(f"fn fixed() {{}}\n{tests}\nfn later() {{}}")
    assert units(tests) != units(tests.replace("assert!", "drop"))


def test_names_that_only_look_like_tests_are_code_and_the_projects_settings_count():
    assert not any(kinds.is_test(PurePath(name)) for name in ("tool_spec.py", "src/main/java/LoadTest.java"))
    conventions = kinds.conventions_in("pytest", '[tool.pytest.ini_options]\npython_files = "check_*.py"\n')
    assert kinds.is_test(PurePath("check_sums.py"), conventions) and not kinds.is_test(PurePath("check_sums.py"))
