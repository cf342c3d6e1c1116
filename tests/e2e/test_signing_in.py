"""Signing in as a real command: to a local server, to the DeepSeek account, and on a terminal."""

import os
import subprocess
import urllib.request

import pytest

from dsh_acp_commands import invocation

from rig.chat import HAND_WRITTEN, SECRET, Platform
from rig.client import RpcError
from rig.model import refuse
from rig.platforms import not_on_windows
from rig.world import OURS


@pytest.fixture
def world(world):
    world.needs = ["providers"]
    return world


def stored(world):
    path = world.dsh_home / ".credentials.yaml"
    return path.read_text() if path.exists() else ""


def test_a_user_with_only_a_local_server_is_not_asked_for_a_key(world, chat):
    del world.env["DEEPSEEK_API_KEY"]
    early = world.open()
    with pytest.raises(RpcError) as refused:
        early.prompt("hi")
    assert refused.value.message == f"There is no API key for DeepSeek. Run {invocation.command('login')}."
    assert world.run("--provider", "local", "login", "--base-url", f"{chat.url}/chat/completions").returncode == 0
    assert early.client.request("authenticate", methodId="deepseek-api-key") == {}
    for thread in (early, early.client.new(), world.open()):
        assert "chat-pong" in thread.prompt("hi").text and thread.value("model") == '["local","small"]'


def test_providers_in_a_patch_flag_are_not_edited_and_the_lines_are_printed(world, chat):
    (patch := world.root / "mine.yml").write_text(HAND_WRITTEN, encoding="utf-8")
    done = world.run("--patch", patch, "--provider", "local", "login", "--base-url", chat.url, stdin=SECRET)
    assert done.returncode == 1 and f'"baseURL": "{chat.url}"' in done.stderr
    assert patch.read_text(encoding="utf-8") == HAND_WRITTEN and SECRET not in stored(world)


def test_an_account_from_sign_in_to_sign_out(world):
    del world.env["DEEPSEEK_API_KEY"]
    world.env["BROWSER"], world.needs = "true", []

    def sign_in():
        platform.visits.clear()
        with subprocess.Popen(
            [*OURS, *world.trimming(), "login", "--account"], env=world.env, stdout=subprocess.PIPE, text=True
        ) as login:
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
