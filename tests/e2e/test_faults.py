"""Crashes, junk and load: every request is answered, and nothing is lost."""

import json
import os
import signal
import sys

import psutil
import pytest

from rig.client import RpcError, eventually
from rig.model import call, hold, refuse, say, shell
from rig.platforms import needs_bash, needs_signals
from rig.samples import http_server, resource, stdio_server
from rig.world import KEY, impatient

PRO = '["deepseek-official","deepseek-v4-pro"]'


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def crash(thread, model):
    before = len(model.requests)
    model.script([say("Working"), call("glob", pattern="*"), hold()])
    request = thread.begin("long task")
    assert eventually(lambda: len(model.requests) > before)
    thread.client.dsh().kill()
    with pytest.raises(RpcError, match="next message starts it again"):
        thread.finish(request)


def fake_dsh(world, script):
    path = world.root / "bad dsh"
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return str(path)


def test_after_a_crash_the_thread_goes_on_as_it_was(world):
    client = world.connect()
    thread, unused = client.new(mcpServers=[stdio_server("docs")]), client.new()
    thread.prompt("remember 7421")
    for option, value in {"mode": "plan", "permission": "read-only", "model": PRO}.items():
        thread.choose(option, value)
        unused.choose(option, value)
    crash(thread, world.model)
    assert thread.prompt("still there?").text.strip() == "pong"
    assert "7421" in world.model.last() and "mcp__docs__ping" in world.model.last("tools")
    for survivor in (thread, unused):
        status = survivor.prompt("/status").text
        assert all(part in status for part in ["deepseek-v4-pro", "plan", "read-only"])


def test_a_crash_loop_stops_and_says_so(world):
    thread = world.open()
    for _ in range(3):
        crash(thread, world.model)
    with pytest.raises(RpcError, match="keeps crashing"):
        thread.prompt("again")


@needs_bash
@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo 'libfoo is missing' >&2; exit 7", r"status 7.*libfoo"),
        ("echo stuck >&2; exec sleep 90", r"2 seconds.*stuck"),
    ],
    ids=["exits", "mute"],
)
def test_a_dsh_that_cannot_start_is_explained(world, script, cause):
    client = world.connect("--dsh", fake_dsh(world, script), argv=impatient(DSH_START=2))
    with pytest.raises(RpcError, match=cause):
        client.new()
    family = client.family()
    assert client.close() == 0 and not any(map(alive, family))


def test_a_missing_dsh_or_patch_is_named(world):
    for flag in ("--dsh", "--patch"):
        with pytest.raises(RpcError, match="not-there"):
            world.open(flag, str(world.root / "not-there"))


@needs_signals
def test_a_frozen_dsh_is_replaced(world):
    thread = world.open(argv=impatient(DSH_SILENCE=2, DSH_PING=0.4))
    thread.prompt("hi")
    thread.client.dsh().suspend()
    with pytest.raises(RpcError, match="did not answer"):
        thread.prompt("hello?")
    assert thread.prompt("again").text == "pong"


@needs_signals
@pytest.mark.parametrize("ending", ["eof", "sigterm", "kill the group"])
def test_no_process_outlives_us_and_the_thread_reopens_whole(world, ending):
    world.env["DSH_PERMISSION_MODE"] = "danger-full-access"
    client = world.connect()
    thread = client.new(mcpServers=[stdio_server("docs")])
    world.model.script([say("Starting."), shell("echo begun; exec sleep 90")])
    thread.begin("the long job")
    client.until(lambda: "begun" in thread.updates().terminal)
    family = client.family()
    if ending == "eof":
        client.process.stdin.close()
    else:
        os.killpg(client.process.pid, signal.SIGTERM if ending == "sigterm" else signal.SIGKILL)
    assert eventually(lambda: not any(map(alive, family)))
    loaded = world.connect().reopen(thread)
    assert loaded.replay.words("user_message_chunk") == "the long job" and "Starting." in loaded.replay.text
    assert loaded.replay.cards[0]["status"] == "failed" and loaded.prompt("go on").text == "pong"


@needs_signals
def test_a_kill_keeps_the_words_that_were_streaming(world):
    thread = world.open()
    world.model.script([say("Half an ans"), hold()])
    thread.begin("hi")
    thread.await_text("Half an ans")
    dsh = thread.client.dsh()
    os.killpg(thread.client.process.pid, signal.SIGKILL)
    assert eventually(lambda: not alive(dsh))
    assert world.connect().reopen(thread).replay.text.startswith("Half an ans")


@needs_signals
def test_sigterm_works_while_the_editor_is_not_reading(world):
    thread = world.open()
    world.model.default = [say(*["x" * 1000] * 3000), call("glob", pattern="*")]
    thread.client.reading.clear()
    thread.begin("flood")
    assert eventually(lambda: world.model.requests) and not eventually(lambda: len(world.model.requests) > 3, timeout=2)
    family = thread.client.family()
    thread.client.process.terminate()
    assert eventually(lambda: not any(map(alive, family)))
    world.clients.remove(thread.client)  # Its transcript ends in the middle of a line.
    thread.client.close()


def test_junk_on_stdin_is_answered_and_survived(client, thread):
    start = len(client.wire)
    client.write(
        b'not json\n\xff\xfe\n\n[]\n{"foo":1}\n{"id":null,"error":{"code":1,"message":"x"}}\n' + b"[" * 99_999 + b"\n"
    )
    client.write(b'{"id":"big","method":"session/prompt","params":"' + b"x" * 2**27 + b'"}\n')
    client.send({"id": "list", "method": "session/prompt", "params": [1]})
    assert thread.prompt("lone \ud83c surrogate").text == "pong"
    errors = [(message["id"], message["error"]["code"]) for message in client.wire[start:] if "error" in message]
    assert errors == [(None, c) for c in (-32700, -32700, -32600, -32600, -32700)] + [("big", -32600), ("list", -32602)]


def test_noise_a_legacy_locale_and_split_emoji_leave_the_text_whole(world):
    world.plugin("""console.log('{"id":0}'); process.stdout.write('half')
        export function apply(ctx) { ctx.on('session/event', () => { process.stdout.write('noise') }) }""")
    world.env |= {"PYTHONIOENCODING": "gbk", "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    world.model.script([say("完成 \ud83c", "\udf89 ✓", gap=0.05)])
    assert world.open().prompt("修复 ✓").text == "完成 🎉 ✓" and world.model.heard("修复 ✓")


@needs_bash
@pytest.mark.parametrize("own", [{}, {"NODE_OPTIONS": "--no-warnings"}], ids=["unset", "the user's"])
def test_the_shell_sees_none_of_our_tuning(world, own):
    world.env = {name: value for name, value in world.env.items() if not name.startswith(("LC_", "LANG"))}
    world.env |= {"DSH_PERMISSION_MODE": "danger-full-access", **own}
    world.model.script([shell("env | grep -E 'NODE_|LC_CTYPE|DSH_ACP|semi-space'; echo end")])
    assert world.open().prompt("run").terminal.split() == [*(f"{k}={v}" for k, v in own.items()), "end"]


def test_broken_mcp_servers_are_named_once_and_block_nothing(world):
    client, model = world.connect(argv=impatient(MCP_CONNECT=4)), world.model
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
    assert "mcp__good__ping" in model.last("tools") and thread.prompt("again").text == "pong"
    thread.request("session/close")


@pytest.mark.parametrize("start", ["", "/plan ", "/goal "])
def test_a_prompt_too_big_never_enters_the_thread(thread, model, work, start):
    for blocks in ([start + "字" * 1_300_000], [start + "see ", resource(work / "big", "word " * 600_000)]):
        with pytest.raises(RpcError, match="too big"):
            thread.prompt(*blocks)
    assert thread.prompt("hi").text == "pong" and len(model.last()) < 100_000


def test_a_client_that_stops_reading_holds_the_agent_and_loses_nothing(thread, model):
    pieces = [f"{number:07} " * 100 for number in range(1000)]
    model.script(*[[say(*pieces, gap=0.0001), call("glob", pattern="*")]] * 3)
    thread.client.reading.clear()
    request = thread.begin("flood")
    assert eventually(lambda: len(model.requests) >= 2)
    assert not eventually(lambda: len(model.requests) >= 4, timeout=3)
    thread.client.reading.set()
    assert thread.finish(request).text.split() == [*"".join(pieces * 3).split(), "pong"]


def test_no_secret_reaches_the_log_or_a_reply(world):
    log = world.root / "wire.log"
    with http_server("web", "header-secret") as web:
        thread = world.connect("--log-file", str(log)).new(
            mcpServers=[stdio_server("docs", MCP_TOKEN="env-secret"), web]
        )
        world.model.script([call("mcp__docs__ping")], [refuse(401, f"bad key {KEY}")])
        with pytest.raises(RpcError) as refused:
            thread.prompt("my key is sk-0123456789abcdef")
        thread.client.close()
    assert KEY not in str(refused.value) + thread.updates().text
    text = log.read_text(encoding="utf-8")
    assert [secret for secret in (KEY, "header-secret", "env-secret", "sk-0123") if secret in text] == []
    links = {json.loads(line)["link"] for line in text.splitlines()}
    assert links >= {"from editor", "to editor", "from dsh", "to dsh"} and "mcp-pong" in text


def test_a_stop_that_dsh_refuses_is_not_answered_as_done(world):
    world.plugin("""export const inject = ['subagents']
    export function apply(ctx) {
      const subagents = ctx.subagents[Symbol.for('cordis.original')]
      const { drainChildren } = subagents
      subagents.drainChildren = () => ((subagents.drainChildren = drainChildren), Promise.reject(new Error('jammed')))
    }""")
    thread = world.open()
    world.model.script([say("Working"), hold()])
    request = thread.begin("go")
    thread.await_text("Working")
    thread.cancel()
    with pytest.raises(RpcError, match="could not stop: jammed"):
        thread.finish(request)
    assert thread.prompt("again").text.endswith("pong")


def test_a_question_that_cannot_cross_the_link_holds_nothing_up_and_takes_nothing_with_it(world):
    world.plugin("""export const inject = ['userQuestions']
    export function apply(ctx) {
      const spoilt = [{ id: 1n }, { id: 'q', question: 7 }]
      ctx.on('tools/execute', async ({ agent }, next) => {
        await ctx.userQuestions.ask({ agent, questions: [spoilt.shift()] }).catch(() => {})
        return next()
      })
    }""")
    thread = world.open()
    for cause in ("BigInt", "malformed"):
        world.model.script([call("glob", pattern="*")])
        turn = thread.prompt("go")
        assert cause in turn.text and [card["status"] for card in turn.cards] == ["completed"]
    world.clients.remove(thread.client)  # The rules take a malformed event for a fault of ours.
    thread.client.close()
