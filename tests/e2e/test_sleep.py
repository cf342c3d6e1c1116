"""An idle dsh ends, and the user sees nothing of it but the wait."""

import time

from rig.client import eventually, pick
from rig.model import call, escalate, shell, write
from rig.samples import stdio_server
from rig.world import EVERYTHING

SOON = ("--sleep-after", "0.5")


def falls_asleep(client, seconds=20):
    return eventually(lambda: not client.has_dsh(), seconds)


def test_a_thread_wakes_with_its_settings_menu_grants_reads_and_cached_prefix(lend, model, work):
    (work / "a.py").write_text("one\n")
    client = lend(*SOON, needs=EVERYTHING)
    thread, unused = client.new(mcpServers=[stdio_server("docs")]), client.new()
    client.on_permission(pick("allow_always"))
    thread.choose("reasoning_effort", "low")
    model.script([call("read", file_path="a.py")], [write(f"{work}-1", "x", **escalate())])
    thread.prompt("first")
    before, start = model.requests[-1], len(client.wire)
    assert falls_asleep(client)
    edit = call("edit", file_path="a.py", old_string="one", new_string="1")
    model.script([edit], [write(f"{work}-2", "x", **escalate())])
    turn = thread.prompt("second")
    assert turn.text == "pong" and [card["status"] for card in turn.cards] == ["completed"] * 2
    assert len(thread.permissions) == 1 and thread.value("reasoning_effort") == "low"
    assert not thread.updates(start).of("available_commands_update", "config_option_update")
    after = model.requests[-1]
    assert after | {"messages": 0, "dsh_session_log": 0} == before | {"messages": 0, "dsh_session_log": 0}
    assert after["messages"][: len(before["messages"])] == before["messages"]
    # Three sleeps in a minute are no crash loop, and each kind of request wakes dsh.
    for wake in (
        lambda: unused.choose("mode", "plan"),
        lambda: client.listed(cwd=str(work)),
        lambda: client.new().prompt("hi"),
    ):
        assert falls_asleep(client)
        wake()
    assert unused.prompt("hi").text == "pong" and unused.value("mode") == "plan"


def test_it_stays_awake_for_a_job_and_for_a_server_that_has_been_used(lend, model):
    client = lend(*SOON, needs=EVERYTHING)
    thread = client.new(mcpServers=[stdio_server("docs")])
    model.script([shell("sleep 60", run_in_background=True)])
    thread.prompt("serve")
    assert not falls_asleep(client, 1.5)
    thread.prompt("/jobs stop 1")
    assert falls_asleep(client)
    model.script([call("mcp__docs__ping")])
    thread.prompt("ping")
    assert model.heard("stopped the background job") and not falls_asleep(client, 2)


def test_a_prompt_that_races_with_a_sleep_is_served_and_another_window_can_take_a_sleeping_thread(window, second):
    thread = window("--sleep-after", "0.05", needs=EVERYTHING).new()
    for pause in (0, 0.045, 0.055, 0.07):
        time.sleep(pause)
        assert thread.prompt("hi").text == "pong"
    assert falls_asleep(thread.client)
    second.reopen(thread).prompt("said elsewhere")
    assert thread.prompt("back").words("user_message_chunk") == "said elsewhere"


def test_a_bad_time_is_refused_and_a_good_one_is_installed(world):
    assert "0 for never" in world.run("--sleep-after", "-1").stderr
    assert '"0"' in world.run("--sleep-after", "0", "install", "--dry-run").stdout
