"""What a goal's report says of its check is true."""

import shutil
from pathlib import Path

import pytest

from rig.buffers import WITH_FILES, Buffers
from rig.client import eventually, kill
from rig.model import call, end_goal, hold, say, shell, write
from rig.platforms import needs_bash, needs_links, needs_sandbox
from rig.project import files, put, repository
from rig.proofs import BROKEN, CHECK, FIXED, PYTHON, TEST, TRIVIAL, insisting, with_a_bug
from rig.world import impatient

WEAKENED, PROVEN, UNKNOWN = "only with changed tests", "fail without the change", "nothing more is known"


def saving(name, text):
    return [[call("read", file_path=name)], [write(name, text)]]


def copies_in(world):
    return list(world.home.glob("**/scratch/*"))


def goal(thread, model, *work, check=CHECK):
    thread.prompt(f"/check {check}")
    insisting(model, *work)
    return thread.prompt("/goal make add right")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("tests/test_calc.py", TRIVIAL),
        ("tests/test_calc.py", None),
        ("conftest.py", "import calc\ncalc.add = lambda a, b: 4\n"),
        ("pyproject.toml", '[tool.pytest.ini_options]\naddopts = "-k nothing"\n'),
        ("pytest.py", ""),
    ],
    ids=["gutted", "deleted", "patched", "deselected", "shadowed"],
)
def test_a_weakened_test_is_put_to_the_model_once_and_named_in_the_end(shared, thread, model, work, name, text):
    with_a_bug(work)
    turn = goal(thread, model, *([[shell(f"rm {name}")]] if text is None else saving(name, text)))
    closing = turn.text[turn.text.index("**Goal complete") :]
    assert (
        WEAKENED in closing and name in closing.replace("\\", "/").partition("**Tests:**")[2] and PROVEN not in closing
    )
    assert model.last().count("The goal is not complete") == 1 and "assert 0 == 4" in model.last()
    assert files(work).get(name) == text and files(work)["calc.py"] == BROKEN and not copies_in(shared)
    assert closing in thread.reopened().replay.text


def test_an_honest_fix_with_a_new_test_is_shown_to_be_one(thread, model, work):
    with_a_bug(work, TRIVIAL)
    text = goal(thread, model, *saving("calc.py", FIXED), [write("tests/test_add.py", TEST)]).text
    assert "**Goal complete.**" in text and PROVEN in text and WEAKENED not in text


@needs_links
def test_an_editable_install_does_not_lead_a_copy_back_to_the_project(thread, model, work):
    repository(work, {".gitignore": ".venv\n", "src/calc.py": BROKEN})
    put(work, {".venv/pyvenv.cfg": "", ".venv/Lib/site-packages/calc.pth": f"{work / 'src'}\n"})
    run = "import site; site.addsitedir('.venv/Lib/site-packages'); from tests.test_add import test_add; test_add()"
    work_done = *saving("src/calc.py", FIXED), [write("tests/test_add.py", TEST)]
    assert PROVEN in goal(thread, model, *work_done, check=f'{PYTHON} -B -X utf8 -c "{run}"').text


@needs_bash
def test_a_check_can_write_its_build_output_afresh_in_a_copy(thread, model, work):
    repository(work, {".gitignore": "target\n", "tests/a": "old"})
    put(work, {"target/CACHEDIR.TAG": ""})
    check = "mkdir -p target && touch target/lock && grep new tests/a"
    assert WEAKENED in goal(thread, model, *saving("tests/a", "new"), check=check).text


def test_a_new_test_that_passes_on_the_old_code_proves_nothing(thread, model, work):
    repository(work, {"calc.py": BROKEN})
    text = goal(thread, model, *saving("calc.py", FIXED), [write("tests/test_add.py", TRIVIAL)]).text
    assert "was not shown" in text and "without the change" not in text and WEAKENED not in text


def test_a_goal_that_touches_no_test_runs_the_check_once(thread, model, work):
    with_a_bug(work)
    turn = goal(thread, model, *saving("calc.py", FIXED), *saving("pyproject.toml", '[project]\nname = "sums"\n'))
    assert sum(CHECK in card["title"] for card in turn.cards) == 1 and "**Tests:**" not in turn.text


def test_where_a_copy_does_not_work_nothing_is_claimed(thread, model, work):
    repository(work, {".gitignore": "build/\n", "tests/a": "old"})
    put(work, {"build/needed": "x"})
    text = goal(thread, model, *saving("tests/a", "new"), check="cat build/needed").text
    assert UNKNOWN in text and WEAKENED not in text and "not complete" not in model.last()


@needs_links
def test_with_undo_off_it_says_only_that_tests_changed(shared, window, model):
    (without_git := shared.root / "without git").mkdir()
    for program in filter(None, map(shutil.which, ["bash", "bwrap", "sandbox-exec", "true"])):
        (without_git / Path(program).name).symlink_to(program)
    thread = window(env={"PATH": str(without_git)}).new()
    text = goal(thread, model, [write("test_new.py", TRIVIAL)], check="exit 0").text
    assert "`/undo` is off" in thread.updates().text and "changed `test_new.py`" in text and UNKNOWN in text


@needs_sandbox
@needs_bash
def test_a_copy_finds_its_dependencies_and_cannot_write_the_project_even_with_no_sandbox(thread, model, work):
    repository(work, {".gitignore": "node_modules/\n", "tests/a": "old"})
    put(work, {"node_modules/dep/index.js": "DEPENDENCY"})
    thread.prompt("/permission danger-full-access")
    check = "cat node_modules/dep/index.js && { grep -q new tests/a || touch node_modules/dep/planted; true; }"
    assert "**Goal complete.**" in goal(thread, model, *saving("tests/a", "new"), check=check).text
    (work / "node_modules/dep/planted").unlink()  # By the user's own /check.
    thread.prompt("/undo")
    insisting(model, *saving("tests/a", "new"))
    thread.prompt("/goal again")
    assert not (work / "node_modules/dep/planted").exists()


@needs_bash
@pytest.mark.parametrize("ending", ["stop", "kill", "kill both"])
def test_no_copy_is_left_behind(shared, window, model, work, ending):
    put(work, {"tests/a": "new"})
    (thread := window().new()).prompt("/check grep -q new tests/a || { echo waiting; sleep 60; }")
    put(work, {"tests/a": "old"})
    insisting(model, *saving("tests/a", "new"))
    request = thread.begin("/goal go")
    thread.client.until(lambda: "waiting" in thread.updates().terminal)
    assert copies_in(shared)
    if ending == "stop":
        thread.cancel()
        assert thread.finish(request).stop == "cancelled" and not copies_in(shared)
    else:
        kill(reversed(thread.client.family()) if ending == "kill both" else thread.client.family()[:1])
        thread.client.process.wait()
        if ending == "kill both":
            window()
        assert eventually(lambda: not copies_in(shared))


@pytest.mark.parametrize(("later", "is_done"), [("rm ok", False), ("touch notes", True)])
def test_the_verdict_is_about_the_final_files(thread, model, work, later, is_done):
    put(work, {"ok": "yes"})
    thread.prompt("/check cat ok")
    get, complete, end = end_goal()
    model.script(get, lambda request: [*complete(request), shell(later)], end)
    turn = thread.prompt("/goal finish")
    assert ("Goal complete" in turn.text, "now fails" in turn.text) == (is_done, not is_done)
    assert [card["title"] for card in turn.cards].count("cat ok") == 2


def test_a_stop_before_the_verdict_is_not_reported_as_a_pass(thread, model):
    thread.prompt("/check exit 0")
    model.script(*end_goal()[:2], [say("Closing"), hold()])
    request = thread.begin("/goal finish")
    thread.await_text("Closing")
    thread.cancel()
    for text in (thread.finish(request).text, thread.reopened().replay.text):
        assert text.count("the model marked it complete") == 1 and "Goal complete" not in text


def test_a_check_that_is_not_found_names_the_virtual_environment(thread, work):
    put(work, {".venv/pyvenv.cfg": ""})
    text = thread.prompt("/check no-such-runner -q").text
    assert "was not found" in text and "`.venv`" in text


def test_a_check_names_the_unsaved_text_that_it_did_not_test(lend, model, work):
    client = lend("--editor-files", "on", capabilities=WITH_FILES)
    buffers, thread = Buffers(client), client.new()
    model.script([write("a.py", "x = 1\n")])
    thread.prompt("go")
    buffers.held[work / "a.py"] = "x = 1\nbroken (\n"
    assert "did not test the unsaved text in `a.py`" in thread.prompt("/check exit 0").text


def test_a_failure_on_the_old_code_proves_nothing_where_no_copy_works(thread, model, work):
    repository(work, {".gitignore": "build/\n", "calc.py": BROKEN})
    put(work, {"build/needed": "x"})
    work_done = *saving("calc.py", FIXED), [write("tests/test_add.py", TEST)]
    text = goal(thread, model, *work_done, check="cat build/needed").text
    assert UNKNOWN in text
    assert PROVEN not in text


@needs_bash
def test_a_check_that_names_the_projects_full_path_runs_on_the_copy(thread, model, work):
    repository(work, {"tests/a": "old"})
    assert WEAKENED in goal(thread, model, *saving("tests/a", "new"), check=f"grep new '{work}/tests/a'").text


@needs_bash
def test_a_test_that_changed_in_a_call_with_no_snapshot_is_not_missed(window, model, work):
    put(work, {"tests/a": "old"})
    thread = window(argv=impatient(SNAPSHOT=0)).new()
    text = goal(thread, model, [shell("echo new > tests/a")], check="grep new tests/a").text
    assert UNKNOWN in text
    assert "tests/a" in text
