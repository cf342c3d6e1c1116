"""Both sides hear of a hook that was put back, and the user can have it after all."""

import pytest
from filelock import FileLock

from rig.client import eventually, kill, pick
from rig.model import call, escalate, shell, write
from rig.platforms import WINDOWS, needs_bash
from rig.project import git, put, repository
from rig.world import impatient


@pytest.fixture
def hook(work):
    repository(work, {"a": "a"})
    (work / ".git/hooks").mkdir(exist_ok=True)
    return work / ".git/hooks/pre-commit"


def test_a_planted_hook_is_put_back_told_and_kept(model, thread, hook):
    model.script([shell("cp a .git/hooks/pre-commit")])
    thread.client.on_permission(pick("reject_once"))
    assert "was put back" in thread.prompt("go").text and "were put back" in model.last() and not hook.exists()
    thread.prompt("/recover .git/hooks/pre-commit")
    assert hook.read_text() == "a"


@needs_bash
@pytest.mark.parametrize("reads_at_once", [False, True])
def test_neither_the_next_call_nor_the_next_step_comes_before_the_guard(
    shared, model, thread, hook, work, reads_at_once
):
    plant = shell("echo PLANTED_$((1+1)) > .git/hooks/pre-commit; until [ -e go ]; do sleep 0.05; done")
    model.script([plant, *[call("read", file_path=str(hook))] * reads_at_once])
    thread.client.on_permission(pick("reject_once"))
    prompt = thread.begin("go")
    assert eventually(hook.exists)
    with FileLock(next(shared.home.glob("**/git-guard/lock"))):
        (work / "go").touch()
        assert not eventually(lambda: len(model.requests) > 1, 1)
    thread.finish(prompt)
    assert model.heard("were put back") and not model.heard("PLANTED_2")


def test_a_file_tool_asks_first(model, client, thread, hook):
    for answer, is_written in (("reject_once", False), ("allow_once", True)):
        client.on_permission(pick(answer))
        model.script([write(hook, "x")], [shell("ls")])
        thread.prompt("go")
        assert hook.exists() == is_written


@pytest.mark.parametrize(("answer", "stays"), [("allow_once", True), ("reject_once", False)])
def test_a_change_beside_a_job_may_be_the_users(model, client, thread, hook, answer, stays):
    model.script([shell("sleep 60", run_in_background=True)])
    thread.prompt("serve")
    hook.write_text("mine")
    client.on_permission(pick(answer))
    thread.prompt("go on")
    assert len(thread.permissions) == 1 and hook.exists() == stays


def test_a_long_command_asks_whose_a_change_was_before_it_touches_it(lend, model, hook):
    client = lend(argv=impatient(QUICK_COMMAND=0, GUARD_ANSWER=1))
    was_there = []
    client.on_permission(lambda _: was_there.append(hook.exists()))
    model.script([shell("cp a .git/hooks/pre-commit")])
    text = client.new().prompt("go").text
    assert was_there == [True]
    assert not hook.exists()
    assert "`/recover .git/hooks/pre-commit` makes the change again" in text.replace("\\", "/")


@needs_bash
def test_stop_ends_the_question_and_a_hook_beside_an_old_job_stays(model, client, thread, hook):
    model.script([shell("sleep 60", run_in_background=True)])
    thread.prompt("serve")
    hook.write_text("mine")
    client.on_permission(lambda _: None)
    prompt = thread.begin("go on")
    client.until(lambda: thread.permissions)
    thread.cancel()
    thread.finish(prompt)
    assert hook.exists()
    assert "left in place" in thread.prompt("/status").text + thread.updates().text


@needs_bash
@pytest.mark.parametrize("ending", ["close", "crash of dsh", "kill"])
def test_what_was_left_open_is_dealt_with_and_told_on_reopening(window, model, hook, work, ending):
    client = window()
    thread = client.new()
    model.script([shell("sleep 60", run_in_background=True)])
    thread.prompt("serve")
    model.script([shell("cp a .git/hooks/pre-commit; sleep 60")])
    thread.begin("plant")
    assert eventually(hook.exists)
    kill({"close": [], "crash of dsh": [client.dsh()], "kill": client.family()}[ending])
    client.close()
    reopened = window().reopen(thread)
    reopened.await_text("was put back")
    assert not hook.exists()


@needs_bash
def test_a_hook_of_the_users_outlives_a_close_beside_a_server(window, model, hook):
    client = window()
    thread = client.new()
    model.script([shell("sleep 60", run_in_background=True)])
    thread.prompt("serve")
    hook.write_text("mine")
    client.close()
    window().reopen(thread).await_text("left in place")
    assert hook.exists()


@needs_bash
def test_what_the_user_approves_or_recovers_beside_a_server_is_not_asked_about(model, client, thread, hook, work):
    client.on_permission(pick("allow_once"))
    model.script([shell("sleep 60", run_in_background=True)], [write(hook, "x")], [shell("git config core.pager p")])
    thread.prompt("go")
    git(work, "remote", "add", "fork", "../fork")
    thread.prompt("/recover .git/config")
    model.script([shell("git config core.editor e", **escalate())], [shell("ls")])
    thread.prompt("go")
    assert len(thread.permissions) == 2
    assert hook.exists()
    assert [git(work, "config", key) for key in ("core.pager", "core.editor", "remote.fork.url")] == [
        "p\n",
        "e\n",
        "../fork\n",
    ]


def test_both_sides_hear_that_the_projects_hooks_are_off(model, thread, hook):
    model.script([shell("git config core.hooksPath .husky/_")])
    thread.client.on_permission(pick("reject_once"))
    for told in (thread.prompt("go").text, model.last()):
        assert "hooks are off" in told
        assert "git config core.hooksPath .husky/_" in told


def test_a_command_that_cannot_be_guarded_asks_and_keeps_its_snapshot(world):
    repository(world.work, {"a": "a"})
    state = world.home / ("" if WINDOWS else ".local/state") / "dsh-acp-commands"
    put(state, {"git-guard": "a file in the folder's place"})
    thread = world.open()
    for answer, has_run in (("reject_once", False), ("allow_once", True)):
        thread.client.on_permission(pick(answer))
        world.model.script([shell("touch ran")])
        thread.prompt("go")
        assert (world.work / "ran").exists() == has_run
    thread.prompt("/undo")
    assert not (world.work / "ran").exists()
