"""Endings, junk and load: every request is answered, and nothing is lost."""

import json
import os
import signal

import pytest

from rig.client import RpcError, eventually, is_alive
from rig.model import call, filler, hold, refuse, say, shell
from rig.platforms import needs_signals
from rig.samples import http_server, resource, stdio_server
from rig.world import KEY


def test_a_missing_dsh_or_patch_is_named(world):
    for flag in ("--dsh", "--patch"):
        with pytest.raises(RpcError, match="not-there"):
            world.open(flag, str(world.root / "not-there"))


@pytest.mark.parametrize(
    "ending", ["eof", *(pytest.param(each, marks=needs_signals) for each in ("SIGTERM", "SIGKILL"))]
)
def test_no_process_outlives_us_and_the_threads_reopen_whole(window, client, model, ending):
    ending_one = window(env={"DSH_PERMISSION_MODE": "danger-full-access"})
    working, streaming = ending_one.new(mcpServers=[stdio_server("docs")]), ending_one.new()
    model.script([say("Starting."), shell("echo begun; sleep 90")], [say("Half an ans"), hold()])
    working.begin("the long job")
    ending_one.until(lambda: "begun" in working.updates().terminal)
    streaming.begin("hi")
    streaming.await_text("Half an ans")
    family = ending_one.family()
    if ending == "eof":
        ending_one.process.stdin.close()
    else:
        os.killpg(ending_one.process.pid, getattr(signal, ending))
    assert eventually(lambda: not any(map(is_alive, family)))
    loaded = client.reopen(working)
    assert loaded.replay.words("user_message_chunk") == "the long job" and "Starting." in loaded.replay.text
    assert loaded.replay.cards[0]["status"] == "failed" and loaded.prompt("go on").text == "pong"
    assert client.reopen(streaming).replay.text.startswith("Half an ans")


@needs_signals
def test_sigterm_works_while_the_editor_is_not_reading(world):
    thread = world.open()
    world.model.default = [say(*[filler(1667)] * 300), call("glob", pattern="*")]
    thread.client.reading.clear()
    thread.begin("flood")
    assert eventually(lambda: world.model.requests) and not eventually(lambda: len(world.model.requests) > 3, timeout=2)
    family = thread.client.family()
    thread.client.process.terminate()
    assert eventually(lambda: not any(map(is_alive, family)))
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


@pytest.fixture
def noisy_and_logged(shared, lend):
    noise = """console.log('{"id":0}'); process.stdout.write('half')
        export function apply(ctx) { ctx.on('session/event', () => { process.stdout.write('noise') }) }"""
    legacy = {"PYTHONIOENCODING": "gbk", "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    return lend(*shared.plugin_flags(noise), "--log-file", str(shared.root / "wire.log"), env=legacy)


def test_noise_a_legacy_locale_and_split_emoji_leave_the_text_whole(noisy_and_logged, model):
    model.script([say("完成 \ud83c", "\udf89 ✓", gap=0.05)])
    assert noisy_and_logged.new().prompt("修复 ✓").text == "完成 🎉 ✓" and model.heard("修复 ✓")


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


def test_no_secret_reaches_the_log_or_a_reply(shared, noisy_and_logged, model):
    with http_server("web", "header-secret") as web:
        thread = noisy_and_logged.new(mcpServers=[stdio_server("docs", MCP_TOKEN="env-secret"), web])
        model.script([call("mcp__docs__ping")], [refuse(401, f"bad key {KEY}")])
        with pytest.raises(RpcError) as refused:
            thread.prompt("my key is sk-0123456789abcdef")
        thread.request("session/close")
    assert KEY not in str(refused.value) + thread.updates().text
    text = (shared.root / "wire.log").read_text(encoding="utf-8")
    assert [secret for secret in (KEY, "header-secret", "env-secret", "sk-0123") if secret in text] == []
    links = {json.loads(line)["link"] for line in text.splitlines()}
    assert links >= {"from editor", "to editor", "from dsh", "to dsh"} and "mcp-pong" in text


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
