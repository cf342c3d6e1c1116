"""Both sides hear of a hook that was put back, and the user can have it after all."""

import pytest
from filelock import FileLock

from dsh_acp_commands.disk.folders import project_key

from rig.client import eventually, pick
from rig.model import call, shell, write
from rig.platforms import needs_bash
from rig.project import repository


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
    with FileLock(next(shared.home.glob(f"**/git-guard/{project_key(work)}/lock"))):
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
