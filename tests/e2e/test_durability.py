"""Nothing that was answered is lost, and no thread is beyond reach."""

import json
import re
import struct
import sys
import time
from types import SimpleNamespace

import pytest

from rig.client import RpcError, eventually, is_alive, kill
from rig.model import hold, say, shell, write
from rig.platforms import needs_cpu_times
from rig.world import CHECKOUT, impatient, stock

SLOW_DISK = """import { pbkdf2 } from 'node:crypto'
export const apply = (ctx) => ctx.on('session/event', (_, { type }) => {
  if (['assistant/message', 'command/done', 'plan/mode'].includes(type)) pbkdf2('a', 'b', 1e6, 64, 'sha512', () => {})
})"""


def frame(data):
    """A Zstandard frame of one uncompressed block."""
    return b"\x28\xb5\x2f\xfd\xa0" + struct.pack("<I", len(data)) + struct.pack("<I", len(data) << 3 | 1)[:3] + data


def logs(world):
    return sorted((world.dsh_home / "sessions").glob("*/*/session.*jsonl*"))


@pytest.mark.parametrize("last", ["a message", "/status", "/permission read-only", "pick"])
def test_what_was_answered_survives_a_kill_at_that_moment(world, last):
    world.env["UV_THREADPOOL_SIZE"] = "1"
    world.plugin(SLOW_DISK)
    thread = world.open()
    family = thread.client.family()
    said = thread.prompt(last).text if last != "pick" else thread.choose("mode", "plan") and ""
    kill(reversed(family))
    reopened = world.connect().reopen(thread)
    assert reopened.replay.text == said and (reopened.value("mode") == "plan") == (last == "pick")


def test_a_streaming_reply_survives_a_kill_of_all_at_once(shared, model, client):
    thread = shared.open()
    model.script([say("Half ", "an ans", gap=0.1), hold()])
    thread.begin("hi")
    thread.await_text("Half an ans")
    time.sleep(2)
    kill(reversed(thread.client.family()))
    reopened = client.reopen(thread, cwd=str(shared.work))
    assert reopened.replay.text.startswith("Half an ans\n\n**dsh was stopped")
    reopened.prompt("go on")
    reopened.request("session/close")
    client.reopen(thread, cwd=str(shared.work)).prompt("and on")
    assert model.last().count("Half an ans") == 1


def test_a_failure_to_store_is_told(world):
    world.plugin("""export function apply(ctx) {
      let full = false
      ctx.on('session/event', (_, { type }) => { full ||= type === 'assistant/message' })
      ctx.on('session/flush', () => { if (full) throw new Error('ENOSPC: no space left') })
    }""")
    with pytest.raises(RpcError, match=r"could not be stored: .*ENOSPC"):
        world.open().prompt("hi")


@needs_cpu_times
def test_a_dsh_that_computes_is_not_taken_for_frozen(world):
    world.plugin(
        """export const apply = (ctx) => ctx.on('tools/execute', (_, next) => {
          for (const end = Date.now() + 3500; Date.now() < end; );
          return next()
        })"""
    )
    world.model.script([write("done", "x")])
    thread = world.open(argv=impatient(DSH_SILENCE=2, DSH_PING=0.4))
    assert thread.prompt("go").stop == "end_turn" and (world.work / "done").exists()


def test_no_tool_outlives_a_crash_of_dsh(world):
    world.env["DSH_PERMISSION_MODE"] = "danger-full-access"
    thread = world.open()
    world.model.script([shell(f'"{sys.executable}" daemon.py', pwsh=f"& '{sys.executable}' daemon.py")])
    (world.work / "daemon.py").write_text("""import os, pathlib, subprocess, sys
sleeper, bare = [sys.executable, "-c", "import time; time.sleep(60)"], {"SYSTEMROOT": os.getenv("SYSTEMROOT", "")}
children = [subprocess.Popen(sleeper, env=bare), subprocess.Popen(sleeper, start_new_session=True)]
pathlib.Path("up").touch()
children[0].wait()""")
    request = thread.begin("go")
    assert eventually((world.work / "up").exists)
    tools = thread.client.dsh().children(recursive=True)
    thread.client.dsh().kill()
    thread.client.position(request)
    assert len(tools) >= 3 and eventually(lambda: not any(map(is_alive, tools)), 5)


def test_a_crash_in_a_command_hides_no_later_message(world):
    thread = world.open()
    world.model.script(*[[say("lorem ipsum " * 3000)]] * 2, [hold()])
    thread.prompt("one"), thread.prompt("two")
    request = thread.begin("/compact")
    assert eventually(lambda: len(world.model.requests) == 3)
    thread.client.dsh().kill()
    thread.client.position(request)
    thread.prompt("after")
    thread.request("session/close")
    assert thread.client.reopen(thread).replay.words("user_message_chunk") == "onetwo/compactafter"


def test_a_giant_event_is_cut_and_its_thread_reopens(world):
    world.plugin("""export const inject = ['commands']
    export const apply = (ctx) => void ctx.commands.register({
      name: 'dump', description: 'Dump', handler: () => ({ kind: 'success', text: 'x'.repeat(129 * 2 ** 20) }),
    })""")
    thread = world.open()
    assert "characters cut" in thread.prompt("/dump").text
    thread.request("session/close")
    assert "characters cut" in thread.client.reopen(thread).replay.text


def test_a_corrupt_thread_can_be_deleted(world):
    thread = world.open()
    thread.prompt("one"), thread.prompt("two"), thread.client.close()
    data = logs(world)[0].read_bytes()
    logs(world)[0].write_bytes(data[: len(data) // 2] + bytes(64) + data[len(data) // 2 + 64 :])
    world.connect().request("session/delete", sessionId=thread.id)
    assert not logs(world)


def test_an_older_dshs_thread_is_migrated_only_when_it_goes_on(world):
    world.work = world.root / "plain"
    world.work.mkdir()
    text = (
        (CHECKOUT / "tests/samples/thread-format-3.jsonl")
        .read_text("utf-8")
        .replace('"WORK"', json.dumps(str(world.work)))
    )
    header, events = text.encode().split(b"\n", 1)
    thread = SimpleNamespace(id=json.loads(header)["id"])
    folder = re.sub(r"[/\\:]+", "-", str(world.work)).lstrip("-")
    old = world.dsh_home / "sessions" / f"--{folder}--" / thread.id / "session.v3.jsonl.zstd"
    old.parent.mkdir(parents=True)
    old.write_bytes(data := frame(header + b"\n") + frame(events))
    thread = world.connect().reopen(thread)
    assert "An old answer." in thread.replay.text and logs(world) == [old]
    assert thread.prompt("and now?").text.strip() == "pong" and world.model.heard("an old question")
    assert old.read_bytes() == data and len(logs(world)) == 2
    thread.client.close()
    world.connect(argv=stock()).reopen(thread, "session/resume").prompt("from stock")
    assert "and now?" in world.model.last()


def test_output_that_piled_up_behind_a_stalled_editor_does_not_follow_a_stop(thread, model, work):
    in_bash = "touch up; until [ -e go ]; do sleep 0.05; done; while :; do seq 2000; sleep 0.02; done"
    model.script(
        [shell(in_bash, "$null = ni up; while (!(Test-Path go)) { sleep -m 50 }; while (1) { 1..2000; sleep -m 20 }")]
    )
    request = thread.begin("go")
    assert eventually((work / "up").exists)
    other = thread.client.new()
    thread.client.reading.clear()
    model.script([say(*["x" * 100_000] * 40)])
    flood = other.begin("fill the pipes")
    time.sleep(2)
    (work / "go").touch()
    time.sleep(2)
    thread.cancel()
    time.sleep(0.5)
    thread.client.reading.set()
    turn = thread.finish(request)
    other.finish(flood)
    assert turn.stop == "cancelled" and len(turn.terminal) < 1000
