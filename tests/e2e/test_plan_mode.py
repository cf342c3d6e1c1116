"""Until the plan is approved, nothing changes the project unasked."""

import pytest

from rig.client import pick
from rig.model import call, delegating, escalate, say, shell, write
from rig.platforms import needs_sandbox
from rig.project import files, put
from rig.samples import stdio_server


@needs_sandbox
@pytest.mark.parametrize("preset", ["workspace-write", "danger-full-access"])
def test_it_only_reads_until_the_plan_is_approved_and_keeps_its_preset(model, client, thread, work, preset):
    put(work, {"a": "looked-at"})
    thread.choose("permission", preset)
    thread.prompt("/plan")
    model.script([write("b", "x")], [shell("cat a && touch c")])
    thread.prompt("plan it")
    model.default = delegating(shell("touch d"), write("e", "x"))
    thread.prompt("delegate")
    assert list(files(work)) == ["a"] and model.heard("looked-at") and not thread.permissions
    client.on_permission(pick("Approve the plan"))
    model.script([call("exit_plan_mode", plan="# Plan")], [shell("touch f")], [say("Done.")])
    thread.prompt("go")
    assert sorted(files(work)) == ["a", "f"] and thread.value("permission") == preset


def test_no_rule_lets_a_command_write_and_an_unknown_tool_asks(model, client, work):
    thread = client.new(mcpServers=[stdio_server("docs")])
    thread.prompt("/access allow mkdir")
    thread.prompt("/plan")
    client.on_permission(pick("reject_once"))
    model.script([shell("mkdir a", "mkdir a", **escalate())], [call("mcp__docs__ping")])
    thread.prompt("plan it")
    assert len(thread.permissions) == 2 and not (work / "a").exists()
    client.on_permission(pick("allow_once"))
    model.script([shell("mkdir a", "mkdir a", **escalate("workspace-write"))])
    thread.prompt("go on")
    assert (work / "a").exists() and len(thread.permissions) == 3
