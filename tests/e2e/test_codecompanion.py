"""The ways in which CodeCompanion differs from other clients, played by our own."""

import pytest

from rig.client import eventually, pick
from rig.model import UNTIL_GO, call, edit, escalate, say, shell, write

RULES = "# Rules\nUse tabs."
SHARED = "Sharing the following file as context: /src/a.py"


@pytest.fixture
def client(lend):
    return lend(capabilities={"fs": {"readTextFile": True, "writeTextFile": True}}, name="CodeCompanion.nvim")


@pytest.mark.parametrize(("before", "after"), [([RULES], []), ([RULES, SHARED], [SHARED]), ([], [SHARED, "2 errors"])])
def test_a_command_is_found_among_its_context(thread, model, before, after):
    thread.prompt(*before, "/permission read-only", *after)
    assert thread.value("permission") == "read-only" and not model.requests


def test_a_commands_context_reaches_the_model(thread, model):
    thread.prompt(RULES, "/plan split it", SHARED)
    assert thread.value("mode") == "plan" and all(map(model.heard, [RULES, "split it", SHARED]))


def test_context_does_not_run_into_a_message_and_is_no_command(thread, model):
    blocks = [SHARED, "/permission danger-full-access", "fix it", SHARED]
    thread.prompt(*blocks)
    assert model.heard("\n\n".join(blocks)) and thread.value("permission") == "workspace-write"


def test_another_clients_blocks_are_one_text(bare, model):
    thread = bare.new()
    thread.prompt("see ", "/permission read-only")
    assert model.heard("see /permission read-only") and thread.value("permission") == "workspace-write"


def test_no_two_buttons_are_of_one_kind(thread, model):
    question = {"id": "q", "question": "Which database?", "options": [{"label": "SQLite"}, {"label": "Postgres"}]}
    model.script([shell("true", **escalate())], [call("ask_user_question", questions=[question])])
    thread.client.on_permission(pick("allow_once"))
    text = thread.prompt("go").text
    (asked,) = thread.permissions
    assert [option["optionId"] for option in asked["options"]] == ["allow-once", "allow-always", "reject-once"]
    assert "Which database?" in text and "- Postgres" in text and len(model.requests) == 2


def test_what_it_is_asked_to_agree_to_is_in_the_text_before_the_request(thread, model, work):
    seen = []
    thread.client.on_permission(lambda params: seen.append(thread.updates().text) or pick("allow_once")(params))
    model.script(
        [call("exit_plan_mode", plan="# Plan\n\nDrop the table")], [write(f"{work}-out", "new line", **escalate())]
    )
    thread.prompt("/plan tidy up")
    assert "Drop the table" in seen[0] and "+new line" in seen[1] and "The model's reason" in seen[1]
    assert "**Always accept**: Allow every write outside the sandbox" in seen[1]


def test_diff_is_text_here_and_an_update_in_agent_shell(lend, client, model, work):
    (work / "a").write_text("old\n")
    shown = []
    for each in (client, lend(capabilities={}, name="agent-shell")):
        thread = each.new()
        model.script(*edit("a", "old", "older"))
        thread.prompt("go")
        shown.append(thread.prompt("/diff"))
    assert "```diff\n@@ line 1 @@\n-old\n+older\n```" in shown[0].text and "olderer" in str(
        shown[1].of("tool_call_update")
    )


def test_a_request_between_prompts_waits_for_the_next(thread, model, work):
    job = shell(UNTIL_GO, run_in_background=True)
    model.script([job], [say("Started.")], [write(late := work.with_name(f"{work.name}-late"), "x", **escalate())])
    thread.client.on_permission(pick("allow_once"))
    thread.prompt("start it")
    (work / "go").touch()
    assert eventually(lambda: len(model.requests) == 3) and not eventually(lambda: thread.permissions, 0.5)
    assert thread.prompt("are you there?").stop == "end_turn" and late.exists()


def test_its_rules_reach_the_model_but_are_not_the_users_words(thread, model):
    thread.prompt("Sharing `AGENTS.md`:\n\n---\nBe brief.\n\n---", "fix the parser")
    assert model.heard("Be brief.") and thread.reopened().replay.words("user_message_chunk") == "fix the parser"
