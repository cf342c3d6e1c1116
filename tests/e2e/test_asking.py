"""Plans, pickers, approvals, questions and steering."""

import threading

import pytest

from rig.client import eventually, pick
from rig.model import call, escalate, filler, hold, say, shell
from rig.samples import card_text, diffs, rendered

PLAN = "# Split the parser\n\n1. Move the lexer."
DATABASE = {"id": "q", "question": "Which database?", "options": [{"label": "SQLite"}, {"label": "Postgres"}]}
CHECKS = {"id": "q2", "question": "Which checks?", "options": [{"label": x} for x in "ABC"], "multi_select": True}
NAME = {"id": "q3", "question": "What name?"}


def write(path, level="danger-full-access"):
    return [call("write", file_path=str(path), content="new\n", **escalate(level))]


def test_a_plan_is_sent_back_and_then_approved(thread, model):
    model.script(*[[call("exit_plan_mode", plan=PLAN)]] * 2, [say("Implementing.")])
    thread.client.on_permission(pick("Keep planning"))
    assert thread.prompt("/plan split it").stop == "end_turn"
    assert card_text(thread.permissions[0]["toolCall"]) == PLAN
    assert thread.value("mode") == "plan" and len(model.requests) == 1
    thread.client.on_permission(pick("allow_once"))
    turn = thread.prompt("keep the old name")
    assert "Implementing." in turn.text and card_text(turn.cards[0]) == PLAN
    assert turn.of("current_mode_update")[-1]["currentModeId"] == thread.value("mode") == "default"


def test_keeping_on_planning_hands_over_to_the_user_even_in_a_goal(thread, model):
    thread.prompt("/plan")
    model.script([call("exit_plan_mode", plan=PLAN)])
    thread.client.on_permission(pick("Keep planning"))
    assert "/goal resume" in thread.prompt("/goal split it").text and len(model.requests) == 1


def test_pickers_change_the_running_turn(thread, model, work):
    gate = threading.Event()
    model.script([hold(gate), call("write", file_path="made.txt", content="x")])
    request = thread.begin("go")
    assert eventually(lambda: model.requests)
    thread.request("session/set_mode", modeId="plan")
    thread.choose("permission", "read-only")
    assert thread.value("mode") == "plan" and "read-only" in thread.prompt("/permission").text
    gate.set()
    thread.finish(request)
    assert not (work / "made.txt").exists() and "You are in plan mode" in model.last() + model.last("system")


def test_an_approval_shows_what_an_overwrite_would_destroy(thread, model, work):
    outside = work.with_suffix(".txt")
    outside.write_text("old\n", newline="")
    model.script([call("read", file_path=str(outside))], write(outside))
    thread.client.on_permission(pick("reject_once"))
    thread.prompt("go")
    (asked,) = thread.permissions
    assert [(diff["oldText"], diff["newText"]) for diff in diffs(asked["toolCall"])] == [("old\n", "new\n")]
    assert "Needs the __parent__ folder" in rendered(card_text(asked["toolCall"]))
    assert [option["kind"] for option in asked["options"]] == ["allow_once", "allow_always", "reject_once"]
    assert outside.read_text() == "old\n"


def test_always_covers_one_tool_at_one_level_in_one_thread(client, thread, model, work):
    thread.choose("permission", "read-only")
    client.on_permission(pick("allow_always"))
    model.script(write(work / "1", "workspace-write"), write(work / "2", "workspace-write"))
    thread.prompt("go")
    assert len(thread.permissions) == 1
    client.on_permission(pick("reject_once"))
    model.script(write(work / "3"), [shell("ls # four", **escalate("workspace-write"))])
    thread.prompt("go")
    assert len(thread.permissions) == 3 and thread.permissions[2]["toolCall"]["title"] == "ls # four"
    other = client.new()
    other.choose("permission", "read-only")
    model.script(write(work / "5", "workspace-write"))
    other.prompt("go")
    assert sorted(path.name for path in work.iterdir()) == ["1", "2"]


@pytest.mark.parametrize(
    "answer",
    [{"outcome": {"outcome": "cancelled"}}, {"outcome": {"outcome": "selected", "optionId": "yes"}}, {}, "error"],
    ids=["cancelled", "unknown", "empty", "error"],
)
def test_only_an_offered_button_approves(thread, model, work, answer):
    if answer != "error":
        thread.client.on_permission(lambda _: answer)
    model.script(write(work.with_suffix(".txt")))
    assert thread.prompt("go").cards[0]["status"] == "failed" and not work.with_suffix(".txt").exists()


def test_cancel_withdraws_an_open_approval(thread, model, work):
    thread.client.on_permission(lambda _: None)
    model.script(write(work.with_suffix(".txt")))
    request, start = thread.begin("go"), len(thread.client.wire)
    thread.client.until(lambda: thread.permissions)
    thread.cancel()
    assert thread.finish(request).cards[0]["status"] == "failed"
    assert any(message.get("method") == "$/cancel_request" for message in thread.client.wire[start:])


def test_questions_use_a_form(thread, model):
    content = {"choice1": "Postgres", "choice2": ["A", "C"], "text3": "解析器"}
    thread.client.answers["elicitation/create"] = lambda _: {"action": "accept", "content": content}
    model.script([call("ask_user_question", questions=[DATABASE, CHECKS, NAME])])
    thread.prompt("go")
    fields = thread.received("elicitation/create")[0]["requestedSchema"]["properties"]
    assert [fields[name]["type"] for name in content] == ["string", "array", "string"]
    assert all(model.heard(part) for part in ['"selected":["Postgres"]', '"selected":["A","C"]', '"custom":"解析器"'])


def test_questions_fall_back_on_buttons_and_on_typing(bare, model):
    clicks = iter(["Postgres", "C", "A", "Done"])
    bare.on_permission(lambda params: pick(next(clicks))(params))
    model.script(*([call("ask_user_question", questions=asked)] for asked in ([DATABASE, CHECKS], [NAME])))
    turn = bare.new().prompt("go")
    assert model.heard('"selected":["Postgres"]') and model.heard('"selected":["C","A"]')
    assert "What name?" in turn.text and len(model.requests) == 2


def test_steering(thread, model):
    def steer(text, **more):
        return thread.client.finish(thread.begin(text, method="_session/steering", **more))["outcome"]

    assert steer("not now", _meta={"steering": {"idleBehavior": "promptRequired"}}) == "promptRequired"
    gate = threading.Event()
    model.script([hold(gate), say("Before.")], [say("After.")], [say("Alone.")])
    request = thread.begin("go")
    assert eventually(lambda: model.requests)
    assert steer("use tabs") == steer("/permission read-only") == "injected"
    gate.set()
    assert "After." in thread.finish(request).text and model.heard("use tabs")
    assert steer("more") == "startedNewTurn"
    thread.await_text("Alone.")
    assert not model.heard("not now") and not model.heard("/permission")


@pytest.mark.parametrize("action", ["decline", "cancel"])
def test_a_form_that_is_not_accepted_is_no_answer(thread, model, action):
    thread.client.answers["elicitation/create"] = lambda _: {"action": action, "content": {"choice1": "Postgres"}}
    model.script([call("ask_user_question", questions=[DATABASE])])
    assert "Answer in your next message" in thread.prompt("go").text and len(model.requests) == 1


def test_picking_the_same_model_again_keeps_the_effort(thread):
    thread.choose("reasoning_effort", "low")
    thread.choose("model", thread.value("model"))
    assert "effort low" in thread.prompt("/status").text


def test_a_message_steered_in_during_a_command_is_in_the_replay(client, thread, model):
    gate = threading.Event()
    model.script(*[[say(filler(6000))]] * 2, [hold(gate), say("A summary.")], [say("Tabs it is.")])
    thread.prompt("one"), thread.prompt("two")
    request = thread.begin("/compact")
    assert eventually(lambda: len(model.requests) == 3)
    client.finish(thread.begin("use tabs", method="_session/steering"))
    gate.set()
    thread.finish(request)
    thread.await_text("Tabs it is.")
    thread.prompt("/plan split it")
    thread.request("session/close")
    assert client.reopen(thread).replay.words("user_message_chunk") == "onetwo/compactuse tabs/plan split it"


def test_an_allowed_command_is_allowed_at_that_level_alone(client, thread, model):
    thread.choose("permission", "read-only")
    client.on_permission(lambda params: pick(params["options"][2]["name"])(params))
    for level, asked in [("workspace-write", 1), ("workspace-write", 1), ("danger-full-access", 2)]:
        model.script([shell("true", **escalate(level))])
        thread.prompt("go")
        assert len(thread.permissions) == asked
