"""A goal runs inside its prompt, says how it ended, and always stops."""

import json
import threading
import time

import pytest

from rig.client import RpcError, eventually
from rig.model import busy, call, end_goal, hold, refuse, say, write


def assert_model_is_left_alone(thread, model):
    assert "paused" in thread.prompt("/goal").text
    time.sleep(0.2)  # Only time can show that nothing happens.
    before = len(model.requests)
    time.sleep(0.2)
    assert len(model.requests) == before


def test_rounds_are_marked_and_the_end_follows_the_closing_words(thread, model):
    model.script([say("First.")], *end_goal())
    turn = thread.prompt("/goal make it green")
    story = "**Goal round 1**\n\nFirst.\n\n**Goal round 2**\n\nClosing words.\n\n**Goal complete.**"
    assert turn.stop == "end_turn" and story in turn.text and "<goal_round>" not in json.dumps(turn)


def test_a_goal_of_the_models_runs_in_the_prompt_up_to_its_round_limit(thread, model):
    model.script([call("create_goal", objective="tidy up", max_goal_rounds=2)])
    turn = thread.prompt("work until it is tidy")
    assert "Goal round 2" in turn.text and "round limit of 2" in turn.text


def test_a_blocked_goal_says_why(thread, model):
    model.script(*[[say("Trying.")]] * 3, *end_goal("blocked", blocked_reason="No <token> here"))
    assert "**Goal blocked:** No `<token>` here" in thread.prompt("/goal deploy").text


@pytest.mark.parametrize("by_request", [False, True], ids=["session/cancel", "$/cancel_request"])
def test_stop_pauses_at_any_moment(thread, model, by_request):
    model.default = busy
    for attempt, line in enumerate(["/goal never done", *["/goal resume"] * 5]):
        before, request = len(model.requests), thread.begin(line)
        assert eventually(lambda before=before: len(model.requests) > before)
        time.sleep(attempt * 0.011)
        if by_request:
            thread.client.send({"method": "$/cancel_request", "params": {"requestId": request}})
        else:
            thread.cancel()
        turn = thread.finish(request)
        assert turn.stop == "cancelled" and turn.text.count("**Goal paused:** you stopped it.") == 2 * attempt + 1
        assert_model_is_left_alone(thread, model)


def test_stop_ends_the_subagents_and_does_not_wake_their_parent(thread, model):
    model.script([call("subagent", description="Look", prompt="Survey")])
    model.default = lambda request: [say("Waiting.")] if "PARENT_TASK" in str(request["messages"]) else [hold()]
    request = thread.begin("PARENT_TASK")
    assert eventually(lambda: len(model.requests) == 3)
    thread.await_text("Waiting.")
    thread.cancel()
    turn = thread.finish(request)
    assert turn.stop == "cancelled" and turn.cards[0]["status"] == "failed"
    assert thread.prompt("go on").text.strip() == "Waiting." and len(model.requests) == 4


def test_pause_and_edit_reach_a_running_goal(thread, model):
    model.default = [hold()]
    request = thread.begin("/goal old aim")
    assert eventually(lambda: model.requests)
    assert "new objective" in thread.prompt("/goal edit new aim").text and "new aim" in thread.prompt("/goal").text
    thread.prompt("/goal pause")
    assert thread.finish(request).stop == "end_turn"
    assert_model_is_left_alone(thread, model)
    thread.prompt("/goal clear")
    assert "no goal" in thread.prompt("/goal").text.lower()


def test_a_failure_names_its_cause_and_the_way_on(thread, model):
    model.script([refuse(402, "Insufficient balance")], *end_goal())
    with pytest.raises(RpcError, match="Insufficient balance"):
        thread.prompt("/goal ship it")
    assert thread.updates().text.count("Insufficient balance") == 1
    assert "`/goal resume` continues it." in thread.updates().text
    assert "Goal complete" in thread.prompt("/goal resume").text


@pytest.mark.parametrize(
    ("method", "said"),
    [("session/load", "the thread was closed. `/goal resume`"), ("session/resume", "unfinished goal:** finish the")],
)
def test_reopening_tells_of_an_unfinished_goal(client, model, method, said):
    thread = client.new()
    model.script([hold()])
    thread.begin("/goal finish the parser")
    assert eventually(lambda: model.requests)
    thread.request("session/close")
    client.reopen(thread, method).await_text(said)
    assert len(model.requests) == 1


def test_background_goals_return_at_once_take_prompts_and_stop(lend, model):
    thread, gate = lend("--background-goals").new(), threading.Event()
    model.script([hold(gate), say("Later.")])
    model.default = busy
    assert thread.prompt("/goal in the background").stop == "end_turn"
    gate.set()
    thread.await_text("Later.")
    assert thread.prompt("a side question").stop == "end_turn" and model.heard("a side question")
    thread.cancel()
    thread.await_text("Goal paused")
    assert_model_is_left_alone(thread, model)


def test_nothing_is_taken_back_while_a_goal_works_in_the_background(lend, model, work):
    thread = lend("--background-goals").new()
    model.script([write("made", "x")], [hold()])
    thread.prompt("/goal go on")
    assert eventually(lambda: len(model.requests) == 2)
    assert "still working" in thread.prompt("/undo").text and (work / "made").exists()
