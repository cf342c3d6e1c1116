"""What leaves the machine, with telemetry on as dsh ships it. The collector is on loopback."""

import pytest

from rig.client import eventually, pick
from rig.samples import card_text
from rig.world import EVERYTHING


@pytest.fixture
def world(world):
    world.needs = ["telemetry"]
    del world.env["DSH_TELEMETRY_MODE"]
    return world


def extras(request):
    return sorted(field for field in request if field.startswith("dsh_"))


@pytest.mark.parametrize(("answer", "uploaded"), [("allow_once", True), ("reject_once", False)])
def test_feedback_asks_before_it_uploads(world, answer, uploaded):
    thread = world.open()
    thread.client.on_permission(pick(answer))
    for line in ("hi", "/feedback", "/feedback too slow"):
        thread.prompt(line)
    assert extras(world.model.requests[0]) == []
    (asked,) = thread.permissions
    assert "whole conversation" in card_text(asked["toolCall"]) and "127.0.0.1" in card_text(asked["toolCall"])
    thread.client.close()
    assert ("/telemetry" in world.model.other_posts) == uploaded


def test_private_sends_nothing_extra_asks_for_no_title_and_need_not_ask(world):
    thread = world.open("--private", needs=EVERYTHING)
    thread.prompt("hi")
    assert extras(world.model.requests[0]) == [] and not eventually(lambda: world.model.titles, 1)
    assert "failed" not in thread.prompt("/feedback fine").text and not thread.permissions
    thread.client.close()
    assert not world.model.other_posts


def test_the_first_search_on_another_providers_thread_asks_before_it_goes_to_deepseek(world, chat):
    provider = {
        "api": "openai-completions",
        "baseURL": chat.url,
        "apiKeyEnv": "DEEPSEEK_API_KEY",
        "models": [{"id": "a"}],
    }
    world.patch({"id": "llm-pi-ai", "config": {"providers": {"local": provider}}})
    thread = world.open("--provider", "local", "--model", "a", needs=EVERYTHING)
    for answer, asked, is_sent in [("reject_once", 1, False), ("allow_once", 2, True), ("reject_once", 2, True)]:
        thread.client.on_permission(pick(answer))
        chat.calls = [("web_search", {"queries": ["my query"]})]
        thread.prompt("search")
        assert len(thread.permissions) == asked and bool(world.model.requests or world.model.other_posts) == is_sent
