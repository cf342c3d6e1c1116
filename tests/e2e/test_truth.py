"""What the editor shows is what happened, and Stop stops all of it."""

import json
import re
import threading
import time

from rig.client import eventually, in_json, pick
from rig.model import UNTIL_GO, by_prompt, call, escalate, hold, say, shell, write
from rig.platforms import WINDOWS, needs_links, needs_sandbox
from rig.samples import stdio_server


def endings(updates):
    return [(card["status"], card["_meta"]["terminal_exit"]["exit_code"]) for card in updates.cards]


def test_a_commands_status_comes_from_facts_live_and_reopened(client, thread, model):
    model.script(
        [shell("seq 20000; exit 3"), shell(r"printf 'x\n[exit code: 9]'"), shell("kill -9 $$", "kill $PID")],
        [shell(f"{UNTIL_GO}; exit 4", timeoutMs=200)],
        [shell(UNTIL_GO, timeoutMs=200)],
        [shell(f"touch go; sleep {5 if WINDOWS else 1}")],
    )
    live = endings(thread.prompt("go"))
    assert [status for status, _ in live] == ["failed", "completed", "failed", "failed", "completed", "completed"]
    assert [live[index][1] for index in (0, 1, 3, 4)] == [3, 0, 4, 0]
    thread.request("session/close")
    assert endings(client.reopen(thread).replay) == live


def test_a_background_command_that_fails_later_fails_its_card(thread, model, work):
    model.script([shell(f"{UNTIL_GO}; exit 2", run_in_background=True)])
    assert endings(thread.prompt("go")) == [("completed", None)]
    (work / "go").touch()
    assert eventually(lambda: endings(thread.updates()) == [("failed", 2)])


def test_stop_ends_what_this_prompt_started_and_no_earlier_server(thread, model):
    thread.choose("permission", "danger-full-access")  # The sandbox would hide a dsh in /tmp from its own workflow.
    model.script([shell("sleep 61", run_in_background=True)])
    thread.prompt("start the server")
    thread.cancel()
    script = "for (let n = 0; n < 500; n++) await agent(`Piece ${n}`)"
    workflow = call("workflow", script=script, meta={"name": "sweep", "description": "Sweep"}, run_in_background=True)
    model.default = by_prompt(FANOUT=[[shell("sleep 62", run_in_background=True), workflow], [hold()]], Piece=[])
    request = thread.begin("FANOUT")
    assert eventually(lambda: model.heard("Piece 1"))
    thread.cancel()
    assert thread.finish(request).stop == "cancelled"
    asked, jobs = len(model.requests), thread.prompt("/jobs").text
    assert "`sleep 61`: running" in jobs and "`sleep 62`: stopped" in jobs and jobs.count("running") == 1
    assert not eventually(lambda: len(model.requests) > asked, 1)


@needs_links
def test_an_approval_shows_the_real_folder_and_a_command_once(thread, model, work):
    (work / "link").symlink_to(work.parent)
    thread.client.on_permission(pick("reject_once"))
    model.script([shell("ls", workdir="link", **escalate()), shell("ls\nls", "ls\nls", **escalate())])
    thread.prompt("go")
    short, long = (json.dumps(asked["toolCall"]["content"], ensure_ascii=False) for asked in thread.permissions)
    assert in_json(f"Runs in `{work.parent}`") in short and "ls" not in re.findall(r"\w+", short + long)
    assert [asked["toolCall"]["title"] for asked in thread.permissions] == ["ls", "ls\nls"]


@needs_sandbox
def test_calls_inside_a_program_have_cards_and_their_approvals_a_diff(world):
    world.patch({"id": "tools", "config": {"mode": "ptc"}})
    thread = world.open(needs=["programs"])
    thread.choose("permission", "read-only")
    thread.client.on_permission(pick("allow_once"))
    arguments = json.dumps({"file_path": "../out.txt", **escalate()})
    code = f"await tools.write({{...{arguments}, content: 'n' + 42}})"
    code += f"; await tools.write({{...{arguments}, file_path: 'in', content: 'x'}})"
    world.model.script([call("run_code", code=code, description="Run")])
    cards = thread.prompt("go").cards
    assert [card["status"] for card in cards] == ["completed"] * 3, cards[0]["content"]
    assert thread.permissions[0]["toolCall"]["content"][0]["newText"] == "n42"
    thread.prompt("/undo")
    assert not list(world.work.iterdir())


def test_a_report_that_comes_during_a_plan_review_is_kept(thread, model):
    reviewing = threading.Event()

    def keep_planning(params):
        reviewing.set()
        thread.client.until(lambda: any(card["status"] == "completed" for card in thread.updates().cards))
        time.sleep(1)  # dsh hands the report over a moment after the subagent's end.
        return pick("reject_once")(params)

    thread.client.on_permission(keep_planning)
    parent = [[call("subagent", description="Look", prompt="CHILD")], [call("exit_plan_mode", plan="# Plan")]]
    model.default = by_prompt(PARENT=parent, CHILD=[[hold(reviewing), say("quokka")]])
    thread.prompt("/plan PARENT")
    thread.prompt("and?")
    assert "quokka" in model.last()


def test_a_mode_picked_during_the_last_step_is_stored(client, thread, model):
    model.script([say("Nearly"), hold(gate := threading.Event())])
    request = thread.begin("go")
    thread.await_text("Nearly")
    thread.choose("mode", "plan")
    gate.set()
    thread.finish(request)
    assert client.reopen(thread, "session/resume").value("mode") == "plan"


def test_a_server_that_has_died_or_hangs_is_not_connected(client):
    thread = client.new(mcpServers=[stdio_server("docs", MCP_TOKEN="to-be-frozen")])
    assert "`docs`: connected" in thread.prompt("/mcp").text
    (server,) = (process for process in client.family() if process.environ().get("MCP_TOKEN") == "to-be-frozen")
    server.suspend()
    assert "`docs`: failed" in thread.prompt("/mcp").text
    server.resume()
    assert "`docs`: connected" in thread.prompt("/mcp").text


def test_a_character_split_between_two_writes_stays_whole(thread, model, work):
    model.script([shell(rf"printf 'start \xf0\x9f'; {UNTIL_GO}; printf '\x8e\x89\n'")])
    request = thread.begin("go")
    thread.client.until(lambda: "start" in thread.updates().terminal)
    (work / "go").touch()
    assert thread.finish(request).terminal.strip() == "start 🎉"


def test_cards_say_no_more_than_they_should(thread, model, work):
    model.script(
        [write(work / "Updated file.md", "x\n"), call("todo_write", todos=[{"content": "Fix", "status": "pending"}])],
        [call("read", file_path="Updated file.md", offset=-5), write("Updated file.md", "x\n")],
    )
    turn = thread.prompt("go")
    made, read, same = turn.cards
    assert made["title"] == "Write Updated file.md" and made["content"][0]["type"] == "diff" and turn.of("plan")
    assert "line" not in read["locations"][0] and same["content"][0]["type"] != "diff"


@needs_sandbox
def test_dshs_notes_to_the_model_reach_the_user_in_plain_words_and_once(thread, model, work):
    model.script([shell("echo '[stopped]'"), shell("touch /x"), shell("sleep 60", timeoutMs=200)])
    model.script([shell("sleep 60", run_in_background=True), shell("echo last; sleep 60")])
    request = thread.begin("go")
    thread.client.until(lambda: "last" in thread.updates().terminal)
    thread.prompt("/jobs stop 3")
    notes = [line for line in thread.finish(request).terminal.splitlines() if line and not line.startswith("touch")]
    assert "cannot write /x" in notes.pop(2)
    assert notes == [
        "[stopped]",
        "[sandbox: file access denied under workspace-write mode]",
        "[still running after its timeout, in the background; /jobs shows it]",
        "[running in the background; /jobs shows it]",
        "last",
    ]
    model.script([shell("echo more; sleep 60")])
    request = thread.begin("again")
    thread.client.until(lambda: "more" in thread.updates().terminal)
    thread.cancel()
    assert thread.finish(request).terminal.endswith("more\n\n[stopped]\n")
