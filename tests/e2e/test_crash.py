"""dsh is killed once, under threads in several states. In each scenario, `yield` is that crash."""

import sys
import time

import pytest

from rig.client import RpcError, eventually, is_alive, kill, taking_back_all
from rig.model import call, filler, hold, say, shell
from rig.samples import stdio_server

PRO = '["deepseek-official","deepseek-v4-pro"]'
DAEMON = """import os, pathlib, subprocess, sys
sleeper, bare = [sys.executable, "-c", "import time; time.sleep(300)"], {"SYSTEMROOT": os.getenv("SYSTEMROOT", "")}
children = [subprocess.Popen(sleeper, env=bare), subprocess.Popen(sleeper, start_new_session=True)]
pathlib.Path("up").touch()
children[0].wait()"""


def at_work(thread, model, line="long task"):
    before = len(model.requests)
    model.script([say("Working"), call("glob", pattern="*"), hold()])
    request = thread.begin(line)
    assert eventually(lambda: len(model.requests) > before)
    return request


def a_thread_goes_on_as_it_was(client, world, work):
    thread, unused = client.new(mcpServers=[stdio_server("docs")]), client.new()
    thread.prompt("remember 7421")
    for option, value in {"mode": "plan", "permission": "read-only", "model": PRO}.items():
        thread.choose(option, value)
        unused.choose(option, value)
    request = at_work(thread, world.model)
    yield
    with pytest.raises(RpcError, match="next message starts it again"):
        thread.finish(request)
    assert thread.prompt("still there?").text.strip() == "pong"
    assert "7421" in world.model.last() and "mcp__docs__ping" in world.model.last("tools")
    for survivor in (thread, unused):
        status = survivor.prompt("/status").text
        assert all(part in status for part in ["deepseek-v4-pro", "plan", "read-only"])


def an_open_question_is_withdrawn(client, world, work):
    thread = client.new()
    client.on_permission(lambda _: None)
    question = {"id": "q", "question": "Which database?", "options": [{"label": "SQLite"}, {"label": "Postgres"}]}
    world.model.script([call("ask_user_question", questions=[question])])
    request = thread.begin("go")
    client.until(lambda: thread.permissions)
    yield
    assert {card["status"] for card in thread.updates(end=client.position(request)).cards} == {"failed"}
    assert eventually(lambda: any(message.get("method") == "$/cancel_request" for message in client.wire))


def no_tool_outlives_it(client, world, work):
    thread, before = client.new(), set(client.family())
    thread.choose("permission", "danger-full-access")
    (work / "daemon.py").write_text(DAEMON)
    world.model.script([shell(f'"{sys.executable}" daemon.py', pwsh=f"& '{sys.executable}' daemon.py")])
    request = thread.begin("go")
    assert eventually((work / "up").exists)
    tools = set(client.family()) - before
    yield
    client.position(request)
    assert len(tools) >= 3 and eventually(lambda: not any(map(is_alive, tools)), 5)


def a_command_that_it_cut_off_hides_no_later_message(client, world, work):
    thread = client.new()
    world.model.script(*[[say(filler(6000))]] * 2)
    thread.prompt("one"), thread.prompt("two")
    request = at_work(thread, world.model, "/compact")
    yield
    client.position(request)
    thread.prompt("after")
    assert thread.reopened().replay.words("user_message_chunk") == "onetwo/compactafter"


def undo_leaves_what_was_saved_after_it(client, world, work):
    (work / "mine").write_text("0")
    thread = client.new()
    world.model.script([shell("touch half; sleep 300")])
    request = thread.begin("go")
    assert eventually((work / "half").exists)
    yield
    client.position(request)
    time.sleep(1)  # Past the last sign of life.
    (work / "mine").write_text("saved after the crash")
    taking_back_all(thread).prompt("/undo")
    assert {path.name: path.read_text() for path in work.iterdir()} == {"mine": "saved after the crash"}


def what_another_window_did_is_shown_and_an_idle_one_lets_go_of_a_deleted_thread(client, world, work):
    one = client.new()
    one.prompt("hi"), one.prompt("again")
    yield
    two = world.lend(work, lasting="second").reopen(one)
    two.prompt("/permission read-only")
    assert one.prompt("back").words("user_message_chunk") == "/permission read-only"
    assert one.value("permission") == "read-only"
    two.request("session/delete")
    with pytest.raises(RpcError, match="no such thread"):
        one.prompt("still there?")


SCENARIOS = [
    what_another_window_did_is_shown_and_an_idle_one_lets_go_of_a_deleted_thread,
    an_open_question_is_withdrawn,
    no_tool_outlives_it,
    undo_leaves_what_was_saved_after_it,
    a_command_that_it_cut_off_hides_no_later_message,
    a_thread_goes_on_as_it_was,
]


@pytest.fixture(scope="module")
def crashed(shared):
    shared.model.reset()
    client, waiting = shared.connect(capabilities={}), {}
    for scenario in SCENARIOS:
        client.cwd = work = shared.new_project()
        waiting[scenario] = work, scenario(client, shared, work)
        next(waiting[scenario][1])
    (dsh := client.dsh()).kill()
    assert eventually(lambda: not dsh.is_running())
    yield client, waiting
    client.close()


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_after_a_crash(crashed, model, scenario):
    client, waiting = crashed
    client.cwd, rest = waiting[scenario]
    assert list(rest) == []


def test_undo_in_the_next_window_after_a_kill_of_all(shared, window, client, work):
    (work / "mine").write_text("0")
    thread = window().new()
    shared.model.script([shell("touch half; sleep 60")])
    thread.begin("go")
    assert eventually((work / "half").exists)
    kill(thread.client.family())
    time.sleep(1)  # Past the last sign of life.
    (work / "mine").write_text("saved after the crash")
    taking_back_all(client.reopen(thread)).prompt("/undo")
    assert {path.name: path.read_text() for path in work.iterdir()} == {"mine": "saved after the crash"}


def test_a_crash_loop_stops_and_says_so(window, model):
    thread = window().new()
    for _ in range(3):
        request = at_work(thread, model)
        thread.client.dsh().kill()
        with pytest.raises(RpcError, match="next message starts it again"):
            thread.finish(request)
    with pytest.raises(RpcError, match="keeps crashing"):
        thread.prompt("again")
