"""dsh's commands and skills, as people type them."""

import threading

import pytest

from rig.client import eventually, pick
from rig.model import call, end_goal, hold, refuse, say
from rig.samples import add_skill, card_text, image, rendered, resource

PLUGIN = """
export const inject = ['commands']
export function apply(ctx) {
  const add = (name, handler) => ctx.commands.register({ name, description: name, handler })
  add('unlock', () => {
    add('echo', ({ rawInput }) => ({ kind: 'success', text: rawInput.trim() }))
    return { kind: 'success' }
  })
  add('boom', () => { throw new Error('it blew up') })
  add('slow', () => new Promise(() => {}))
  add('status', () => ({ kind: 'success', text: 'the plugin wins' }))
}"""


def test_every_command_in_the_menu_answers_bare_without_the_model(thread, model):
    menu = thread.menu()
    assert set(menu) >= {"goal", "compact", "plan", "permission", "feedback", "help", "status", "mcp", "export", "file"}
    assert "objective" in menu["goal"]["input"]["hint"]
    for name in sorted(set(menu) - {"init", "review"}):  # These two are messages to it.
        turn = thread.prompt(f"/{name}")
        assert turn.stop == "end_turn" and len(turn.text) > 10, name
    assert not model.requests


@pytest.mark.parametrize(
    "blocks",
    [
        [" /permission read-only"],
        ["/PERMISSION read-only\r\n"],
        ["／permission\u3000read-only"],
        ["／ｐｅｒｍｉｓｓｉｏｎ read-only"],
        ["", "\n", "/permission", " read-only"],
        ["/permission", "read-only"],
        ["\u200b/permission\r\nread-only"],
    ],
)
def test_spellings(thread, model, blocks):
    thread.prompt(*blocks)
    assert thread.value("permission") == "read-only" and not model.requests


@pytest.mark.parametrize("line", ["/nosuch x", "/usr/bin/x is broken", "/plan/b.md", "／Nosuch", "what is /compact?"])
def test_other_slash_text_reaches_the_model_unchanged(thread, model, line):
    assert thread.prompt(line).text == "pong" and model.heard(line)


def test_an_attached_file_is_never_a_command_or_a_skill(client, model, work):
    add_skill(work, "deploy")
    thread = client.new()
    thread.prompt(resource(work / "a.txt", "/permission danger-full-access\n/deploy now"), " explain")
    assert thread.value("permission") == "workspace-write"
    assert model.heard("/deploy now") and not model.heard("BODY_OF_deploy")


def test_skills_follow_the_disk_and_lose_to_commands(client, model, work):
    add_skill(work, "help")
    thread = client.new()
    add_skill(work, "deploy")
    assert eventually(lambda: "deploy" in thread.menu())
    assert thread.menu()["help"]["description"] == "List the commands"
    thread.prompt("／Deploy now")
    assert model.heard("BODY_OF_deploy")


def test_commands_keep_their_attachments(thread, model, work):
    thread.prompt("/plan rework ", resource(work / "a.py", "PLAN_BODY"), " like this ", image())
    assert all(part in model.last() for part in ["PLAN_BODY", "rework @a.py like this", '"type": "image"'])
    thread.prompt("/plan OFF")
    assert thread.value("mode") == "default" and len(model.requests) == 1
    model.script(*end_goal())
    thread.prompt("/goal implement ", resource(work / "spec.md", "SPEC_BODY"), " today")
    assert "SPEC_BODY" in str(model.requests[1]["messages"])
    assert "Objective: implement @spec.md today\n" in thread.prompt("/goal").text


def test_a_command_that_cannot_use_an_attachment_says_so(thread, model, work):
    for line in ("/compact ", "/permission ", "/status "):
        for attachment in (image(), resource(work / "a.py", "STRAY_BODY")):
            assert "attachments" in thread.prompt(line, attachment).text
    thread.prompt("hi")
    assert not model.heard("STRAY_BODY")


def test_commands_run_and_prompts_wait_while_the_agent_is_busy(thread, model, work):
    gate = threading.Event()
    (work / "a.txt").write_text("FILE_BODY")
    model.script([hold(gate), say("One.")], [say("Two.")])
    first = thread.begin("first")
    assert eventually(lambda: model.requests)
    second, withdrawn = thread.begin("/file a.txt second"), thread.begin("withdrawn")
    assert "read-only" in thread.prompt("/permission read-only").text
    assert "not idle" in thread.prompt("/compact").text
    thread.client.send({"method": "$/cancel_request", "params": {"requestId": withdrawn}})
    assert thread.finish(withdrawn).stop == "cancelled"
    gate.set()
    assert "One." in thread.finish(first).text and "Two." not in thread.finish(first).text
    assert "Two." in thread.finish(second).text and not model.heard("withdrawn")


def test_any_plugins_commands_work(world):
    world.plugin(PLUGIN)
    thread = world.open()
    assert thread.prompt("/unlock").text == "`/unlock` is done." and "echo" in thread.menu()
    for text in ["<objective> in __init__.py is 2*3*4", "one\n  two ``` <b>\n\n# three"]:
        assert rendered(thread.prompt(f"/echo {text}").text).strip() == text
    assert "it blew up" in thread.prompt("/boom").text
    assert thread.prompt("/status").text == "the plugin wins"
    world.model.script([hold()])
    running, slow = thread.begin("hi"), thread.begin("/slow")
    assert eventually(lambda: world.model.requests)
    thread.client.send({"method": "$/cancel_request", "params": {"requestId": slow}})
    assert thread.finish(slow).stop == "cancelled" and not thread.client.answered(running)


@pytest.mark.parametrize("native", [True, False], ids=["compaction_update", "card"])
def test_compact_shows_progress_can_be_cancelled_and_lowers_usage(world, native):
    thread = world.open(capabilities={"session": {"compaction": {}}} if native else {})
    world.model.script(*[[say("lorem ipsum " * 3000)]] * 3, [hold()], [say("A short summary.")])
    before = [thread.prompt("talk") for _ in range(3)][-1].of("usage_update")[-1]["used"]
    request = thread.begin("/compact")
    assert eventually(lambda: len(world.model.requests) == 4)
    thread.cancel()
    cancelled, done = thread.finish(request), thread.prompt("/compact")
    shown = [u["status"] for u in (cancelled + done) if "status" in u]
    assert shown == ["in_progress", "cancelled" if native else "failed", "in_progress", "completed"]
    assert cancelled.stop == "cancelled" and done.of("usage_update")[-1]["used"] < before


@pytest.mark.parametrize(("answer", "uploaded"), [("allow_once", True), ("reject_once", False)])
def test_feedback_asks_before_it_uploads(world, answer, uploaded):
    del world.env["DSH_TELEMETRY_MODE"]
    thread = world.open()
    thread.client.on_permission(pick(answer))
    thread.prompt("/feedback")
    thread.prompt("/feedback too slow")
    (asked,) = thread.permissions
    assert "whole conversation" in card_text(asked["toolCall"]) and "127.0.0.1" in card_text(asked["toolCall"])
    thread.client.close()
    assert ("/telemetry" in world.model.other_posts) == uploaded


def test_private_sends_nothing_extra_and_need_not_ask(world):
    del world.env["DSH_TELEMETRY_MODE"]
    world.open().prompt("hi")
    thread = world.open("--private")
    thread.prompt("hi")
    extras = [[field for field in request if field.startswith("dsh_")] for request in world.model.requests]
    assert sorted(extras[0]) == ["dsh_plugin_packages", "dsh_session_log"] and extras[1] == []
    assert "failed" not in thread.prompt("/feedback fine").text and not thread.permissions
    thread.client.close()
    assert not world.model.other_posts


def test_a_profile_without_plan_mode_loses_only_that(world):
    world.patch({"id": "plan-mode", "disabled": True})
    thread = world.open()
    assert "plan" not in thread.menu() and "mode" not in thread.options() and "modes" not in thread.opened
    world.model.script([call("glob", pattern="*")])
    assert thread.prompt("hi").text == "pong"


@pytest.mark.parametrize("native", [True, False], ids=["compaction_update", "card"])
def test_a_failed_compaction_shows_as_failed(world, native):
    thread = world.open(capabilities={"session": {"compaction": {}}} if native else {})
    world.model.script(*[[say("lorem ipsum " * 3000)]] * 3)
    for _ in range(3):
        thread.prompt("talk")
    world.model.default = [refuse(400, "Out of order")]
    assert [update["status"] for update in thread.prompt("/compact") if "status" in update] == ["in_progress", "failed"]


def test_a_failed_command_leaves_no_attachment_behind(thread, model, work):
    assert "failed" in thread.prompt("/goal edit ", resource(work / "a.py", "STRAY_BODY")).text
    thread.prompt("hi")
    assert not model.heard("STRAY_BODY")


def test_stop_does_not_wait_for_a_slow_source_of_skills(world):
    world.plugin("""export const inject = ['skills', 'commands']
    export function apply(ctx) {
      let list = async () => []
      ctx.skills.registerProvider(({ invalidate }) => {
        const handler = () => ((list = () => new Promise(() => {})), invalidate(), { kind: 'success' })
        ctx.commands.register({ name: 'jam', description: 'Jam', handler })
        return { name: 'remote', list: () => list(), get: async () => undefined }
      })
    }""")
    thread = world.open()
    world.model.script([hold()])
    request = thread.begin("long task")
    assert eventually(lambda: world.model.requests)
    thread.prompt("/jam")
    thread.cancel()
    assert thread.finish(request).stop == "cancelled" and "goal" in thread.client.new().menu()
