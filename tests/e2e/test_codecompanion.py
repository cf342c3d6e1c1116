"""The ways in which CodeCompanion differs from other clients, played by our own."""

import pytest

from rig.client import pick
from rig.model import call, escalate, shell
from rig.samples import posix_only

RULES = "# Rules\nUse tabs."
SHARED = "Sharing the following file as context: /src/a.py"


@pytest.fixture
def client(shared, model, work):
    files = {"fs": {"readTextFile": True, "writeTextFile": True}}
    return shared.lend(work, capabilities=files, clientInfo={"name": "CodeCompanion.nvim", "version": "1.0.0"})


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


def test_another_clients_blocks_are_one_text(world):
    thread = world.open()
    thread.prompt("see ", "/permission read-only")
    assert world.model.heard("see /permission read-only") and thread.value("permission") == "workspace-write"


@posix_only
def test_no_two_buttons_are_of_one_kind(thread, model):
    question = {"id": "q", "question": "Which database?", "options": [{"label": "SQLite"}, {"label": "Postgres"}]}
    model.script([shell("true", **escalate())], [call("ask_user_question", questions=[question])])
    thread.client.on_permission(pick("allow_once"))
    text = thread.prompt("go").text
    (asked,) = thread.permissions
    assert [option["optionId"] for option in asked["options"]] == ["allow-once", "allow-always", "reject-once"]
    assert "Which database?" in text and "- Postgres" in text and len(model.requests) == 2
