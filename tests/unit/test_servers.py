"""What servers tell of their models, what login writes of that, and what is said of a network."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_acp_commands.dsh import proxies
from dsh_acp_commands.dsh.providers import ProviderFacts
from dsh_acp_commands.signin.servers import record
from dsh_acp_commands.signin.servers.asking import Server
from dsh_acp_commands.signin.servers.listing import Served, best_first, models_in
from dsh_acp_commands.signin.servers.settings import changes_for
from dsh_acp_commands.view.failures import of_a_cut_request
from dsh_acp_commands.view.thinking import ThoughtSplitter


def test_lm_studio_and_gateways_tell_the_window_images_and_what_cannot_chat():
    listed = [
        {"id": "e", "type": "embeddings"},
        {"id": "text-embedding-3"},
        {"id": "studio", "type": "vlm", "max_context_length": 9, "loaded_context_length": 4},
        {"id": "router", "context_length": 5, "architecture": {"input_modalities": ["text", "image"]}},
        {"id": "lite", "max_input_tokens": 6},
    ]
    assert best_first(models_in({"data": listed})) == [
        Served("studio", 4, sees_images=True),
        Served("router", 5, sees_images=True),
        Served("lite", 6),
        Served("text-embedding-3"),
    ]


def test_what_the_user_wrote_by_hand_wins_and_what_login_wrote_is_renewed():
    saved = [{"id": "ours", "contextWindow": 4096}, {"id": "edited", "contextWindow": 9000, "input": ["text"]}]
    names = [
        "api",
        "timeoutMs",
        "streamIdleTimeoutMs",
        "compat",
        "compat.supportsStore",
        "compat.supportsDeveloperRole",
    ]
    existing = ProviderFacts(
        id="a", name="a", is_on=True, is_built_in=False, is_signed_in=True, models=saved, setting_names=names
    )
    server = Server("http://a/v1", [Served("ours", 32768), Served("edited", 32768, sees_images=True)])
    written = {name: {"contextWindow": 4096} for name in ("ours", "edited")}
    assert changes_for(server, existing, written)[1:] == [(["models", 0, "contextWindow"], 32768)]
    assert changes_for(server, existing, {})[1:] == []


@pytest.mark.parametrize(
    ("has_list", "written", "place"),
    [(True, {"old": {}}, ["models"]), (True, {}, ["models", None]), (False, {"old": {}}, ["models", None])],
    ids=["ours", "by hand", "named"],
)
def test_a_model_that_is_no_longer_listed_goes_only_if_login_wrote_it(has_list, written, place):
    flags = {"is_on": True, "is_built_in": False, "is_signed_in": True}
    existing = ProviderFacts(id="a", name="a", address="http://a/v1", models=[{"id": "old"}], **flags)
    assert changes_for(Server("http://a/v1", [Served("new")], has_list=has_list), existing, written)[-1][0] == place


def test_version_1_of_logins_record_opens_and_a_damaged_one_claims_nothing(project):
    record.write("local", {})
    record._path("local").write_text('{"version": 1, "models": {"coder": {"contextWindow": 4096}}}')
    assert record.read("local") == {"coder": {"contextWindow": 4096}} and record.read("other") is None
    record._path("local").write_text("{")
    assert record.read("local") == {}


@pytest.mark.parametrize(
    ("env", "for_https"),
    [
        ({"ALL_PROXY": "socks5://proxy:1"}, proxies.STAND_IN),
        ({"https_proxy": "proxy:8080"}, "http://proxy:8080"),
        ({"ALL_PROXY": "socks5://proxy", "HTTPS_PROXY": "http://proxy"}, None),
        ({"HTTP_PROXY": "http://proxy"}, None),
    ],
)
def test_dsh_gets_another_proxy_only_where_it_would_go_round_the_users(env, for_https):
    assert proxies.variables_for_dsh(env).get("HTTPS_PROXY") == for_https


def test_a_proxy_that_cannot_be_used_is_named_without_its_password():
    assert (
        "SOCKS4" in (said := proxies.proxy_trouble({"ALL_PROXY": "socks4://me:secret@proxy"})) and "secret" not in said
    )
    assert proxies.proxy_trouble({"ALL_PROXY": "socks5://proxy"}) is None


def test_a_cut_request_is_told_from_a_rough_estimate():
    cases = [(4096, 6500), (4700, 6500), (9000, 30000), (1200, 6500)]
    assert [bool(of_a_cut_request(*each)) for each in cases] == [True, False, True, False]


@given(st.sets(st.integers(0, 40)), st.sampled_from(["a < b <think>", "<thin", " x", ""]), st.booleans())
def test_a_leading_thought_is_split_off_wherever_the_pieces_end(cuts, reply, thinks):
    text, splitter = "\n<think>1 </ 2</think>\n\n" * thinks + reply, ThoughtSplitter()
    places = [0, *sorted(cuts), len(text)]
    pieces = [piece for at in range(len(places) - 1) for piece in splitter.feed(text[places[at] : places[at + 1]])]
    pieces += splitter.end()
    said = ["".join(piece for kind, piece in pieces if kind == wanted) for wanted in ("reasoning", "text")]
    assert said == ["1 </ 2" * thinks, reply]
