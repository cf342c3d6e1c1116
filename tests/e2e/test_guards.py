"""A guard that cannot do its job fails closed."""

import pytest

from dsh_acp_commands.disk.folders import project_key

from rig.client import RpcError
from rig.model import end_goal, refuse, shell, write
from rig.world import altered, impatient


def test_a_check_that_timed_out_has_not_passed(lend, model):
    thread = lend(argv=impatient(CHECK=0.5)).new()
    assert "was ended after" in thread.prompt("/check sleep 60").text
    model.script(*end_goal()[:2], [refuse(400, "enough")])
    with pytest.raises(RpcError):
        thread.prompt("/goal finish")
    assert "Goal complete" not in thread.updates().text and "The goal is not complete" in model.last()


def test_no_goal_completes_while_the_rules_file_is_damaged(shared, model, thread, work):
    thread.prompt("/check ls")
    (file := next(shared.home.rglob(f"access/{project_key(str(work))}.json"))).write_text("{")
    model.script(*end_goal())
    text = thread.prompt("/goal finish").text
    file.unlink()
    assert "its check cannot be read" in text and "Goal complete" not in text


def test_a_call_with_no_ruling_does_not_run(lend, model, work):
    argv = altered("session.features", Features=None)
    argv[-1] = argv[-1].replace("vars(module).update({'Features': None})", "module.Features._rule_on = silent")
    argv[-1] = f"async def silent(*_): pass\n{argv[-1]}"
    model.script([shell("touch ran")], [write("written", "x")])
    lend(argv=argv).new().prompt("go")
    assert not list(work.iterdir()) and model.last().count("could not judge") == 2
