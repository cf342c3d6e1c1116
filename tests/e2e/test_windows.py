"""A thread follows the user from one window to another, and never has two writers."""

import threading

import pytest

from rig.client import RpcError, eventually, is_alive, pick
from rig.model import UNTIL_GO, call, hold, say, shell


def stored(world, thread):
    (log,) = world.dsh_home.glob(f"sessions/*/{thread.id}/*.zstd")
    return log.read_bytes()


def test_a_thread_moves_to_the_window_that_speaks_and_back(shared, client, second, model):
    one = client.new()
    one.prompt("said in one")
    one.choose("mode", "plan")
    one.prompt("/permission read-only")
    two = second.reopen(one)
    assert two.replay.text.startswith("pong") and (two.value("mode"), two.value("permission")) == ("plan", "read-only")
    before = stored(shared, one)
    two.choose("mode", "plan")  # An editor that reapplies its saved choices takes nothing over.
    assert "goal" in two.menu() and stored(shared, one) == before
    model.script([call("glob", pattern="*")], [say("Answered in two.")])
    assert two.prompt("said in two").text == "Answered in two."
    two.choose("permission", "workspace-write")
    turn = one.prompt("back in one")
    assert turn.words("user_message_chunk") == "said in two" and [card["status"] for card in turn.cards] == [
        "completed"
    ]
    assert turn.text.index("Answered in two.") < turn.text.index("pong") and turn.text.count("pong") == 1
    assert one.value("permission") == "workspace-write" and "said in two" in model.last()
    two.choose("mode", "default")
    assert two.updates().words("user_message_chunk").endswith("read-onlyback in one")
    assert one.prompt("once more").text == "pong" and one.value("mode") == "default"


def test_a_working_window_keeps_its_thread_and_its_jobs(shared, client, second, model, work):
    one, gate = client.new(), threading.Event()
    job = shell(UNTIL_GO, run_in_background=True)
    model.script([job], [hold(gate), say("Finished.")], [say("The job is done.")])
    request = one.begin("long task")
    assert eventually(lambda: len(model.requests) == 2)
    two = second.reopen(one)
    assert "working in another window" in two.replay.text

    def is_refused(why):
        for action in (
            lambda: two.prompt("too soon"),
            lambda: two.choose("mode", "plan"),
            lambda: two.request("session/delete"),
        ):
            with pytest.raises(RpcError, match=why):
                action()

    ids = "|".join(str(process.pid) for process in client.family())  # On Windows a launcher starts us.
    is_refused(rf"working in another window \(process ({ids})\)")
    gate.set()
    assert one.finish(request).stop == "end_turn" and one.value("mode") == "default"
    before = stored(shared, one)  # During a turn, the holder's own writes reach the disk at any time.
    is_refused(r"background job `(until|& )")
    assert stored(shared, one) == before
    (work / "go").touch()
    one.await_text("The job is done.")
    one.prompt("thanks")
    assert "Finished." in two.prompt("my turn").text and not model.heard("too soon")


def test_a_thread_that_another_program_holds_can_be_read(client, stock_bridge):
    theirs = stock_bridge.new()
    theirs.prompt("said elsewhere")
    theirs.prompt("and again")
    ours = client.reopen(theirs)
    assert "said elsewhere" in ours.replay.words("user_message_chunk")
    with pytest.raises(RpcError, match="dsh web"):
        ours.prompt("too soon")
    theirs.request("session/close")
    assert ours.prompt("now").text.endswith("pong")


def test_a_working_thread_is_left_or_taken_over_as_the_user_says(client, second, model):
    one = client.new()
    model.script([shell("sleep 303", run_in_background=True)], [shell("echo started; sleep 304")])
    request = one.begin("serve")
    client.until(lambda: "started" in one.updates().terminal)
    sleepers = [each for each in client.family() if "sleep 30" in " ".join(each.cmdline())]
    two = second.reopen(one)
    second.on_permission(pick("Leave it there"))
    with pytest.raises(RpcError, match="another window"):
        two.prompt("too soon")
    assert "sleep 30" in str(two.permissions) and all(map(is_alive, sleepers))
    second.on_permission(pick("Stop it and take over"))
    assert two.prompt("mine now").text.endswith("pong") and one.finish(request).stop == "cancelled"
    assert sleepers and not any(map(is_alive, sleepers)) and model.last().count("sleep 303") == 2


def test_taking_over_a_thread_in_which_nothing_was_said_shows_no_empty_account(client, second, model):
    one = client.new()
    model.script([shell("sleep 305", run_in_background=True)], [say("It is up.")])
    one.prompt("serve")
    two = second.reopen(one)
    second.on_permission(pick("Stop it and take over"))
    said = two.prompt("mine now").text
    assert "`sleep 305` ended" in said and "Meanwhile" not in said
    assert "Meanwhile" in one.prompt("and back").text
