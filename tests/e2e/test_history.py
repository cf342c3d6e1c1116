"""Reopening, listing, forking and deleting threads."""

import json
import re
import shutil
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from rig.client import RpcError, eventually
from rig.model import call, drop, edit, end_goal, filler, hold, refuse, say, shell, think
from rig.platforms import not_on_windows
from rig.samples import image, link, resource
from rig.world import altered


def folded(updates):
    """What an editor holds at the end."""
    return {
        "text": re.sub(r"(\n\n)?\*\*No sandbox:.*\n\n", "", updates.text),  # A warning is not logged.
        "thoughts": updates.words("agent_thought_chunk"),
        "terminal": updates.terminal,
        "cards": [{key: value for key, value in card.items() if key != "_meta"} for card in updates.cards],
        "plans": updates.of("plan"),
        "titles": updates.of("session_info_update"),
    }


@pytest.mark.parametrize("editor", ["client", "bare"])
def test_replay_equals_live(request, lend, model, editor):
    thread = request.getfixturevalue(editor).new()
    other_window = lend(capabilities={}) if editor == "bare" else request.getfixturevalue("second")
    thread.prompt("/permission danger-full-access")
    model.script(
        [think("Hmm."), say("On ", "it."), call("write", file_path="a.py", content="x\n"), shell("echo 42; exit 1")]
    )
    model.script([refuse(500, "overloaded")], [call("todo_write", todos=[{"content": "Fix", "status": "pending"}])])
    model.script(*edit("a.py", "x", "y"))
    thread.prompt("make a.py")
    model.script([say("Half"), call("glob", pattern="*"), drop()], [refuse(400, "No")])
    with pytest.raises(RpcError):
        thread.prompt("fail")
    model.script([say("Cut short"), call("glob", pattern="*"), hold()])
    cancelled = thread.begin("cancel")
    thread.client.until(lambda: len(thread.updates().cards) == 6)
    thread.cancel()
    thread.finish(cancelled)
    model.script([say(filler(6000))], *end_goal(), [say("Summary.")])
    for line in ("/goal finish", "/compact", "/status", "/feedback fine"):
        thread.prompt(line)
    model.script([call("subagent", description="Look", prompt="CHILD")])
    model.default = lambda request: [say("Parent." if "delegate" in json.dumps(request["messages"]) else "Child.")]
    thread.prompt("delegate")
    thread.prompt("/plan next steps")
    thread.request("session/close")
    replay = other_window.reopen(thread).replay
    assert folded(replay) == folded(thread.updates())
    typed = "/permission danger-full-access|make a.py|fail|cancel|/goal finish|/compact|/status"
    typed += "|/feedback| fine|delegate|/plan next steps"
    assert [update["content"]["text"] for update in replay.of("user_message_chunk")] == typed.split("|")


def test_attachments_and_settings_come_back(client, work):
    thread = client.new()
    blocks = [{"type": "text", "text": "see "}, resource(work / "a b.py", "UNSAVED"), link(work / "c.py"), image()]
    thread.prompt(*blocks)
    chosen = {
        "mode": "plan",
        "permission": "read-only",
        "model": '["deepseek-official","deepseek-v4-pro"]',
        "reasoning_effort": "low",
    }
    for option, value in chosen.items():
        thread.choose(option, value)
    thread.request("session/close")
    loaded = client.reopen(thread)
    assert [update["content"] for update in loaded.replay.of("user_message_chunk")] == blocks
    assert {option["id"]: option["currentValue"] for option in loaded.opened["configOptions"]} == chosen
    assert "goal" in loaded.menu()
    # The usage is the last update that follows a load; whatever comes after it is the resume's.
    assert client.until(lambda: loaded.updates().of("usage_update"))[-1]["used"] > 0
    assert not loaded.replay.of("usage_update")
    assert client.reopen(thread, "session/resume").replay == []


def test_a_thread_is_listed_as_soon_as_it_is_used(client, model, work):
    _empty, picked, command, own, goal, chat = (client.new() for _ in range(6))
    picked.choose("mode", "plan")
    command.prompt("/permission")
    own.prompt("/help")
    model.script(*end_goal())
    goal.prompt("/goal 修复解析器")
    chat.prompt("/plan")
    chat.prompt("about ", link(work / "parsers.py"))
    listed = client.listed(cwd=str(work))
    titles = {chat.id: "about parsers.py", goal.id: "修复解析器", own.id: "/help", command.id: "/permission"}
    assert {key: entry["title"] for key, entry in listed.items()} == titles


def test_the_list_is_newest_first_and_opening_does_not_reorder_it(client, work):
    threads = [client.new() for _ in range(3)]
    for thread in [*threads, threads[0]]:
        thread.prompt("hi")
        client.listed(cwd=str(work))
    expected = [threads[0].id, threads[2].id, threads[1].id]
    for thread in threads:
        thread.request("session/close")
    assert list(client.listed(cwd=str(work))) == expected
    client.reopen(threads[1]).request("session/close")
    assert list(client.listed(cwd=str(work))) == expected


def test_the_list_has_the_other_folders_that_a_thread_last_had(client, work):
    (other := work.with_name(f"{work.name}-other")).mkdir()
    thread = client.new(additionalDirectories=[str(other)])
    thread.prompt("hi")
    thread.request("session/close")
    assert client.listed(cwd=str(work))[thread.id]["additionalDirectories"] == [str(other)]
    assert "additionalDirectories" not in client.reopen(thread).client.listed(cwd=str(work))[thread.id]


def test_the_last_use_before_quitting_counts_and_so_does_use_in_another_window_but_not_opening(world):
    quitting = world.connect()
    by_message, by_command, unused = threads = [quitting.new() for _ in range(3)]
    for thread in threads:
        thread.prompt("about parsers")
    by_message.prompt("one more thing"), by_command.prompt("/permission")
    quitting.close()
    reader, writer = world.connect(), world.connect()
    assert list(reader.listed()) == [by_command.id, by_message.id, unused.id]
    time.sleep(0.6)  # Uses that are closer than half a second may keep their cached order.
    writer.reopen(unused).prompt("one more thing")
    writer.reopen(by_message)
    writer.close()
    assert list(reader.listed()) == [unused.id, by_command.id, by_message.id]


def test_threads_with_no_title_are_listed_without_opening_their_logs(world):
    client = world.connect()
    named, unused = client.new(), client.new()
    named.prompt("/permission")
    named.prompt("/status")
    unused.choose("reasoning_effort", "low")
    client.close_threads()
    client.close()
    world.plugin(
        "export const inject = ['sessionPersistence']; export const apply = (ctx) => void "
        "(ctx.sessionPersistence[Symbol.for('cordis.original')].open = () => Promise.reject(new Error('opened')))"
    )
    assert {key: each["title"] for key, each in world.connect().listed().items()} == {named.id: "/permission"}


def test_an_archived_thread_is_not_listed(shared, client, work):
    archived, kept = client.new(), client.new()
    archived.prompt("old"), kept.prompt("new")
    (shared.dsh_home / "storages").mkdir(exist_ok=True)
    settings = {"global": {"archivedSessionIds": [archived.id]}}
    (shared.dsh_home / "storages/workspace.json").write_text(json.dumps(settings))
    assert list(client.listed(cwd=str(work))) == [kept.id]


def test_the_list_is_paged(lend, work):
    client, made = lend(argv=altered("server.history", PAGE_SIZE=5)), set()
    for _ in range(8):
        thread = client.new()
        thread.prompt("/permission")
        thread.request("session/close")
        made.add(thread.id)
    first = client.request("session/list", cwd=str(work))
    second = client.request("session/list", cwd=str(work), cursor=first["nextCursor"])
    assert (len(first["sessions"]), len(second["sessions"])) == (5, 3) and "nextCursor" not in second
    assert {entry["sessionId"] for entry in first["sessions"] + second["sessions"]} == made


def test_a_fork_is_independent_even_of_a_running_thread(client, model, work):
    thread = client.new()
    thread.prompt("shared past")
    thread.prompt("/permission read-only")
    model.script([hold()])
    thread.begin("still running")
    assert eventually(lambda: len(model.requests) == 2)
    fork = client.reopen(thread, "session/fork")
    assert fork.value("permission") == "read-only"
    thread.request("session/delete")
    assert fork.prompt("only in the fork").text == "pong" and "shared past" in model.last()
    fork.request("session/close")
    assert list(client.listed(cwd=str(work))) == [fork.id]
    assert "shared past" in client.reopen(fork).replay.words("user_message_chunk")


def test_delete_looks_an_id_up_and_removes_nothing_else(shared, client, thread, work):
    thread.prompt("keep me")
    doomed = client.new()
    doomed.prompt("delete me")
    for session_id in [doomed.id, doomed.id, "..", "../..", str(work), "", "*"]:
        assert client.request("session/delete", sessionId=session_id) == {}
    assert list(client.listed(cwd=str(work))) == [thread.id] and work.exists()
    assert not list(shared.dsh_home.rglob(f"*{doomed.id}*"))


def test_a_busy_thread_is_not_reopened(client, thread, model):
    gate = threading.Event()
    model.script([hold(gate), say("Finished.")])
    request = thread.begin("long task")
    assert eventually(lambda: model.requests)
    for method in ("session/load", "session/resume"):
        with pytest.raises(RpcError, match="open and working"):
            client.reopen(thread, method)
    gate.set()
    assert thread.finish(request).stop == "end_turn"


@not_on_windows("the sample holds POSIX paths")
def test_a_thread_that_0_1_0_wrote_opens_whole(shared, client):
    sample, project = Path(__file__).parents[1] / "samples" / "thread-0.1.0", Path("/srv/project")
    shutil.copytree(sample, shared.dsh_home / "sessions", dirs_exist_ok=True)
    (entry,) = client.listed(cwd=str(project)).values()
    loaded = client.reopen(SimpleNamespace(id=entry["sessionId"]), cwd=str(project))
    said = [update["content"] for update in loaded.replay.of("user_message_chunk")]
    assert said[1::2][:2] == [resource(project / "a b.py", "UNSAVED 正文"), link(project / "b.py")]
    assert [block["text"] for block in said[4:]] == ["/mcp", "/permission read-only"]
    assert [(card["title"], card["status"]) for card in loaded.replay.cards] == [("Write c.py", "completed")]
    assert loaded.replay.text.startswith("Written.This thread has no MCP servers.")
    assert "v4-pro" in loaded.value("model") and loaded.value("permission") == "read-only"
