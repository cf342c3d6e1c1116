"""A profile that its user has changed in several ways."""

import json
import threading

import pytest

from rig.client import RpcError, eventually
from rig.model import by_prompt, call, edit, hold, refuse, say
from rig.world import World

PRESETS = {
    "workspace-write": {"sandbox": "workspace-write", "approval": "ask"},
    "yolo": {"sandbox": "danger-full-access", "approval": "never"},
}


@pytest.fixture(scope="module")
def shared():
    (world := World()).patch(
        {"id": "permission", "config": {"presets": PRESETS}},
        {"id": "plan-mode", "disabled": True},
        {"id": "session-title-llm", "disabled": True},
        {"id": "agent-instructions", "config": {"maxBytes": 9999, "instructionFileCandidates": ["MINE.md"]}},
        {"id": "tool-subagent", "config": {"provider": "spawn", "toolName": "subagent", "maxDepth": 2}},
        {"id": "llm-deepseek", "config": {"retryPolicy": {"mode": "normal", "maxRetries": 0}}},
    )
    yield from world.checked()


def test_picking_no_sandbox_is_announced_and_own_presets_are_offered(thread):
    assert [choice["value"] for choice in thread.options()["permission"]["options"]] == list(PRESETS)
    thread.choose("permission", "yolo")
    assert "No sandbox" in thread.updates().text and thread.value("permission") == "yolo"


def test_a_thread_that_starts_with_no_sandbox_says_so_before_any_reply(world):
    world.env["DSH_PERMISSION_MODE"] = "danger-full-access"
    thread = world.open()
    assert thread.prompt("hi").text.strip() == "pong" and thread.updates().text.startswith("**No sandbox:**")


def test_the_title_request_can_be_turned_off(thread, model):
    thread.prompt("hi")
    assert not eventually(lambda: model.titles, 1)


def test_a_profile_without_plan_mode_loses_only_that(thread, model, work):
    assert "plan" not in thread.menu() and "mode" not in thread.options() and "modes" not in thread.opened
    model.script([call("glob", pattern="*")])
    assert thread.prompt("hi").text == "pong"


def test_rules_join_the_users_own_list_and_a_skipped_skill_is_named_once(client, model, work):
    for name in ("MINE.md", ".rules"):
        (work / name).write_text(f"Rule of {name}")
    (skill := work / ".agents/skills/tidy").mkdir(parents=True)
    (skill / "SKILL.md").write_text("---\nname: tidy\ndescription: Two steps: sort\n---\nSort.\n")
    thread = client.new()
    said = thread.prompt("hi").text + thread.prompt("hi").text
    assert model.heard("Rule of MINE.md") and model.heard("Rule of .rules")
    assert said.count(f"{skill / 'SKILL.md'}`: invalid YAML") == 1
    (neighbour := work.with_name(f"{work.name}-2")).mkdir()
    assert thread.client.new(cwd=str(neighbour)).prompt("hi").text == "pong"


def test_nested_subagents_show_their_steps_and_diffs_under_one_card(thread, model, work):
    (work / "a.py").write_text("old\n")
    gate = threading.Event()
    read, change = edit(work / "a.py", "old", "new")
    model.default = by_prompt(
        TOP=[[call("subagent", description="Look", prompt="MIDDLE")]],
        MIDDLE=[[call("subagent", description="Dig", prompt="DEEP")], [say("Waiting.")], [say("Final report.")]],
        DEEP=[read, [hold(gate), *change]],
    )
    request = thread.begin("TOP")
    thread.client.until(lambda: "Waiting." in json.dumps(thread.updates().cards))
    assert not eventually(lambda: thread.updates().cards[0]["status"] != "in_progress", 1)
    gate.set()
    (card,) = thread.finish(request).cards
    steps, report, _, diff = card["content"]
    assert steps["content"]["text"].splitlines()[1:] == ["  - ✓ `Read a.py`", "  - ✓ `Edit a.py`"]
    assert (card["status"], report["content"]["text"], diff["newText"]) == ("completed", "Final report.", "new")
    thread.request("session/close")
    assert thread.client.reopen(thread).replay.cards == [card]


@pytest.mark.parametrize(("status", "step"), [(402, "Top up"), (404, "base URL")])
def test_deepseeks_own_failures_have_a_next_step_too(thread, model, work, status, step):
    model.default = [refuse(status, "No")]
    with pytest.raises(RpcError, match=f"deepseek-official at {model.url}.*{step}"):
        thread.prompt("hi")
