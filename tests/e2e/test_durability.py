"""Nothing that was answered is lost, and no thread is beyond reach."""

import json
import re
import struct
import time
from types import SimpleNamespace

import pytest

from rig.client import eventually, is_alive, kill
from rig.model import filler, hold, say, shell
from rig.world import CHECKOUT

SLOW_DISK = """import { pbkdf2 } from 'node:crypto'
export const apply = (ctx) => ctx.on('session/event', (_, { type }) => {
  if (['assistant/message', 'command/done', 'plan/mode'].includes(type)) pbkdf2('a', 'b', 1e6, 64, 'sha512', () => {})
})"""


def frame(data):
    """A Zstandard frame of one uncompressed block."""
    return b"\x28\xb5\x2f\xfd\xa0" + struct.pack("<I", len(data)) + struct.pack("<I", len(data) << 3 | 1)[:3] + data


def logs(world, thread):
    return sorted(world.dsh_home.glob(f"sessions/*/{thread.id}/session.*jsonl*"))


@pytest.mark.parametrize("last", ["a message", "/status", "/permission read-only", "pick"])
def test_what_was_answered_survives_a_kill_at_that_moment(shared, window, client, last):
    thread = window(*shared.plugin_flags(SLOW_DISK), env={"UV_THREADPOOL_SIZE": "1"}).new()
    family = thread.client.family()
    said = thread.prompt(last).text if last != "pick" else thread.choose("mode", "plan") and ""
    kill(reversed(family))
    assert eventually(lambda: not any(map(is_alive, family)))
    reopened = client.reopen(thread)
    assert reopened.replay.text == said and (reopened.value("mode") == "plan") == (last == "pick")


def test_a_streaming_reply_survives_a_kill_of_all_at_once(window, model, client):
    thread = window().new()
    model.script([say("Half ", "an ans", gap=0.1), hold()])
    thread.begin("hi")
    thread.await_text("Half an ans")
    time.sleep(2)
    kill(reversed(thread.client.family()))
    reopened = client.reopen(thread)
    assert reopened.replay.text.startswith("Half an ans\n\n**This reply was cut off")
    reopened.prompt("go on")
    reopened.reopened().prompt("and on")
    assert model.last().count("Half an ans") == 1


def test_a_corrupt_thread_can_be_deleted(shared, thread, second):
    thread.prompt("one"), thread.prompt("two"), thread.request("session/close")
    (log,) = logs(shared, thread)
    data = log.read_bytes()
    log.write_bytes(data[: len(data) // 2] + bytes(64) + data[len(data) // 2 + 64 :])
    second.request("session/delete", sessionId=thread.id)
    assert not logs(shared, thread)


def test_an_older_dshs_thread_is_migrated_only_when_it_goes_on(shared, client, stock_bridge, model):
    client.cwd = stock_bridge.cwd = work = shared.root / "plain"
    work.mkdir()
    text = (CHECKOUT / "tests/samples/thread-format-3.jsonl").read_text("utf-8")
    header, events = text.replace('"WORK"', json.dumps(str(work))).encode().split(b"\n", 1)
    thread = SimpleNamespace(id=json.loads(header)["id"])
    folder = re.sub(r"[/\\:]+", "-", str(work)).lstrip("-")
    old = shared.dsh_home / "sessions" / f"--{folder}--" / thread.id / "session.v3.jsonl.zstd"
    old.parent.mkdir(parents=True)
    old.write_bytes(data := frame(header + b"\n") + frame(events))
    thread = client.reopen(thread)
    assert "An old answer." in thread.replay.text and logs(shared, thread) == [old]
    assert thread.prompt("and now?").text.strip() == "pong" and model.heard("an old question")
    assert old.read_bytes() == data and len(logs(shared, thread)) == 2
    thread.request("session/close")
    stock_bridge.reopen(thread, "session/resume").prompt("from stock")
    assert "and now?" in model.last()


def test_output_that_piled_up_behind_a_stalled_editor_does_not_follow_a_stop(thread, model, work):
    in_bash = "touch up; until [ -e go ]; do sleep 0.05; done; while :; do seq 2000; sleep 0.02; done"
    model.script(
        [shell(in_bash, "$null = ni up; while (!(Test-Path go)) { sleep -m 50 }; while (1) { 1..2000; sleep -m 20 }")]
    )
    request = thread.begin("go")
    assert eventually((work / "up").exists)
    other = thread.client.new()
    thread.client.reading.clear()
    model.script([say(*[filler(16_667)] * 40)])
    flood = other.begin("fill the pipes")
    time.sleep(2)
    (work / "go").touch()
    time.sleep(2)
    thread.cancel()
    time.sleep(0.5)
    thread.client.reading.set()
    turn = thread.finish(request)
    other.finish(flood)
    assert turn.stop == "cancelled" and len(turn.terminal) < 17_000  # The result has the end of what it printed.
