"""What holds in every transcript of ours, whatever the scenario."""

import collections
from pathlib import PurePath

from acp import schema

_MODELS = {
    "initialize": schema.InitializeResponse,
    "session/new": schema.NewSessionResponse,
    "session/load": schema.LoadSessionResponse,
    "session/list": schema.ListSessionsResponse,
    "session/prompt": schema.PromptResponse,
    "session/set_config_option": schema.SetSessionConfigOptionResponse,
    "session/update": schema.SessionNotification,
    "session/request_permission": schema.RequestPermissionRequest,
    "fs/read_text_file": schema.ReadTextFileRequest,
    "fs/write_text_file": schema.WriteTextFileRequest,
}


def check_transcript(client):
    assert not client.junk
    assert "Traceback" not in client.stderr() and "malformed" not in client.stderr(), client.stderr()
    answers = collections.Counter(m["id"] for m in client.wire if "method" not in m and m["id"] is not None)
    assert set(answers.values()) <= {1}
    known = {params["sessionId"] for method, params in client.sent.values() if method == "session/load"}
    statuses = {}
    for message in client.wire:
        method, params = client.sent.get(message.get("id"), (None, {})) if "result" in message else (None, {})
        method, body = message.get("method", method), message.get("params", message.get("result"))
        if method in _MODELS:
            _MODELS[method].model_validate(body, extra="forbid")
        if method in ("session/new", "session/fork", "session/resume", "session/load"):
            session = body.get("sessionId") or params["sessionId"]
            known.add(session)
        elif method == "session/close":
            _assert_closed(statuses.pop(params["sessionId"], {}))
        elif method == "session/update":
            assert body["sessionId"] in known, "an update came before its session's response"
            _check_update(body["update"], statuses.setdefault(body["sessionId"], {}), client.capabilities)
    if client.process.returncode == 0:
        for cards in statuses.values():
            _assert_closed(cards)


def _assert_closed(cards):
    assert set(cards.values()) <= {"completed", "failed"}, f"a card was left open: {cards}"


def _check_update(update, cards, capabilities):
    kind = update["sessionUpdate"]
    assert kind != "compaction_update" or "compaction" in capabilities.get("session", {})
    assert "_meta" not in update or "_meta" in capabilities
    if kind in ("tool_call", "tool_call_update"):
        card = update["toolCallId"]
        assert (card in cards) == (kind == "tool_call_update"), f"{card} was announced twice, or never"
        cards[card] = update.get("status") or cards[card]
        diffs = [item for item in update.get("content", []) if item["type"] == "diff"]
        assert all(PurePath(place["path"]).is_absolute() for place in [*update.get("locations", []), *diffs])
