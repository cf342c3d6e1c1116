"""A goal's check and its budget."""

import threading
import time

import pytest

from rig.client import eventually, is_alive, taking_back_all
from rig.model import call, delegating, end_goal, hold, is_subagents, say, shell, write
from rig.platforms import needs_sandbox, spelled

CHECK = "cat done.txt"
FAILS = end_goal()[:2]


def test_a_goal_goes_on_until_its_check_passes_and_says_what_it_proved(model, client, thread, work):
    assert "failed with exit code 1" in thread.prompt(f"/check {CHECK}").text
    model.script(*FAILS, [write(work / "done.txt", "all green\n")], *end_goal())
    turn = thread.prompt("/goal finish")
    assert "goal completes only once" in str(model.requests[0]) and "exit code 1" in str(model.requests[2])
    assert [card["status"] for card in turn.cards if card["title"] == CHECK] == ["failed", "completed"]
    closing = turn.text[turn.text.index("**Goal complete.**") :]
    assert all(
        fact in closing
        for fact in (f"`{CHECK}` passed", "1 round", "7,440 tokens", "1 file changed** (+1 −0): `done.txt`")
    )
    replay = thread.reopened().replay
    assert closing in replay.text and "all green" in replay.terminal


def test_without_a_check_it_says_so_and_a_failing_one_does_not_stop_a_block(model, thread):
    model.script(*end_goal())
    assert "Nothing was checked" in thread.prompt("/goal one").text
    thread.prompt(f"/check {CHECK}")
    model.script(*[[say("Trying.")]] * 3, *end_goal("blocked", blocked_reason="No access"))
    assert "**Goal blocked:** No access" in thread.prompt("/goal two").text


def test_five_failures_with_no_change_pause_a_goal_that_the_model_set(model, thread, work):
    thread.prompt(f"/check {CHECK}")
    model.script([call("create_goal", objective="finish")], *FAILS * 2, [write(work / "a", "a")], *FAILS * 9)
    turn = thread.prompt("set yourself a goal")
    assert "failed 5 times in a row" in turn.text and sum(card["title"] == CHECK for card in turn.cards) == 7


@needs_sandbox
def test_the_check_is_confined(shared, thread):
    assert "failed" in thread.prompt("/check " + spelled(f"touch '{shared.root}/escaped'")).text
    assert not (shared.root / "escaped").exists()


def test_the_check_is_told_to_the_model_and_its_changes_are_undone(model, thread, work):
    (work / "said").write_text("marked-5")
    thread.prompt("/check cat said")
    assert not model.requests
    thread.reopened().prompt("fix that")
    thread.reopened().prompt("and that")
    assert model.last().count("marked-5") == 1
    thread.prompt("/check " + spelled("touch by-check"))
    (work / "by-check").unlink()
    model.script(*end_goal())
    thread.prompt("/goal finish")
    assert (work / "by-check").exists()
    taking_back_all(thread).prompt("/undo")
    assert not (work / "by-check").exists()


@pytest.mark.parametrize("by_goal", [False, True])
def test_stop_ends_a_check_whose_output_is_live(model, client, thread, work, by_goal):
    thread.prompt("/check " + spelled("cat said && sleep 60"))
    (work / "said").write_text("started")
    before = set(client.family())
    model.script(*end_goal())
    request = thread.begin("/goal finish" if by_goal else "/check")
    client.until(lambda: "started" in thread.updates().terminal)
    running = set(client.family()) - before
    thread.cancel()
    assert thread.finish(request).stop == "cancelled" and "Goal complete" not in thread.updates().text
    assert running and eventually(lambda: not any(map(is_alive, running)))


def test_a_budget_stops_one_endless_round_lasts_and_starts_anew(model, client, thread):
    thread.prompt("/budget 3k")
    thread = thread.reopened()
    assert "3,000 tokens" in thread.prompt("/status").text
    model.default = lambda _: [call("glob", pattern="*")]
    assert "Goal paused:** it has spent its budget of 3,000 tokens." in thread.prompt("/goal for ever").text
    assert len(model.requests) == 3
    assert "7,440 tokens" in thread.prompt("/goal resume").text and len(model.requests) == 6


def test_a_subagents_tokens_count(model, thread):
    thread.prompt("/budget 4k")
    model.default = delegating(*[call("glob", pattern="*")] * 9)
    assert "spent its budget" in thread.prompt("/goal delegate").text
    assert 1 <= sum(map(is_subagents, model.requests)) <= 3 and len(model.requests) <= 5


def test_a_budget_of_time_is_judged_between_steps(model, thread):
    thread.prompt("/budget 1s")
    model.script([hold(gate := threading.Event()), shell("echo a")])
    request = thread.begin("/goal wait")
    assert eventually(lambda: model.requests)
    time.sleep(1)
    gate.set()
    assert "spent its budget" in thread.finish(request).text and len(model.requests) == 1
