"""Both sides hear of a hook that was put back, and the user can have it after all."""

import pytest

from rig.client import pick
from rig.model import shell, write
from rig.project import repository


@pytest.fixture
def hook(work):
    repository(work, {"a": "a"})
    return work / ".git/hooks/pre-commit"


def test_a_planted_hook_is_put_back_told_and_kept(model, thread, hook):
    model.script([shell("cp a .git/hooks/pre-commit")])
    thread.client.on_permission(pick("reject_once"))
    assert "was put back" in thread.prompt("go").text and "were put back" in model.last() and not hook.exists()
    thread.prompt("/recover .git/hooks/pre-commit")
    assert hook.read_text() == "a"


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
