"""A server's address as people paste it, and its listing."""

import json

import pytest

from dsh_acp_commands.signin.credentials import SignInFailed
from dsh_acp_commands.signin.servers.adding import candidates
from dsh_acp_commands.signin.servers.listing import Served, models_in


@pytest.mark.parametrize("end", ["", "/", "/v1", "/v1/", "/v1/chat/completions", "/v1/models/ "])
@pytest.mark.parametrize("start", ["http://", " ", '"http://'])
def test_every_spelling_leads_to_one_base(start, end):
    assert candidates(f"{start}localhost:11434{end}")[0] == "http://localhost:11434/v1"


def test_a_gateways_own_path_is_kept():
    assert candidates("llm.example.test/api/paas/v4") == ["https://llm.example.test/api/paas/v4"]
    assert candidates("https://example.test/llm/chat/completions")[0] == "https://example.test/llm"


@pytest.mark.parametrize(
    "text", ["", "ftp://host", "http://host:port", "http://me:secret@host", "http://host/?key=secret"]
)
def test_anything_else_is_refused_without_quoting_a_secret(text):
    with pytest.raises(SignInFailed) as refused:
        candidates(text)
    assert "secret" not in str(refused.value)


def test_the_window_is_the_one_being_served():
    body = '{"data": [{"id": "a", "context_length": 9, "meta": {"n_ctx": 4, "n_ctx_train": 8}}, {}, 3]}'
    assert models_in(json.loads(body)) == [Served("a", 4)]
    assert models_in([{"id": "b"}, {"id": "c", "max_output_tokens": 5}]) == [Served("b"), Served("c", max_tokens=5)]
