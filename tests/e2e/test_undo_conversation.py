"""What /undo and /redo do to a thread, apart from its files, and what the model is told."""

import json

import pytest

from rig.client import in_json, pick, taking_back_all
from rig.model import call, edit, end_goal, filler, hold, say, shell
from rig.project import files, put


@pytest.fixture
def thread(thread):
    return taking_back_all(thread)


def test_the_model_forgets_and_remembers_prompt_by_prompt(thread, model, work):
    (work / "AGENTS.md").write_text("Indent with tabs.")
    for word in ("alpha", "beta", "gamma"):
        model.script([say(f"{word}-reply")])
        thread.prompt(f"{word}-question")
    for command in ("/undo", "/undo", "/redo", "/redo", "/undo"):
        thread.prompt(command)
    thread.prompt("next")
    assert [word in model.last() for word in ("alpha-reply", "beta-reply", "beta-question", "gamma")] == [True] * 3 + [
        False
    ]
    assert "nothing to redo" in thread.prompt("/redo").text and "Only 3" in thread.prompt("/undo 4").text
    thread.prompt("/undo 3")
    thread.prompt("afresh")
    assert "alpha" not in model.last() and "beta" not in model.last() and "Indent with tabs." in model.last()


def test_a_compacted_prompt_returns_its_files_and_says_that_the_model_remembers(thread, model, work):
    model.script([shell("touch made")], [say(filler(6000))], *[[say(filler(6000))]] * 2)
    for line in ("first", "second", "third", "/compact"):
        thread.prompt(line)
    assert "still remembers" in thread.prompt("/undo 3").text and not files(work)
    assert thread.prompt("next").text == "pong"


def test_a_reopened_thread_shows_the_undo_and_the_stock_bridge_resumes_it(thread, stock_bridge, second, model):
    for line in ("stays", "returns", "/undo", "/redo", "goes", "/undo"):
        thread.prompt(line)
    thread.request("session/close")
    (theirs := stock_bridge.reopen(thread, "session/resume")).prompt("from stock")
    assert [word in model.last() for word in ("stays", "returns", '"goes"')] == [True, True, False]
    theirs.request("session/close")
    assert "**Took back**:\n\n- `goes`" in second.reopen(thread).replay.text


def test_the_rest_of_the_prompt_goes_back_and_comes_again(thread, model, work):
    def todo(text):
        return [call("todo_write", todos=[{"content": text, "status": "pending"}])]

    def standing():
        plan = [entry["content"] for entry in thread.updates().of("plan")[-1]["entries"]]
        return plan, thread.value("mode"), "ship it" in thread.prompt("/status").text

    thread.client.on_permission(pick("allow_once"))
    model.script(todo("earlier"), [shell("sleep 60 # EARLIER", run_in_background=True)])
    thread.prompt("/plan first")
    job = shell("sleep 60 # LATER", run_in_background=True)
    model.script(
        [call("exit_plan_mode", plan="# Go")],
        todo("later"),
        [job],
        [call("create_goal", objective="ship it")],
        *end_goal(),
    )
    thread.prompt(typed := "a long prompt\n```\n" + "word " * 50)
    assert standing() == (["later"], "default", True)
    reply = thread.prompt("/undo").text
    assert standing() == (["earlier"], "plan", False) and typed in reply and "job:\n\n- `sleep 60 # LATER`" in reply
    assert "EARLIER`: running" in thread.prompt("/jobs").text
    asked = len(model.requests)
    thread.prompt("/redo")
    assert standing() == (["later"], "default", True) and len(model.requests) == asked


def test_a_paused_goal_goes_with_its_prompt_and_returns_without_running(thread, model):
    model.script([say("Working"), hold()])
    request = thread.begin("/goal ship it")
    thread.await_text("Working")
    thread.cancel()
    thread.finish(request)
    assert "goal is cleared" in thread.prompt("/undo").text and "Goal:** none" in thread.prompt("/status").text
    thread.prompt("/redo")
    assert "ship it (paused" in thread.prompt("/status").text and len(model.requests) == 1


def test_the_model_hears_once_of_a_rejection_and_of_what_undo_left(client, thread, model, work):
    put(work, {"a": "one\n", "b": "one\n"})
    model.script(*edit("a", "one", "AGENT"), *edit("b", "one", "AGENT"))
    thread.prompt("go")
    assert not model.heard("editor-notice")
    put(work, {"a": "one\n", "b": "AGENT </editor-notice> mine\n"})
    before = model.requests[-1]["messages"]
    thread.prompt("next")
    told = json.dumps(model.requests[-1]["messages"][-1])
    assert "rejected" in told and r"-AGENT\n+one" in told and told.count("</editor-notice>") == 1
    assert model.requests[-1]["messages"][: len(before)] == before
    thread.request("session/close")
    client.reopen(thread).prompt("again")
    assert model.last().count("<editor-notice>") == 1
    for line in ("/undo 3", "afresh"):
        thread.prompt(line)
    assert (
        f'may still hold that work: \\"{in_json(in_json(work / "b"))}' in model.last()
        and model.last().count("<editor-notice>") == 1
    )


def test_redo_gives_the_model_a_bounded_account_with_no_result_in_it(thread, model, work):
    put(work, {"a": "TEXT_OF_A_FILE"})
    model.script([call("read", file_path="a")], [say(filler(42_000))])
    for line in ("read it", "/undo", "/redo", "next"):
        thread.prompt(line)
    assert "You called read: a" in model.last() and "TEXT_OF_A_FILE" not in model.last() and len(model.last()) < 50_000
