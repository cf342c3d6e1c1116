"""Plugins of the user's: their tools and commands, and the faults that they can cause in dsh."""

import pytest

from rig.client import RpcError, eventually, pick
from rig.model import call, hold, say
from rig.samples import card_text, rendered

TOOLS = """
export const inject = ['tools', 'loader']
export async function apply(ctx) {
  const { defineTool } = await ctx.loader.import('@deepseek-ai/dsh-tools')
  const output = { schema: { type: 'string' }, render: (_, text) => [{ type: 'text', text }] }
  const common = { parameters: {}, output, execute: async () => 'raw' }
  const add = (name, views) => ctx.tools.register(defineTool({ name, description: name, ...common, ...views }))
  add('weather', {
    presentCall: () => ({ card: 'generic', kind: 'fetch', title: 'Check', locations: [{ path: 'sky.txt', line: 3 }] }),
    presentResult: () => ({ card: 'generic', title: 'Checked', content: [{ type: 'text', text: 'sunny' }] }),
  })
  add('clumsy', { presentCall: () => ({ title: 7, locations: 'x' }), presentResult: () => { throw new Error('no') } })
}"""
COMMANDS = """
export const inject = ['commands']
export function apply(ctx) {
  const add = (name, handler) => ctx.commands.register({ name, description: name, handler })
  add('unlock', () => {
    add('echo', ({ rawInput }) => ({ kind: 'success', text: rawInput.trim() }))
    return { kind: 'success' }
  })
  add('boom', () => { throw new Error('it blew up') })
  add('dump', () => ({ kind: 'success', text: 'x'.repeat(129 * 2 ** 20) }))
  add('slow', () => new Promise(() => {}))
  add('status', () => ({ kind: 'success', text: 'the plugin wins' }))
}"""
FAULTS = """
export const inject = ['commands', 'sessionTelemetry', 'skills', 'subagents']
export function apply(ctx) {
  const add = (name, action) =>
    ctx.commands.register({ name, description: name, handler: () => (action(), { kind: 'success' }) })
  ctx.sessionTelemetry.sharing = 'unheard of'
  ctx.on('agent/pre-step', ({ messages }, next) =>
    JSON.stringify(messages).includes('taboo') ? { kind: 'reject' } : next())

  let full
  ctx.on('session/event', (session, { type, data }) => {
    if (type === 'assistant/message' && JSON.stringify(data).includes('the last straw')) full = session.id
  })
  ctx.on('session/flush', (session) => { if (session.id === full) throw new Error('ENOSPC: no space left') })

  let isJammed = false
  ctx.skills.registerProvider(({ invalidate }) => {
    add('jam-skills', () => ((isJammed = !isJammed), invalidate()))
    return { name: 'remote', list: () => new Promise((resolve) => isJammed || resolve([])), get: async () => undefined }
  })

  const subagents = ctx.subagents[Symbol.for('cordis.original')]
  const { drainChildren } = subagents
  add('jam-stop', () => {
    subagents.drainChildren = () => ((subagents.drainChildren = drainChildren), Promise.reject(new Error('jammed')))
  })
}"""


@pytest.fixture
def client(shared, lend):
    return lend(*shared.plugin_flags(TOOLS, COMMANDS, FAULTS), needs=["telemetry"])


def test_a_plugins_tools_get_their_own_views(thread, model, work):
    model.script([call("weather"), call("clumsy"), call("no_such_tool")])
    weather, clumsy, unknown = thread.prompt("go").cards
    assert (weather["title"], weather["kind"], rendered(card_text(weather))) == ("Checked", "fetch", "sunny\n")
    assert weather["locations"] == [{"path": str(work / "sky.txt"), "line": 3}]
    assert (clumsy["title"], clumsy["status"], unknown["status"]) == ("Clumsy", "completed", "failed")


def test_any_plugins_commands_work(thread, model, work):
    assert thread.prompt("/unlock").text == "`/unlock` is done." and "echo" in thread.menu()
    for text in ["<objective> in __init__.py is 2*3*4", "one\n  two ``` <b>\n\n# three"]:
        assert rendered(thread.prompt(f"/echo {text}").text).strip() == text
    assert "it blew up" in thread.prompt("/boom").text
    assert thread.prompt("/status").text == "the plugin wins"
    model.script([hold()])
    running, slow = thread.begin("hi"), thread.begin("/slow")
    assert eventually(lambda: model.requests)
    thread.client.send({"method": "$/cancel_request", "params": {"requestId": slow}})
    assert thread.finish(slow).stop == "cancelled" and not thread.client.answered(running)


def test_a_giant_event_is_cut_and_its_thread_reopens(thread):
    assert "characters cut" in thread.prompt("/dump").text and "characters cut" in thread.reopened().replay.text


def test_a_hook_that_blocks_is_named(thread):
    assert "blocked" in thread.prompt("taboo").text and thread.prompt("hi").text.strip() == "pong"


def test_a_failure_to_store_is_told(thread, model):
    model.script([say("the last straw")])
    with pytest.raises(RpcError, match=r"could not be stored: .*ENOSPC"):
        thread.prompt("hi")


def test_stop_does_not_wait_for_a_slow_source_of_skills(client, thread, model):
    model.script([hold()])
    request = thread.begin("long task")
    assert eventually(lambda: model.requests)
    thread.prompt("/jam-skills")
    thread.cancel()
    assert thread.finish(request).stop == "cancelled" and "goal" in client.new().menu()
    thread.prompt("/jam-skills")


def test_a_stop_that_dsh_refuses_is_not_answered_as_done(thread, model):
    thread.prompt("/jam-stop")
    model.script([say("Working"), hold()])
    request = thread.begin("go")
    thread.await_text("Working")
    thread.cancel()
    with pytest.raises(RpcError, match="could not stop: jammed"):
        thread.finish(request)
    assert thread.prompt("again").text.endswith("pong")


def test_feedback_asks_first_when_nothing_says_that_telemetry_is_off(client, thread):
    client.on_permission(pick("reject_once"))
    assert "not sent" in thread.prompt("/feedback slow").text


def test_a_thread_that_is_busy_only_on_our_side_is_not_handed_over(thread, second):
    """dsh is idle while a command of ours waits for the user, so it would let go."""
    thread.prompt("hi")
    thread.client.on_permission(lambda _: None)
    request = thread.begin("/feedback slow")
    thread.client.until(lambda: thread.permissions)
    with pytest.raises(RpcError, match="waiting for an answer in another window"):
        second.reopen(thread).prompt("too soon")
    thread.cancel()
    assert thread.finish(request).stop == "cancelled"
