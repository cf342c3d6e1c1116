"""A thread follows the user from one window to another, and never has two writers."""

import stat
import threading

import pytest

from rig.client import RpcError, eventually, is_alive, pick
from rig.model import call, hold, say, shell
from rig.platforms import needs_bash, needs_signals
from rig.world import impatient, stock


def stored(world, thread):
    (log,) = world.dsh_home.glob(f"sessions/*/{thread.id}/*.zstd")
    return log.read_bytes()


def test_a_thread_moves_to_the_window_that_speaks_and_back(world):
    one = world.open()
    one.prompt("said in one")
    one.choose("mode", "plan")
    one.prompt("/permission read-only")
    two = world.connect().reopen(one)
    assert two.replay.text.startswith("pong") and (two.value("mode"), two.value("permission")) == ("plan", "read-only")
    before = stored(world, one)
    two.choose("mode", "plan")  # An editor that reapplies its saved choices takes nothing over.
    assert "goal" in two.menu() and stored(world, one) == before
    world.model.script([call("glob", pattern="*")], [say("Answered in two.")])
    assert two.prompt("said in two").text == "Answered in two."
    two.choose("permission", "workspace-write")
    turn = one.prompt("back in one")
    assert turn.words("user_message_chunk") == "said in two" and [card["status"] for card in turn.cards] == [
        "completed"
    ]
    assert turn.text.index("Answered in two.") < turn.text.index("pong") and turn.text.count("pong") == 1
    assert one.value("permission") == "workspace-write" and "said in two" in world.model.last()
    two.choose("mode", "default")
    assert two.updates().words("user_message_chunk").endswith("read-onlyback in one")
    assert one.prompt("once more").text == "pong" and one.value("mode") == "default"


@needs_bash
def test_a_working_window_keeps_its_thread_and_its_jobs(world):
    world.env["DSH_PERMISSION_MODE"] = "danger-full-access"
    one, gate = world.open(), threading.Event()
    job = shell("until [ -e go ]; do sleep 0.05; done", run_in_background=True)
    world.model.script([job], [hold(gate), say("Finished.")], [say("The job is done.")])
    request = one.begin("long task")
    assert eventually(lambda: len(world.model.requests) == 2)
    two, before = world.connect().reopen(one), stored(world, one)
    assert "working in another window" in two.replay.text
    for action in (
        lambda: two.prompt("too soon"),
        lambda: two.choose("mode", "plan"),
        lambda: two.request("session/delete"),
    ):
        with pytest.raises(RpcError, match=rf"working in another window \(process {one.client.process.pid}\)"):
            action()
    assert stored(world, one) == before
    gate.set()
    assert one.finish(request).stop == "end_turn"
    with pytest.raises(RpcError, match="background job `until"):
        two.prompt("too soon")
    (world.work / "go").touch()
    one.await_text("The job is done.")
    one.prompt("thanks")
    assert "Finished." in two.prompt("my turn").text and not world.model.heard("too soon")


def test_a_thread_that_another_program_holds_can_be_read(world):
    theirs = world.open(argv=stock())
    theirs.prompt("said elsewhere")
    theirs.prompt("and again")
    ours = world.connect().reopen(theirs)
    assert "said elsewhere" in ours.replay.words("user_message_chunk")
    with pytest.raises(RpcError, match="dsh web"):
        ours.prompt("too soon")
    theirs.client.close()
    assert ours.prompt("now").text.endswith("pong")


@needs_signals
def test_a_frozen_window_is_named_and_only_its_user_can_ask(world):
    one = world.open()
    one.prompt("hi")
    two, family = world.connect(argv=impatient(HANDOVER_ANSWER=1.5)).reopen(one, "session/resume"), one.client.family()
    (held,) = world.dsh_home.rglob("*.held")
    assert {stat.S_IMODE(folder.stat().st_mode) for folder in held.parents[:2]} == {0o700}
    assert not [each for process in family for each in process.net_connections("all") if each.status == "LISTEN"]
    for process in family:
        process.suspend()
    with pytest.raises(RpcError, match="does not answer"):
        two.prompt("anyone?")
    for process in family:
        process.resume()
    assert two.prompt("and now?").text == "pong"


def test_what_another_window_did_after_our_crash_is_shown_and_an_idle_one_lets_go_of_a_deleted_thread(world):
    one = world.open()
    one.prompt("hi")
    one.prompt("again")
    dsh = one.client.dsh()
    dsh.kill()
    assert eventually(lambda: not dsh.is_running())
    two = world.connect().reopen(one)
    two.prompt("/permission read-only")
    assert one.prompt("back").words("user_message_chunk") == "/permission read-only"
    assert one.value("permission") == "read-only"
    two.request("session/delete")
    with pytest.raises(RpcError, match="no such thread"):
        one.prompt("still there?")


def test_a_thread_that_is_busy_only_on_our_side_is_not_handed_over(world):
    """dsh is idle while a command of ours waits for the user, so it would let go."""
    del world.env["DSH_TELEMETRY_MODE"]  # The collector is on loopback.
    one = world.open()
    one.prompt("hi")
    one.client.on_permission(lambda _: None)
    request = one.begin("/feedback slow")
    one.client.until(lambda: one.permissions)
    with pytest.raises(RpcError, match="working in another window"):
        world.connect().reopen(one).prompt("too soon")
    one.cancel()
    assert one.finish(request).stop == "cancelled"


def test_a_working_thread_is_left_or_taken_over_as_the_user_says(world):
    one = world.open()
    world.model.script([shell("sleep 303", run_in_background=True)], [shell("echo started; sleep 304")])
    request = one.begin("serve")
    one.client.until(lambda: "started" in one.updates().terminal)
    sleepers = [each for each in one.client.family() if "sleep 30" in " ".join(each.cmdline())]
    two = world.connect().reopen(one)
    two.client.on_permission(pick("Leave it there"))
    with pytest.raises(RpcError, match="another window"):
        two.prompt("too soon")
    assert "sleep 30" in str(two.permissions) and all(map(is_alive, sleepers))
    two.client.on_permission(pick("Stop it and take over"))
    assert two.prompt("mine now").text.endswith("pong") and one.finish(request).stop == "cancelled"
    assert sleepers and not any(map(is_alive, sleepers)) and world.model.last().count("sleep 303") == 2
