"""/compact, in an editor that can show a compaction and in one that gets a card."""

import pytest

from rig.client import eventually
from rig.model import filler, hold, refuse, say

either_way = pytest.mark.parametrize("native", [True, False], ids=["compaction_update", "card"])


@pytest.fixture
def client(lend, request, native):
    return lend(capabilities={"session": {"compaction": {}}}) if native else request.getfixturevalue("bare")


@either_way
def test_compact_shows_progress_can_be_cancelled_and_lowers_usage(thread, model, native):
    model.script(*[[say(filler(6000))]] * 3, [hold()], [say("A short summary.")])
    before = [thread.prompt("talk") for _ in range(3)][-1].of("usage_update")[-1]["used"]
    request = thread.begin("/compact")
    assert eventually(lambda: len(model.requests) == 4)
    thread.cancel()
    cancelled, done = thread.finish(request), thread.prompt("/compact")
    shown = [u["status"] for u in (cancelled + done) if "status" in u]
    assert shown == ["in_progress", "cancelled" if native else "failed", "in_progress", "completed"]
    assert cancelled.stop == "cancelled" and done.of("usage_update")[-1]["used"] < before


@either_way
def test_a_failed_compaction_shows_as_failed(thread, model, native):
    model.script(*[[say(filler(6000))]] * 3)
    for _ in range(3):
        thread.prompt("talk")
    model.default = [refuse(400, "Out of order")]
    assert [update["status"] for update in thread.prompt("/compact") if "status" in update] == ["in_progress", "failed"]


@pytest.mark.parametrize("native", [True])
def test_a_compaction_is_cancelled_only_if_it_was_stopped(thread, model):
    model.script(*[[say(filler(6000))]] * 2, [refuse(400, "Your plan was cancelled")], [hold()])
    for line in ("one", "two", "/compact"):
        thread.prompt(line)
    request = thread.begin("/compact")
    assert eventually(lambda: len(model.requests) == 4)
    thread.cancel()
    thread.finish(request)
    thread.request("session/close")
    for updates in (thread.updates(), thread.client.reopen(thread).replay):
        assert [each["status"] for each in updates.of("compaction_update")][1::2] == ["failed", "cancelled"]
