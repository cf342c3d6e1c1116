"""The default model, key names, and edits to a patch file."""

import pytest
from ruamel.yaml import YAML

from dsh_acp_commands.dsh.compaction import reserve_for
from dsh_acp_commands.dsh.providers import ProviderFacts, Survey
from dsh_acp_commands.dsh.values import Catalogue, Model, ModelFacts, Provider, Route
from dsh_acp_commands.signin.default_model import default_route
from dsh_acp_commands.signin.patch_file import NotEditable, with_provider
from dsh_acp_commands.signin.servers.adding import key_name_for

LOCAL = [(["baseURL"], "http://a:1/v1"), (["models"], [{"id": "yes"}, {"id": "a: #b"}])]


def facts(name, **more):
    return ProviderFacts(**{"id": name, "name": name, "is_on": True, "is_built_in": False, "is_signed_in": True} | more)


def route(text):
    return Route(provider=text.split("/")[0], model=text.split("/")[1])


@pytest.mark.parametrize(
    ("flags", "signed_in", "named", "expected"),
    [
        ({}, ["deepseek-official", "local"], {}, "deepseek-official/flash"),
        ({}, ["local"], {}, "local/one"),
        ({}, ["local", "deepseek-account"], {}, "deepseek-account/one"),
        ({}, ["local", "deepseek-account"], {"web_default": route("local/two")}, "local/two"),
        ({"model": "two"}, ["local"], {}, "local/two"),
        ({"model": "other"}, ["local"], {}, "deepseek-official/other"),
        ({"provider": "local"}, ["deepseek-official", "local"], {}, "local/one"),
        ({}, [], {"row_routes": {"acp": route("deepseek-official/deepseek-v4-flash")}}, "deepseek-official/flash"),
        ({}, [], {"row_routes": {"acp": route("a/b")}}, "a/b"),
        ({}, [], {"row_routes": {"acp": route("a/b"), "acp-commands": route("c/d")}}, "c/d"),
    ],
)
def test_the_default_model(flags, signed_in, named, expected):
    found = Survey(providers=list(map(facts, signed_in)), dsh_default=route("deepseek-official/flash"), **named)
    models = [Model(id=name, name=name) for name in ("one", "two")]
    catalogue = Catalogue(providers=[Provider(id=name, name=name, models=models) for name in signed_in])
    assert default_route(flags, found, catalogue) == route(expected)


def test_a_servers_key_name_is_kept_only_for_the_same_address():
    found = Survey(providers=[facts("mine", address="http://a/v1", key_names=["MY_KEY"])])
    assert key_name_for(found, "mine", "http://a/v1") == "MY_KEY"
    assert len({"MY_KEY", key_name_for(found, "mine", "http://b/v1"), key_name_for(found, "mine", "http://c/v1")}) == 3


@pytest.mark.parametrize(
    "saved",
    [
        "",
        "# 注释\n[]\n",
        "[] # none yet",
        "---\n# first\n- id: other # why\n  config: {a: 1}\n# last\n",
        '[{"id": "llm-pi-ai", "config": {"providers": {}}}]',
        "- id: llm-pi-ai\n  config:\n    providers:\n",
        "- id: other\n  config:\n    text: |\n      one\n\n        # two\n    list:\n    - 1 # flush\n",
    ],
)
def test_a_provider_is_added_and_all_else_stays(saved):
    text = with_provider(saved.encode(), "local", LOCAL, {}).decode()
    *others, row = YAML(typ="safe").load(text)
    assert row["config"]["providers"] == {"local": {"baseURL": "http://a:1/v1", "models": LOCAL[1][1]}}
    assert others == [each for each in YAML(typ="safe").load(saved) or [] if each["id"] == "other"]
    assert all(line.partition("#")[2] in text for line in saved.splitlines())


@pytest.mark.parametrize("saved", ["# 注释\n[]".encode("gbk"), "[]".encode("utf-16"), b"- id: [unclosed", b"a: 1"])
def test_a_file_that_cannot_be_kept_whole_is_refused(saved):
    with pytest.raises(NotEditable):
        with_provider(saved, "local", LOCAL, {})


@pytest.mark.parametrize(
    ("window", "usual", "reserve"),
    [(10**6, 65536, None), (16384, None, None), (16384, 65536, (6144, 6144)), (65536, 65536, (16384, 16384))],
)
def test_only_a_small_window_gets_a_reserve_of_its_own(window, usual, reserve):
    assert reserve_for(ModelFacts(context_window=window), usual) == reserve


def test_a_line_of_a_block_that_looks_like_a_comment_keeps_its_place():
    saved = "- id: persona\n  config:\n    text: |\n      Rules\n      # One\n        # One\n      end\n"
    after = with_provider(saved.encode(), "local", [(["api"], "openai-completions")], {})
    assert after.decode().startswith(saved)
