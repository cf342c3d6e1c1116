"""Whatever `dsh --profile acp` does, run beside it."""

import json

import pytest

from rig.client import RpcError, eventually, in_json
from rig.model import call, hold, say, stop, think
from rig.samples import http_server, image, link, resource, stdio_server

PRO = '["deepseek-official","deepseek-v4-pro"]'


def test_initialize_answers_version_1_to_anything_newer(world):
    client = world.spawn()
    with pytest.raises(RpcError) as early:
        client.new()
    assert early.value.code == -32600
    assert (
        client.request("initialize", protocolVersion=2, info={"name": "zed"}, capabilities={})["protocolVersion"] == 1
    )


def test_model_options_are_the_stock_ones(client, stock_bridge):
    ours, theirs = client.new(), stock_bridge.new()
    options = [{o["id"]: o for o in thread.choose("model", PRO)["configOptions"]} for thread in (ours, theirs)]
    assert options[0]["model"] == options[1]["model"]
    assert options[0]["reasoning_effort"] == options[1]["reasoning_effort"]


def test_a_thread_moves_between_the_bridges(client, stock_bridge, model, work):
    theirs = stock_bridge.new()
    theirs.prompt("begun in stock", link(work / "a.py"))
    theirs.request("session/close")
    ours = client.reopen(theirs)
    assert [update["content"] for update in ours.replay.of("user_message_chunk")][1] == link(work / "a.py")
    ours.choose("reasoning_effort", "max")
    ours.prompt("/status")
    ours.prompt("continued in ours", resource(work / "b.py", "UNSAVED"))
    ours.request("session/close")
    stock_bridge.reopen(ours, "session/resume").prompt("and back")
    assert all(words in model.last() for words in ["begun in stock", "continued in ours", "UNSAVED"])


@pytest.mark.parametrize(
    "blocks",
    [
        [],
        ["  "],
        [{"type": "audio", "mimeType": "audio/wav", "data": "AA=="}],
        [image() | {"mimeType": "image/tiff"}],
        [image() | {"data": "not base64"}],
    ],
    ids=["none", "blank", "audio", "tiff", "base64"],
)
def test_a_bad_prompt_is_invalid_params(thread, model, blocks):
    with pytest.raises(RpcError) as refused:
        thread.prompt(*blocks)
    assert refused.value.code == -32602 and not model.requests
    assert thread.prompt("hi").text == "pong"


def test_a_text_only_model_refuses_an_image(thread):
    thread.choose("model", PRO)
    with pytest.raises(RpcError, match="cannot see images"):
        thread.prompt("look", image())


def test_bad_session_requests(client, thread, work):
    thread.prompt("hi")
    for method, params, code in [
        ("session/new", {"cwd": "relative"}, -32602),
        ("session/new", {"cwd": str(work / "absent")}, -32602),
        ("session/new", {"cwd": str(work), "additionalDirectories": ["relative"]}, -32602),
        ("session/resume", {"sessionId": "nothing", "cwd": str(work)}, -32002),
        ("session/resume", {"sessionId": thread.id, "cwd": str(work.parent)}, -32602),
        ("session/list", {"cursor": "junk"}, -32602),
        ("session/close", {"sessionId": "nothing"}, -32002),
        ("session/set_mode", {"sessionId": thread.id, "modeId": "fast"}, -32602),
        ("session/set_config_option", {"sessionId": thread.id, "configId": "speed", "value": "1"}, -32602),
        ("_no/such", {}, -32601),
    ]:
        with pytest.raises(RpcError) as refused:
            client.request(method, **params)
        assert refused.value.code == code, (method, params)


def test_text_and_reasoning_stream_before_the_reply_ends(thread, model):
    model.script([think("Let me ", "see."), say("Hel", "lo 你好"), hold()])
    request = thread.begin("hi")
    thread.await_text("Hello 你好")
    assert thread.updates().words("agent_thought_chunk") == "Let me see."
    thread.client.send({"method": "$/cancel_request", "params": {"requestId": request}})
    assert thread.finish(request).stop == "cancelled"


def test_max_tokens_is_the_stop_reason_of_its_own_prompt_only(thread, model):
    model.script([say("cut"), stop("max_tokens")])
    assert [thread.prompt(text).stop for text in ("one", "/status", "two")] == ["max_tokens", "end_turn", "end_turn"]


def test_close_cancels_the_running_prompt(client, model):
    thread = client.new()
    model.script([hold()])
    request = thread.begin("hi")
    assert eventually(lambda: model.requests)
    assert thread.request("session/close") == {}
    assert thread.finish(request).stop == "cancelled"


def test_attachments_reach_the_model_with_their_names(thread, model, work):
    thread.prompt("see ", resource(work / "src" / "a b.py", "UNSAVED\u2028BODY"), " and ", link(work / "c.py"), image())
    assert (
        model.heard('see @"src/a b.py" and')
        and model.heard("UNSAVED\u2028BODY")
        and model.heard(in_json(work / "c.py"))
    )
    assert '"type": "image"' in model.last()


def test_mcp_over_stdio_and_http_is_private_to_its_thread(client, thread, model):
    with http_server("web", "header-secret") as web:
        served = client.new(mcpServers=[stdio_server("my docs", MCP_DELAY="1", MCP_TOKEN="from-env"), web])
        model.script(lambda request: [call(tool["name"]) for tool in request["tools"] if "__ping" in tool["name"]])
        cards = served.prompt("use them").cards
        assert [card["status"] for card in cards] == ["completed"] * 2 and model.heard(
            "mcp-pong [secret withheld: MCP_TOKEN]"
        )
        assert served.prompt("/mcp").text.count("connected. Tools: `ping`") == 2
        served.request("session/close")
    thread.prompt("hi")
    assert "__ping" not in model.last("tools")


def test_mcp_tools_have_their_stock_names(client, stock_bridge, model):
    names = []
    for each in (client, stock_bridge):
        each.new(mcpServers=[stdio_server("Café 文档")]).prompt("hi")
        names.append([tool["name"] for tool in model.requests[-1]["tools"] if "__ping" in tool["name"]])
    assert names[0] == names[1] != []


def test_flags_beat_the_profile_and_the_profile_is_not_edited(world):
    patch = world.patch_file("acp")
    config = {"provider": "deepseek-official", "model": "deepseek-v4-pro"}
    bridge = {"id": "acp-commands", "name": "@deepseek-ai/dsh-acp", "inject": ["acpAppStartup"], "config": config}
    asker = {"id": "ask", "name": "@deepseek-ai/dsh-tool-ask-user"}
    patch.write_text(text := json.dumps([{"id": "acp", "disabled": True}, {"insert": [bridge, asker]}]))
    for flags, expected in [((), "deepseek-v4-pro"), (("--provider", "deepseek-official", "--model", "mine"), "mine")]:
        assert world.open(*flags).prompt("hi").text == "pong"
        assert world.model.requests[-1]["model"] == expected
    assert patch.read_text() == text
