"""What happens when the editor, the model, a server, another window or dsh itself does not answer."""

import json
import stat
import sys
import threading

import pytest

from rig.buffers import WITH_FILES
from rig.client import RpcError, is_alive
from rig.model import call, hold, say, write
from rig.platforms import WINDOWS, needs_cpu_times
from rig.samples import stdio_server
from rig.world import impatient

SLOW_TOOLS = """export const apply = (ctx) => ctx.on('tools/execute', (_, next) => {
  for (const end = Date.now() + 3000; Date.now() < end; );
  return next()
})"""


@pytest.fixture
def client(lend):
    program = impatient(EDITOR_FILE=1.5, MODEL_SILENCE=1, MCP_CONNECT=4, HANDOVER_ANSWER=1.5)
    return lend("--editor-files", "on", argv=program, capabilities=WITH_FILES)


@pytest.fixture
def watched(shared, lend):
    return lend(*shared.plugin_flags(SLOW_TOOLS), argv=impatient(DSH_SILENCE=2, DSH_PING=0.4)).new()


def test_a_silent_editor_can_be_stopped_and_runs_out_of_time(thread, model, work):
    (work / "a.py").write_text("one")
    thread.client.answers["fs/read_text_file"] = lambda _: None
    model.script([call("read", file_path="a.py")], [call("read", file_path="a.py")])
    request = thread.begin("go")
    thread.client.until(lambda: thread.received("fs/read_text_file"))
    thread.cancel()
    assert thread.client.finish(request, 10)["stopReason"] == "cancelled"
    assert "did not answer" in json.dumps(thread.prompt("again").cards)


def test_a_silent_model_is_mentioned(thread, model):
    model.script([hold(gate := threading.Event()), say("At last.")])
    request = thread.begin("go")
    thread.await_text("said nothing for 1 seconds")
    gate.set()
    assert thread.finish(request).text.endswith("At last.")


def test_broken_mcp_servers_are_named_once_and_block_nothing(client, model):
    broken = [
        stdio_server("gone", "no-such-program"),
        stdio_server("mute", MCP_DELAY="90"),
        {"type": "sse", "name": "old", "url": "http://127.0.0.1:1", "headers": []},
        {"name": "malformed"},
    ]
    bare_name = "python" if sys.platform == "win32" else "python3"
    thread = client.new(mcpServers=[*broken, stdio_server("good", bare_name)])
    text = thread.prompt("hi").text
    assert all(f"`{server['name']}`" in text for server in broken) and text.endswith("\n\npong")
    assert "mcp__good__ping" in model.last("tools") and "`" not in thread.prompt("again").text


def test_a_frozen_window_is_named_and_only_its_user_can_ask(shared, client, second):
    one = second.new()
    one.prompt("hi")
    two, family = client.reopen(one, "session/resume"), one.client.family()
    held = next(shared.dsh_home.rglob("*.held"))
    assert WINDOWS or {stat.S_IMODE(folder.stat().st_mode) for folder in held.parents[:2]} == {0o700}
    assert not [each for process in family for each in process.net_connections("all") if each.status == "LISTEN"]
    for process in family:
        process.suspend()
    try:
        with pytest.raises(RpcError, match="does not answer"):
            two.prompt("anyone?")
    finally:
        for process in family:
            process.resume()
    assert two.prompt("and now?").text.endswith("pong")


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("print('libfoo is missing', file=sys.stderr); sys.exit(7)", r"status 7.*libfoo"),
        ("print('stuck', file=sys.stderr); time.sleep(90)", r"2 seconds.*stuck"),
    ],
    ids=["exits", "mute"],
)
def test_a_dsh_that_cannot_start_is_explained(world, script, cause):
    client = world.connect(
        "--dsh", world.program("bad dsh", f"import sys, time; {script}"), argv=impatient(DSH_START=2)
    )
    with pytest.raises(RpcError, match=cause):
        client.new()
    family = client.family()
    assert client.close() == 0 and not any(map(is_alive, family))


@needs_cpu_times
def test_a_dsh_that_computes_is_not_taken_for_frozen(watched, model, work):
    model.script([write("done", "x")])
    assert watched.prompt("go").stop == "end_turn" and (work / "done").exists()


def test_a_frozen_dsh_is_replaced(watched):
    watched.prompt("hi")
    watched.client.dsh().suspend()
    with pytest.raises(RpcError, match="did not answer"):
        watched.prompt("hello?")
    assert watched.prompt("again").text == "pong"
