"""What a thread is doing has one owner, no message is lost in silence, and a slip starts nothing."""

import contextlib
import re
import threading
import time
from pathlib import Path

import pytest

from rig.client import RpcError, eventually, pick
from rig.model import call, end_goal, escalate, hold, is_subagents, refuse, say, shell, write
from rig.project import put

QUESTION = [call("ask_user_question", questions=[{"id": "q", "question": "Which?"}])]


def busy(_):
    return [call("glob", pattern=f"{time.monotonic()}*")]


def test_a_budget_does_not_bind_a_message_after_its_goal_has_stopped(model, client, thread):
    thread.prompt("/budget 1s")
    client.answers["elicitation/create"] = lambda _: {"action": "cancel"}
    model.script(QUESTION)
    assert "it waits for your answer" in thread.prompt("/goal work").text
    assert "(stopped, round 1" in thread.prompt("/status").text
    time.sleep(1.1)
    assert thread.prompt("option B").text == "pong" and model.heard("option B")
    assert "it waits for your answer" in thread.reopened().replay.text


def test_a_budget_binds_a_goals_subagent_after_its_parent_has_failed(model, thread):
    thread.prompt("/budget 6k")
    steps = [[call("subagent", description="Help", prompt="Marked task")], [refuse(400, "bad")]]
    model.default = lambda request: busy(request) if is_subagents(request) else steps.pop(0)
    with contextlib.suppress(RpcError):
        thread.prompt("/goal work")
    assert len(model.requests) <= 7 and "rest of the goal's work was stopped" in thread.updates().text


def test_a_message_that_is_steered_in_as_the_budget_ends_still_reaches_the_model(model, client, thread):
    thread.prompt("/budget 1k")
    model.script([hold(gate := threading.Event()), call("glob", pattern="*")])
    request = thread.begin("/goal work")
    assert eventually(lambda: model.requests)
    client.finish(thread.begin("also this", method="_session/steering"))
    gate.set()
    text = thread.finish(request).text
    assert "spent its budget" in text and "pong" in text and model.last().count("also this") == 1


def test_a_message_that_stop_keeps_from_the_model_is_named(model, client, thread):
    model.script([hold()])
    request = thread.begin("work")
    assert eventually(lambda: model.requests)
    client.finish(thread.begin("also this", method="_session/steering"))
    thread.cancel()
    assert "did not get your message** `also this`" in thread.finish(request).text


def test_a_stopped_command_is_no_job_and_the_model_gets_what_it_printed(model, client, thread, work):
    (work / "said").write_text("hung-here")
    model.script([shell("cat said && sleep 60")])
    request = thread.begin("test it")
    client.until(lambda: "hung-here" in thread.updates().terminal)
    thread.cancel()
    turn = thread.finish(request)
    assert "background job" not in turn.text and turn.terminal.count("hung-here") == 1
    thread.prompt("why?")
    assert "hung-here" in model.last() and "stopped the background job" not in model.last()


@pytest.mark.parametrize("then", ["/check cat new", "/check off"])
def test_the_model_is_not_given_the_result_of_a_replaced_check(model, thread, work, then):
    put(work, {"old": "OLD-RESULT", "new": "NEW-RESULT"})
    for line in ("hi", "/check cat old", then, "fix that"):
        thread.prompt(line)
    assert "OLD-RESULT" not in model.last() and ("NEW-RESULT" in model.last()) == ("new" in then)


def test_a_slip_starts_nothing(model, thread):
    thread.prompt("/check ls")
    slips = ["status", "stop", "off", "Cancel it", "pasue", "continue", "help", "状态", "--help"]
    for line in [*(f"/goal {word}" for word in slips), "/plan status", "/plan exit", "/compact off", "/check status"]:
        assert thread.prompt(line).text
    status = thread.prompt("/status").text
    assert not model.requests and "**Goal:** none" in status and "**Check:** `ls`" in status
    thread.prompt("/check clear")
    assert "**Check:** none" in thread.prompt("/status").text


def test_with_no_goal_its_commands_say_how_to_start_one(thread):
    for line in ("/goal", "/goal stop", "/goal resume", "/goal edit something"):
        assert "To start one, type /goal and your" in thread.prompt(line).text.replace("`", "")


def test_a_new_goal_names_its_check_and_budget_and_its_files_by_their_paths(model, thread):
    thread.prompt("/check ls")
    thread.prompt("/budget 2h")
    model.script([write("sub/a.py", "x")], *end_goal())
    text = thread.prompt("/goal stop the leak").text
    assert "until `ls` passes, for at most 2 h." in text and str(Path("sub/a.py")) in text


def test_status_lists_running_jobs_and_help_explains_one_command(model, thread):
    model.script([shell("sleep 60", run_in_background=True)])
    thread.prompt("serve")
    assert "**Running jobs:** `sleep 60`" in thread.prompt("/status").text
    explained = thread.prompt("/help /goal").text
    assert "`/goal resume`" in explained and "/undo" not in explained
    assert "no command `/nope`" in thread.prompt("/help nope").text


def test_a_button_has_no_markdown_and_says_that_it_leaves_the_sandbox(model, client, thread):
    client.on_permission(pick("reject_once"))
    model.script([shell("mkdir a", "mkdir a", **escalate())])
    thread.prompt("push")
    *allowing, _ = (option["name"] for option in thread.permissions[0]["options"])
    assert len(allowing) == 4 and all("outside the sandbox" in name and "`" not in name for name in allowing)


def test_two_replies_in_one_stretch_never_run_together(model, thread):
    model.script([say("First."), hold(gate := threading.Event())])
    requests = [thread.begin("work")]
    thread.await_text("First.")
    requests += [thread.begin("/diff"), thread.begin("again")]
    gate.set()
    assert re.fullmatch(r"First\.\n\n[^\n]+\n\npong", [*map(thread.finish, requests)][-1].text)
