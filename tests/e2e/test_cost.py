"""What a thread and a goal cost. A scripted request has 1,200 tokens in and 40 out."""

import pytest

from rig.chat import Chat
from rig.model import busy, delegating, end_goal, think

FLASH, PRO = (1200 * 0.3 + 40 * 1.2) / 1e6, (1200 * 1.32 + 40 * 3.96) / 1e6


def cost_of(thread):
    return thread.updates().of("usage_update")[-1]["cost"]


def test_the_cost_has_subagents_and_outlasts_a_change_of_model_and_a_reopening(thread, model):
    model.default = delegating()
    thread.prompt("delegate")
    on_flash = len(model.requests)
    thread.prompt("/model deepseek-v4-pro")
    (thread := thread.reopened()).prompt("more")
    assert cost_of(thread) == {"amount": pytest.approx(on_flash * FLASH + PRO), "currency": "USD"}
    said = thread.prompt("/usage").text
    assert "at most about" in said and "peak" in said and "0% of its input came from" in said


def test_a_reply_that_was_thrown_away_is_paid_for(thread, model):
    model.script([think("Only thought.")])
    thread.prompt("hi")
    assert cost_of(thread)["amount"] == pytest.approx(2 * FLASH)


def test_a_goal_says_what_it_cost_and_pauses_at_a_budget_in_money(thread, model):
    model.script(*end_goal())
    assert "at most about `$0.0012`" in thread.prompt("/goal one").text
    thread.prompt("/budget $0.002 1h")
    model.reset()
    model.default = busy
    assert "spent its budget of `$0.002`" in thread.prompt("/goal two").text and len(model.requests) == 5


def test_a_budget_in_money_pauses_a_goal_whose_model_has_no_price(world):
    world.needs = ["providers"]
    with Chat() as chat:
        world.env["KEY"] = "scripted"
        world.patch({"id": "llm-pi-ai", "config": {"providers": {"gateway": chat.provider(apiKeyEnv="KEY")}}})
        thread = world.open()
        for line in ("/budget $2", "/model gateway/small"):
            thread.prompt(line)
        assert "**Goal paused:** dsh has no price for `small`" in thread.prompt("/goal go").text and not chat.requests
