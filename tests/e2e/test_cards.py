"""The agent's work, as cards."""

import json
import threading

import pytest

from rig.model import UNTIL_GO, call, drop, filler, refuse, say, shell, stop
from rig.platforms import needs_sandbox
from rig.samples import card_text, diffs, png, rendered


@pytest.fixture
def unconfined(thread):
    thread.prompt("/permission danger-full-access")
    return thread


def test_file_tools(thread, model, work):
    (work / "a.py").write_text("one\ntwo\n", newline="")
    model.script(
        [call("read", file_path="a.py")],
        [call("edit", file_path="a.py", old_string="two", new_string="2")],
        [call("write", file_path="a.py", content="all new\n")],
        [call("write", file_path="a.py", content="all new\n")],
        [call("write", file_path="b.py", content="fresh\n")],
        [call("edit", file_path="a.py", old_string="absent", new_string="x")],
        [call("grep", pattern="fresh")],
    )
    read, edit, overwrite, same, create, failed, grep = thread.prompt("go").cards
    assert (read["kind"], read["locations"][0]["path"]) == ("read", str(work / "a.py")) and "two" in card_text(read)
    assert [(d["oldText"], d["newText"]) for d in diffs(edit)] == [("one\ntwo", "one\n2")]
    assert diffs(overwrite)[0]["oldText"] == "one\n2" and diffs(same) == []
    assert diffs(create) == [{"type": "diff", "path": str(work / "b.py"), "oldText": None, "newText": "fresh\n"}]
    assert failed["status"] == "failed" and not diffs(failed) and card_text(failed)
    assert grep["kind"] == "search" and "b.py" in card_text(grep)


def test_locations_follow_the_working_directory(thread, model, work):
    (work / "sub").mkdir()
    model.script([call("working_directory", cd="sub"), call("write", file_path="a", content="x")])
    card = thread.prompt("go").cards[1]
    assert card["locations"][0]["path"] == diffs(card)[0]["path"] == str(work / "sub" / "a")


def test_a_workflows_subagents_get_cards(unconfined, model):
    meta = {"name": "survey", "description": "Survey"}
    model.script([call("workflow", meta=meta, script="return await agent('Look')")], [say("Found it.")])
    cards = unconfined.prompt("go").cards
    assert [(card["title"], card["status"]) for card in cards][1:] == [("Subagent: survey child 1", "completed")]
    assert card_text(cards[1]) == "Found it."


def test_automatic_compaction_is_shown(thread, model):
    model.script([say(filler(6000))], [refuse(400, "context length exceeded")], [say("Summary.")])
    thread.prompt("talk")
    turn = thread.prompt("more")
    assert (turn.cards[0]["title"], card_text(turn.cards[0]), turn.text) == (
        "Compacting the conversation",
        "Summary.",
        "pong",
    )


def test_a_title_survives_zeds_markdown_and_is_plain_elsewhere(client, bare, model):
    model.script(*[[call("read", file_path="__init__.py")], [say("ok")]] * 2)
    titles = [each.new().prompt("go").cards[0]["title"] for each in (client, bare)]
    assert titles == ["Read `__init__.py`", "Read __init__.py"]


def test_a_card_appears_before_its_arguments_and_closes_on_cancel(thread, model):
    model.script([call("write", gate=threading.Event(), file_path="a", content="x")])
    request = thread.begin("go")
    thread.client.until(lambda: thread.updates().cards)
    thread.cancel()
    assert [card["status"] for card in thread.finish(request).cards] == ["failed"]


def test_calls_that_never_run_are_closed(thread, model):
    model.script([call("glob", pattern="*"), stop("max_tokens")], [call("glob", pattern="*"), drop()])
    for line in ("one", "two"):
        thread.prompt(line)
    assert [card["status"] for card in thread.updates().cards] == ["failed", "failed"]


def test_ids_are_ours_when_the_model_repeats_its_own(thread, model, work):
    for name in "abc":
        (work / name).write_text(f"body of {name}")
    model.script(
        [call("read", call_id="same", file_path="a")], [call("read", call_id="same", file_path="b")], [say("ok")]
    )
    model.script([call("read", call_id="same", file_path="c")])
    cards = thread.prompt("one").cards + thread.prompt("two").cards
    assert len({card["toolCallId"] for card in cards}) == 3
    assert all(f"body of {name}" in card_text(card) for name, card in zip("abc", cards, strict=True))


def test_shell_output_is_live_and_a_bad_exit_fails_the_card(unconfined, model, work):
    in_pwsh = """[Console]::Write("你好`n"); while (!(Test-Path go)) { sleep -m 50 }
        [Console]::Error.Write("end`n"); exit 3"""
    model.script([shell(f"echo 你好; {UNTIL_GO}; echo end >&2; exit 3", in_pwsh)])
    request = unconfined.begin("run")
    unconfined.client.until(lambda: "你好" in unconfined.updates().terminal)
    (work / "go").touch()
    turn = unconfined.finish(request)
    assert turn.terminal == "你好\nend\n"
    assert (turn.cards[0]["status"], turn.cards[0]["_meta"]["terminal_exit"]["exit_code"]) == ("failed", 3)


@needs_sandbox
def test_the_sandboxs_refusal_shows_in_the_terminal(thread, model, work):
    model.script([shell(f"touch '{work}.txt'")])
    turn = thread.prompt("run")
    assert "[sandbox" in turn.terminal and not work.with_suffix(".txt").exists()


def test_huge_output_is_cut_with_a_mark_and_keeps_its_end(unconfined, model):
    model.script([shell("seq 3000000")])
    turn = unconfined.prompt("run")
    assert "output cut" in turn.terminal and turn.terminal.endswith("3000000\n") and len(json.dumps(turn)) < 1_000_000


def test_other_clients_get_a_fence_that_output_cannot_leave(bare, model):
    model.script([shell("printf '```\\n# <b>loud</b>\\n````\\n'; exit 2")])
    (card,) = bare.new().prompt("run").cards
    assert rendered(card_text(card)) == "```\n# <b>loud</b>\n````\n[exit code 2]\n"


def test_a_turn_that_a_background_job_starts_is_forwarded(unconfined, model, work):
    job = shell(UNTIL_GO, run_in_background=True)
    model.script([job], [say("Started.")], [say("The job is done.")])
    assert unconfined.prompt("run").cards[0]["status"] == "completed"
    (work / "go").touch()
    unconfined.await_text("The job is done.")


def test_an_image_that_a_tool_reads_is_shown(thread, model, work):
    (work / "dot.png").write_bytes(png())
    model.script([call("read_image", file_path="dot.png")])
    assert thread.prompt("look").cards[0]["content"][-1]["content"]["type"] == "image"


def test_todos_title_and_usage(thread, model):
    todos = [{"content": "Read", "status": "completed"}, {"content": "Fix", "status": "in_progress"}]
    model.script([call("todo_write", todos=todos)])
    turn = thread.prompt("fix the parser")
    assert turn.of("plan")[-1]["entries"] == [todo | {"priority": "medium"} for todo in todos]
    assert [update["title"] for update in turn.of("session_info_update")] == ["fix the parser"]
    assert 0 < turn.of("usage_update")[-1]["used"] < turn.of("usage_update")[-1]["size"]


def test_a_subagent_works_on_its_own_card(thread, model):
    def route(request):
        history = json.dumps(request["messages"])
        if "delegate it" in history:
            return [say("Parent.")]
        return [say("Child report.")] if "tool_result" in history else [call("glob", pattern="*.rare")]

    model.default = route
    model.script([call("subagent", description="Look around", prompt="Survey")])
    turn = thread.prompt("delegate it")
    (card,) = turn.cards
    assert (card["title"], card["status"]) == ("Subagent: Look around", "completed") and "Child" not in turn.text
    assert card_text(card) == "- ✓ `Glob *.rare`\n\nChild report."
    assert list(thread.client.listed(cwd=str(thread.client.cwd))) == [thread.id]


def test_a_retry_is_announced_with_its_reason(thread, model):
    model.script([refuse(500, "overloaded")], [say("Recovered.")])
    text = thread.prompt("hi").text
    assert text.startswith("**Retry 1 of 5**") and "overloaded" in text and text.endswith("\n\nRecovered.")
