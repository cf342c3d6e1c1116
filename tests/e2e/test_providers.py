"""Other providers, local servers and the DeepSeek account."""

import json
import os
import re
import subprocess
import urllib.request

import pytest

from dsh_acp_commands import invocation

from rig.chat import Chat, Platform
from rig.client import RpcError
from rig.model import refuse
from rig.platforms import not_on_windows
from rig.world import OURS

SECRET = "plain0123456789"
HAND_WRITTEN = """# My providers
- id: llm-pi-ai
  config:
    providers:
      # The office gateway
      office:
        api: openai-completions # not responses
        baseURL: !!js "'http://127.0.0.1:9/' + 'v1'"
        apiKeyEnv: OFFICE_KEY
        models:
          - id: 大模型
"""


@pytest.fixture
def chat():
    with Chat() as chat:
        yield chat


def providers(world, profile="acp", /, **entries):
    world.patch({"id": "llm-pi-ai", "config": {"providers": entries}}, profile=profile)


def add(world, url, name="local", key=""):
    return world.run("--provider", name, "login", "--base-url", url, stdin=key)


def groups(thread):
    return {
        group["group"]: [json.loads(each["value"])[1] for each in group["options"]]
        for group in thread.options()["model"]["options"]
    }


def stored(world):
    path = world.dsh_home / ".credentials.yaml"
    return path.read_text() if path.exists() else ""


def test_each_key_is_stored_for_its_own_provider_and_removed_alone(world, chat):
    providers(world, borrower=chat.provider(apiKeyEnv="DEEPSEEK_API_KEY"))
    world.run("login", stdin="deepseek-own")
    world.run("--provider", "borrower", "logout")
    for name in ("openai", "borrower"):
        assert world.run("--provider", name, "login", stdin=f"{name}-own").returncode == 0
    assert "OPENAI_API_KEY: openai-own" in stored(world)
    thread = world.open()
    assert groups(thread)["openai"] and thread.prompt("hi").text == "pong" and world.model.keys == ["deepseek-own"]
    thread.prompt("/model borrower/big")
    thread.prompt("hi")
    assert {key for _, key, _ in chat.visits} == {"Bearer borrower-own"}
    world.run("--provider", "openai", "logout")
    assert re.findall(r"\w+-own", stored(world)) == ["deepseek-own", "borrower-own"]


def test_a_bad_name_changes_nothing_and_sends_nothing(world, chat):
    world.env["OPENAI_API_KEY"] = SECRET
    for done, said in [
        (world.run("--provider", "opnai", "login", stdin="k"), "such as openai"),
        (add(world, chat.url, "openai"), "built-in"),
        (add(world, chat.url, "deepseek-official"), "built-in"),
        (add(world, chat.url, "My Server"), "lower-case"),
        (world.run("login", "--base-url", chat.url), "Name the server"),
    ]:
        assert done.returncode == 1 and said in done.stderr, done.stderr
    assert not chat.visits and "API_KEY" not in stored(world)


def test_a_user_with_only_a_local_server_is_not_asked_for_a_key(world, chat):
    del world.env["DEEPSEEK_API_KEY"]
    early = world.open()
    with pytest.raises(RpcError) as refused:
        early.prompt("hi")
    assert refused.value.message == f"There is no API key for DeepSeek. Run {invocation.command('login')}."
    assert add(world, f"{chat.url}/chat/completions").returncode == 0
    assert early.client.request("authenticate", methodId="deepseek-api-key") == {}
    for thread in (early, early.client.new(), world.open()):
        assert "chat-pong" in thread.prompt("hi").text and thread.value("model") == '["local","small"]'
    assert world.run("doctor").returncode == 0


def test_nothing_is_saved_unless_the_server_answers(world, chat):
    with Chat() as elsewhere:
        for fault, said in [
            ((401, {"error": SECRET}), "refused the key"),
            ((200, "<html>"), "lists no model"),
            ((307, "", ("location", f"{elsewhere.url}/models")), "307"),
        ]:
            chat.fault = fault
            done = add(world, chat.origin, key=SECRET)
            assert done.returncode == 1 and said in done.stderr and SECRET not in done.stderr
    assert not elsewhere.visits and "Cannot reach" in add(world, elsewhere.url).stderr
    assert SECRET not in stored(world) and "local" not in world.patch_file("acp").read_text()


def test_a_key_does_not_follow_its_name_to_another_address(world, chat):
    add(world, chat.url, key=SECRET)
    with Chat() as other:
        add(world, other.url)
        assert "chat-pong" in world.open("--provider", "local").prompt("hi").text
    assert SECRET not in json.dumps(other.visits)


@pytest.mark.parametrize(
    ("profile", "save"),
    [("acp", str.encode), (None, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"))],
    ids=["profile", "home-bom-crlf"],
)
def test_hand_written_configuration_survives(world, chat, profile, save):
    world.patch_file(profile).write_bytes(save(HAND_WRITTEN))
    assert add(world, chat.url).stderr == ""
    chat.models = [{"id": "small", "meta": {"n_ctx": 20000}}, {"id": "new", "max_model_len": 30000}]
    assert add(world, chat.url).returncode == 0
    assert world.patch_file(profile).read_bytes().startswith(save(HAND_WRITTEN))
    thread = world.open("--provider", "local")
    assert groups(thread)["local"] == ["small", "big", "new"] and "of 20,000 tokens" in thread.prompt("/status").text


def test_providers_in_a_patch_flag_are_not_edited_and_the_lines_are_printed(world, chat):
    (patch := world.root / "mine.yml").write_text(HAND_WRITTEN, encoding="utf-8")
    done = world.run("--patch", patch, "--provider", "local", "login", "--base-url", chat.url, stdin=SECRET)
    assert done.returncode == 1 and f'"baseURL": "{chat.url}"' in done.stderr
    assert patch.read_text(encoding="utf-8") == HAND_WRITTEN and SECRET not in stored(world)


def test_the_next_thread_has_what_dsh_web_set_up_and_a_broken_file_takes_nothing_away(world, chat):
    world.env["WORK_KEY"] = SECRET
    providers(world, mine=chat.provider(apiKeyEnv="WORK_KEY"))
    client = world.open().client
    providers(world, "web", work=chat.provider(apiKeyEnv="WORK_KEY"))
    assert {"mine", "work"} <= set(groups(client.new()))
    providers(world, "web", work={"models": "nonsense"})
    providers(world, mine=chat.provider(apiKeyEnv="WORK_KEY"), later=chat.provider(apiKeyEnv="WORK_KEY"))
    assert {"mine", "later"} <= set(groups(client.new()))
    world.patch_file("acp").write_text("- id: [unclosed")
    assert "mine" in groups(client.new())


def test_hundreds_of_models_come_last_and_in_order(world):
    world.run("--provider", "openrouter", "login", stdin=SECRET)
    thread = world.open()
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
def test_doctor_authenticate_and_a_prompt_judge_the_route(world, chat, flags, status, said):
    providers(world, gateway=chat.provider(apiKeyEnv="DEEPSEEK_API_KEY"))
    checks = json.loads(world.run(*flags, "doctor", "--json").stdout)["checks"]
    assert [check["status"] for check in checks if said in json.dumps(check)] == [status]
    thread = world.open(*flags)
    for attempt in (
        lambda: thread.client.request("authenticate", methodId="deepseek-api-key"),
        lambda: thread.prompt("hi"),
    ):
        if status == "warning":
            attempt()
        else:
            with pytest.raises(RpcError, match=said):
                attempt()


def test_a_failure_names_the_provider_the_address_and_the_next_step_but_no_stored_key(world, chat):
    providers(world, gateway=chat.provider(apiKeyEnv="WORK_PAT"))
    world.run("--provider", "gateway", "login", stdin=SECRET)
    thread = world.open("--provider", "gateway", "--log-file", str(world.root / "log"))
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
    assert SECRET not in json.dumps(thread.client.wire) + (world.root / "log").read_text()


@pytest.mark.parametrize(("status", "step"), [(402, "Top up"), (404, "base URL")])
def test_deepseeks_own_failures_have_a_next_step_too(world, status, step):
    world.patch({"id": "llm-deepseek", "config": {"retryPolicy": {"mode": "normal", "maxRetries": 0}}})
    world.model.default = [refuse(status, "No")]
    with pytest.raises(RpcError, match=f"deepseek-official at {world.model.url}.*{step}"):
        world.open().prompt("hi")


def test_a_window_too_small_is_explained_and_a_small_one_is_compacted_in_time(world, chat):
    chat.models = [{"id": "tiny", "meta": {"n_ctx": 8192}}, {"id": "small", "max_model_len": 16384}]
    assert "tiny: This model's context window of 8,192" in add(world, chat.url).stdout
    thread = world.open("--provider", "local")
    assert "32,768 tokens or more" in thread.prompt("hi").text
    thread.prompt("/model small")
    chat.text = "word " * 1000
    assert {thread.prompt("go on").stop for _ in range(12)} == {"end_turn"}
    assert any(
        card["title"].startswith("Compacting") and card["status"] == "completed" for card in thread.updates().cards
    )
    assert max(len(json.dumps(request)) for request in chat.requests) / 4 < 16384


def test_an_account_from_sign_in_to_sign_out(world):
    del world.env["DEEPSEEK_API_KEY"]
    world.env["BROWSER"] = "true"

    def sign_in():
        platform.visits.clear()
        with subprocess.Popen([*OURS, "login", "--account"], env=world.env, stdout=subprocess.PIPE, text=True) as login:
            assert any(f"{platform.origin}/dsh/authorize" in line for line in login.stdout)
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(platform.callback()).close()
            assert "You are signed in" in login.stdout.read()

    with Platform() as platform:
        world.patch(platform.row(world.model))
        sign_in()
        thread = world.open()
        assert thread.prompt("hi").text == "pong" and "4.20 CNY" in thread.prompt("/usage").text
        world.model.script([refuse(401, "expired")])
        with pytest.raises(RpcError, match=r"-32000.*login --account"):
            thread.prompt("hi")
        sign_in()
        assert "signed out" in world.run("logout", "--account").stdout and platform.TOKEN not in stored(world)


@not_on_windows("it needs a pseudo-terminal")
def test_a_bare_login_on_a_terminal_offers_the_ways_in(world, chat):
    import pty

    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [*OURS, "login"], env=world.env, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True
    ) as login:
        os.close(theirs)
        shown = ""
        for cue, answer in [
            ("1 to 4", "4"),
            ("URL", chat.origin[7:]),
            ("name for it", ""),
            ("not shown", SECRET),
            ("small, big", ""),
        ]:
            while cue not in shown:
                shown += os.read(ours, 4096).decode()
            os.write(ours, f"{answer}\n".encode())
    os.close(ours)
    assert login.returncode == 0 and SECRET not in shown and SECRET in stored(world)
