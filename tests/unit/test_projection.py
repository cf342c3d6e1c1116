"""Corners of the projection that a real dsh reaches only by chance."""

from pathlib import Path
from types import SimpleNamespace

from pydantic import TypeAdapter

from dsh_acp_commands.dsh.events import Event
from dsh_acp_commands.protocol import v1
from dsh_acp_commands.protocol.clients import Client
from dsh_acp_commands.protocol.updates import Compaction
from dsh_acp_commands.view.compaction import Compactions
from dsh_acp_commands.view.projection import Projection

from rig.client import Updates
from rig.samples import card_text

STEP = {"turn": 1, "step": 1}


def project(*events):
    projection = Projection(Client(), str(Path.cwd()), id_prefix="n")
    updates = [update for event in events for update in projection.project(TypeAdapter(Event).validate_python(event))]
    return Updates(
        v1.notification("s", update, lambda heading: heading)[1]["update"] for update in updates + projection.wrap_up()
    )


def reply(*blocks, **more):
    return {"type": "reply", **STEP, "blocks": list(blocks), **more}


def call(call_id, name="glob"):
    return {"type": "tool-call", "id": call_id, "name": name, "input": {}}


def result(call_id, text):
    return {"type": "tool-result", "callId": call_id, "blocks": [{"type": "text", "text": text}]}


def test_a_retry_gets_cards_of_its_own():
    announced = {"type": "call-announced", **STEP, "name": "glob"}
    cards = project(announced, reply(call("a"), failed=True), announced, reply(call("a")), result("a", "x")).cards
    assert [(card["toolCallId"], card["status"]) for card in cards] == [("1.1.1", "failed"), ("1.1r1.1", "completed")]


def test_calls_that_share_an_id_get_their_results_in_order():
    started = {"type": "tool-started", "callId": "a"}
    cards = project(reply(call("a"), call("a")), started, started, result("a", "first"), result("a", "second")).cards
    assert [card_text(card) for card in cards] == ["```\nfirst\n```", "```\nsecond\n```"]


def test_a_commands_reply_stands_apart_from_the_text_that_it_interrupts():
    delta = {"type": "delta", **STEP, "kind": "text"}
    command = [{"type": "command-started", "id": "c", "name": "x"}, {"type": "command-done", "id": "c", "failed": True}]
    text = project({"type": "turn-started"}, delta | {"text": "One"}, *command, delta | {"text": "two"}).text
    assert text == "One\n\n`/x` failed, and gave no reason.\n\ntwo"


def test_a_subagent_with_no_steps_to_see_still_reports():
    ended = {
        "type": "subagent-ended",
        "child": "k",
        "reason": "completed",
        "blocks": [{"type": "text", "text": "Done."}],
    }
    (card,) = project({"type": "subagent-started", "child": "k", "label": "Review"}, ended).cards
    assert (card["title"], card["status"], card_text(card)) == ("Subagent: Review", "completed", "Done.")


def test_a_long_subagent_shows_its_latest_steps():
    steps = [{"type": "subagent-event", "child": "k", "event": reply(call(str(number)))} for number in range(60)]
    (card,) = project({"type": "subagent-started", "child": "k"}, *steps).cards
    assert card_text(card).startswith("- 10 earlier steps\n") and card_text(card).count("Glob") == 50


def test_a_crash_closes_a_compaction():
    assert project({"type": "compaction-started", "id": "c"}).cards[0]["status"] == "failed"


def test_a_compaction_that_a_crash_cut_short_is_closed_by_the_next():
    compactions = Compactions(SimpleNamespace(compaction=True))
    compactions.start("first")
    assert compactions.start("second") == [Compaction("first", "cancelled"), Compaction("second", "in_progress")]
