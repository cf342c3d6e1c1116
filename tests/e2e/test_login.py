"""Keys, servers and their models, for a user who has no DeepSeek key."""

import contextlib
import json
import re

import pytest

from dsh_acp_commands.signin import saving
from dsh_acp_commands.signin.credentials import SignInFailed

from rig.chat import HAND_WRITTEN, SECRET, Chat, Ollama
from rig.client import RpcError, eventually
from rig.samples import image
from rig.terminal import Terminal
from rig.world import World


@pytest.fixture(scope="module")
def shared():
    world = World(needs=["providers"])
    del world.env["DEEPSEEK_API_KEY"]
    world.env |= {"WORK_KEY": SECRET, "ANTHROPIC_API_KEY": SECRET}
    yield from world.checked()


@pytest.fixture(scope="module")
def terminal(shared):
    yield (terminal := Terminal(shared))
    terminal.close()


@pytest.fixture(autouse=True)
def signed_out(terminal):
    terminal.forget_all()


@pytest.fixture
def client(client):
    assert eventually(lambda: not has_a_model(client))
    return client


def add(terminal, url, name="local", key=""):
    return terminal.run("--provider", name, "login", "--base-url", url, stdin=key)


def has_a_model(client):
    """A running dsh notices a change of keys a moment after a command in this process has returned."""
    with contextlib.suppress(RpcError):
        return client.request("authenticate", methodId="deepseek-api-key") == {}


def signed_in(client):
    assert eventually(lambda: has_a_model(client))
    return client.new()


def login(terminal, server, *flags):
    done = terminal.run("--provider", "local", *flags, "login", "--base-url", server.origin)
    assert done.returncode == 0, done.stderr
    return done.stdout


def providers(world, profile="acp", /, **entries):
    world.patch({"id": "llm-pi-ai", "config": {"providers": entries}}, profile=profile)


def groups(thread):
    return {
        group["group"]: [json.loads(each["value"])[1] for each in group["options"]]
        for group in thread.options()["model"]["options"]
    }


def test_each_key_is_stored_for_its_own_provider_and_removed_alone(terminal, shared, client, model, chat):
    providers(shared, borrower=chat.provider(apiKeyEnv="DEEPSEEK_API_KEY"))
    terminal.run("login", stdin="deepseek-own")
    terminal.run("--provider", "borrower", "logout")
    for name in ("openai", "borrower"):
        assert terminal.run("--provider", name, "login", stdin=f"{name}-own").returncode == 0
    assert "OPENAI_API_KEY: openai-own" in terminal.stored()
    thread = signed_in(client)
    assert groups(thread)["openai"] and thread.prompt("hi").text == "pong" and model.keys == ["deepseek-own"]
    thread.prompt("/model borrower/big")
    thread.prompt("hi")
    assert {key for _, key, _ in chat.visits if key} == {"Bearer borrower-own"}
    terminal.run("--provider", "openai", "logout")
    assert re.findall(r"\w+-own", terminal.stored()) == ["deepseek-own", "borrower-own"]


def test_a_bad_name_changes_nothing_and_sends_nothing(terminal, chat):
    for done, said in [
        (terminal.run("--provider", "opnai", "login", stdin="k"), "such as openai"),
        (add(terminal, chat.url, "anthropic"), "built-in"),
        (add(terminal, chat.url, "deepseek-official"), "built-in"),
        (add(terminal, chat.url, "My Server"), "lower-case"),
        (terminal.run("login", "--base-url", chat.url), "Name the server"),
    ]:
        assert done.returncode == 1 and said in done.stderr, done.stderr
    assert not chat.visits and "API_KEY" not in terminal.stored()


def test_nothing_is_saved_unless_the_server_answers(terminal, shared, chat):
    with Chat() as elsewhere:
        for fault, said in [
            ((401, {"error": SECRET}), "refused the key"),
            ((200, "<html>"), "lists no model"),
            ((307, "", ("location", f"{elsewhere.url}/models")), "307"),
        ]:
            chat.fault = fault
            done = add(terminal, chat.origin, key=SECRET)
            assert done.returncode == 1 and said in done.stderr and SECRET not in done.stderr
    assert not elsewhere.visits and "Cannot reach" in add(terminal, elsewhere.url).stderr
    assert SECRET not in terminal.stored() and "local" not in shared.patch_file("acp").read_text()


def test_a_login_that_fails_half_way_is_rolled_back(terminal, shared, chat, monkeypatch):
    async def fail(*_):
        raise SignInFailed("The disk is full.")

    before = shared.patch_file("acp").read_bytes()
    monkeypatch.setattr(saving, "store_key", fail)
    assert "The disk is full" in add(terminal, chat.origin).stderr and shared.patch_file("acp").read_bytes() == before


def test_a_key_does_not_follow_its_name_to_another_address(terminal, client, chat):
    add(terminal, chat.url, key=SECRET)
    with Chat() as other:
        add(terminal, other.url)
        assert "chat-pong" in signed_in(client).prompt("hi").text
    assert SECRET not in json.dumps(other.visits)


@pytest.mark.parametrize(
    ("profile", "save"),
    [("acp", str.encode), (None, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"))],
    ids=["profile", "home-bom-crlf"],
)
def test_hand_written_configuration_survives(terminal, shared, client, chat, profile, save):
    shared.patch_file(profile).write_bytes(save(HAND_WRITTEN))
    assert add(terminal, chat.url).stderr == ""
    chat.models = [{"id": "small", "meta": {"n_ctx": 20000}}, {"id": "new", "max_model_len": 30000}]
    assert add(terminal, chat.url).returncode == 0
    assert shared.patch_file(profile).read_bytes().startswith(save(HAND_WRITTEN))
    thread = signed_in(client)
    assert groups(thread)["local"] == ["small", "big", "new"] and "of 20,000 tokens" in thread.prompt("/status").text


def test_the_next_thread_has_what_dsh_web_set_up_and_a_broken_file_takes_nothing_away(shared, client, chat):
    providers(shared, mine=chat.provider(apiKeyEnv="WORK_KEY"))
    assert groups(client.new())["mine"] == ["small", "big"]
    providers(shared, mine=chat.provider(apiKeyEnv="WORK_KEY", models=[{"id": "pulled"}]))
    assert groups(client.new())["mine"] == ["pulled"]
    providers(shared, "web", work=chat.provider(apiKeyEnv="WORK_KEY"))
    assert {"mine", "work"} <= set(groups(client.new()))
    providers(shared, "web", work={"models": "nonsense"})
    providers(shared, mine=chat.provider(apiKeyEnv="WORK_KEY"), later=chat.provider(apiKeyEnv="WORK_KEY"))
    assert {"mine", "later"} <= set(groups(client.new()))
    shared.patch_file("acp").write_text("- id: [unclosed")
    assert "mine" in groups(client.new())


def test_hundreds_of_models_come_last_and_in_order(terminal, client):
    terminal.run("--provider", "openrouter", "login", stdin=SECRET)
    thread = signed_in(client)
    last = thread.options()["model"]["options"][-1]
    names = [each["name"].lower() for each in last["options"]]
    assert last["group"] == "openrouter" and len(names) > 200 and names == sorted(names)
    assert len(thread.prompt("/model").text) < 3000


@pytest.mark.parametrize(
    ("flags", "status", "said"),
    [
        (["--provider", "gatewya"], "failed", "such as gateway"),
        (["--provider", "gateway", "--model", "bgi"], "failed", "such as big"),
        (["--model", "deepseek-next"], "warning", "deepseek-next"),
        (["--provider", "openai"], "failed", "--provider openai login"),
    ],
)
def test_doctor_authenticate_and_a_prompt_judge_the_route(terminal, shared, window, chat, flags, status, said):
    providers(shared, gateway=chat.provider(apiKeyEnv="DEEPSEEK_API_KEY"))
    terminal.run("login", stdin="deepseek-own")
    checks = json.loads(terminal.run(*flags, "doctor", "--json").stdout)["checks"]
    assert [check["status"] for check in checks if said in json.dumps(check)] == [status]
    thread = window(*flags).new()
    for attempt in (
        lambda: thread.client.request("authenticate", methodId="deepseek-api-key"),
        lambda: thread.prompt("hi"),
    ):
        if status == "warning":
            attempt()
        else:
            with pytest.raises(RpcError, match=said):
                attempt()


def test_a_failure_names_the_provider_the_address_and_the_next_step_but_no_stored_key(
    terminal, shared, window, work, chat
):
    providers(shared, gateway=chat.provider(apiKeyEnv="WORK_PAT"))
    terminal.run("--provider", "gateway", "login", stdin=SECRET)
    thread = window("--provider", "gateway", "--log-file", str(work / "log")).new()
    for status, step in [
        (401, "--provider gateway login"),
        (402, "Top up"),
        (404, "base URL"),
        (None, "server is running"),
    ]:
        chat.fault = (status, {"error": {"message": f"No, {SECRET}"}})
        if status is None:
            chat.__exit__()
        with pytest.raises(RpcError, match=f"gateway at {chat.url}.*{step}"):
            thread.prompt("hi")
    assert SECRET not in json.dumps(thread.client.wire) + (work / "log").read_text(encoding="utf-8")


def test_a_window_too_small_is_explained_and_a_small_one_is_compacted_in_time(terminal, client, chat):
    chat.models = [{"id": "tiny", "meta": {"n_ctx": 8192}}, {"id": "small", "max_model_len": 16384}]
    assert "tiny: This model's context window of 8,192" in add(terminal, chat.url).stdout
    thread = signed_in(client)
    with pytest.raises(RpcError, match=r"Nothing was sent.*32,768 tokens or more"):
        thread.prompt("hi")
    assert not chat.requests
    thread.prompt("/model small")
    chat.text = "word " * 700
    assert {thread.prompt("go on").stop for _ in range(14)} == {"end_turn"}
    assert any(
        card["title"].startswith("Compacting") and card["status"] == "completed" for card in thread.updates().cards
    )
    assert max(len(json.dumps(request)) for request in chat.requests) / 4 < 16384


def test_ollama_from_its_small_window_to_a_model_that_sees_and_thinks(terminal, client):
    abilities = {
        "nomic": ["embedding"],
        "plain": ["completion"],
        "coder": ["completion", "tools", "vision", "thinking"],
    }
    with Ollama(abilities, 4096) as server:
        assert "So coder:latest-for-dsh was made, with 32,768" in login(terminal, server)
        assert "was made" not in login(terminal, server)
        server.text = "<think>\nMulling.\n</think>\n\nAnswer"
        thread = signed_in(client)
        thread.prompt("/effort high")
        turn = thread.prompt("look", image())
    assert (turn.text.strip(), turn.words("agent_thought_chunk").strip()) == ("Answer", "Mulling.")
    assert turn.of("usage_update")[-1]["size"] == 32768 and "nomic" not in json.dumps(thread.options())
    request = server.requests[-1]
    assert (request["model"], request["reasoning_effort"], request["messages"][0]["role"]) == (
        "coder:latest-for-dsh",
        "high",
        "system",
    )
    assert "image_url" in json.dumps(request) and not {"store", "max_completion_tokens"} & set(request)
    replay = thread.reopened().replay
    assert "think>" not in json.dumps([replay, thread.updates(), client.listed()]) and "Answer" in replay.text


def test_a_server_with_no_list_is_added_by_its_models_name_and_is_caught_cutting_requests(terminal, client):
    with Chat() as server:
        server.has_list, server.most_tokens = False, 4096
        login(terminal, server, "--model", "coder")
        thread = signed_in(client)
        thread.prompt("hi"), thread.prompt("again")
        assert thread.updates().text.count("It counted 4,096 tokens") == 1
        server.fault = 400, {"error": {"message": "Unknown field: max_completion_tokens"}}
        with pytest.raises(RpcError, match=r"compat: \{maxTokensField: max_tokens"):
            thread.prompt("once more")


def test_login_refuses_what_is_no_key_and_tells_what_a_key_hides(terminal, shared, chat):
    assert [terminal.run("login", stdin=text).returncode for text in ("", "two words", "密钥")] == [1, 1, 1]
    providers(shared, work=chat.provider(apiKeyEnv="WORK_KEY"))
    assert "hides WORK_KEY" in terminal.run("--provider", "work", "login", stdin="sk-typed-key").stdout
    assert "hides WORK_KEY" in terminal.run("--provider", "work", "doctor").stdout
    assert "still finds WORK_KEY" in terminal.run("--provider", "work", "logout").stdout


def test_another_provider_needs_no_deepseek_key(terminal, shared, client, model):
    provider = {
        "api": "anthropic-messages",
        "baseURL": model.url,
        "apiKeyEnv": "WORK_KEY",
        "models": [{"id": "mine"}],
    }
    shared.patch({"id": "llm-pi-ai", "config": {"providers": {"local": provider}}})
    thread = signed_in(client)
    assert thread.client.request("authenticate", methodId="deepseek-api-key") == {}
    assert thread.prompt("hi").text == "pong" and model.requests[-1]["model"] == "mine"
    done = terminal.run("doctor")
    assert done.returncode == 0 and re.search("ok +key", done.stdout)


def test_a_key_is_not_saved_just_because_the_list_of_models_is_open(terminal, chat):
    chat.key, chat.has_open_list = "right-key-0123456789", True
    adding = ("--provider", "local", "login", "--base-url", chat.url)
    assert "refused the key" in terminal.run(*adding, stdin="wrong-key-0123456789\n").stderr
    assert terminal.run(*adding, stdin=f"{chat.key}\n").returncode == 0
    assert "refused the key" in terminal.run(*adding[:3], stdin="wrong-key-0123456789\n").stderr
    assert chat.key in terminal.stored() and "wrong" not in terminal.stored()
