"""Real projects and machines: their environment, bytes, places and instructions."""

import json
import os
import re
import sys
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest

from rig import mcp_server
from rig.client import RpcError, in_json, taking_back_all
from rig.model import call, edit, say, shell, write
from rig.platforms import WINDOWS, needs_bash, needs_links, needs_modes
from rig.samples import image, link, stdio_server
from rig.world import World

PRINT_ENVIRONMENT = shell("env > env.txt", "gci env: | % { $_.Name + '=' + $_.Value } > env.txt")
PERSISTENT_SHELL = [
    {"id": "tool-bash", "disabled": True},
    {
        "insert": [
            {"id": name, "name": f"@deepseek-ai/dsh-{name}"}
            for name in ("terminal", "terminal-bash", "tool-bash-persistent")
        ]
    },
]


def test_a_dotenv_gives_its_key_and_the_shell_gets_nothing_of_it_or_of_our_tuning(world):
    del world.env["DEEPSEEK_API_KEY"]
    lines = (
        "DEEPSEEK_API_KEY=from-dotenv\nENV=x\nPYTHONPATH=src\nDEEPSEEK_BASE_URL=http://127.0.0.1:9\nFROM_DOTENV=leak\n"
    )
    (world.work / ".env").write_text(lines, encoding="utf-8-sig", newline="\r\n")
    (world.work / "mine.yml").write_text(
        "- {id: agent-default-model, config: {provider: deepseek-official, model: !!js process.cwd().slice(-2)}}"
    )
    no_locale = dict.fromkeys(name for name in world.env if name.startswith(("LC_", "LANG")))
    thread = world.connect("--patch", "mine.yml", env=no_locale).new(mcpServers=[stdio_server("m")])
    world.model.script([PRINT_ENVIRONMENT, call("mcp__m__ping")])
    thread.prompt("go")
    assert set(world.model.keys) == {"from-dotenv"} and world.model.requests[0]["model"] == "项目"
    seen = (world.work / "env.txt").read_text(encoding="utf-8")
    assert "leak" not in world.model.last() + seen and world.model.heard("mcp-pong")
    assert "DEEPSEEK_BASE_URL" in seen and not re.search("NODE_|LC_CTYPE|DSH_ACP|semi-space", seen)


@pytest.fixture
def configured(shared, lend, rows):
    env = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "user.name", "GIT_CONFIG_VALUE_0": "Robot", "GIT_EDITOR": "vi"}
    env |= {"HTTPS_PROXY": shared.model.url, "NO_PROXY": "wiki.test", "NODE_OPTIONS": "--no-warnings"}
    config = {"transport": "stdio", "serverName": "own", "command": sys.executable, "args": [mcp_server.__file__]}
    server = {"insert": [{"id": "own", "name": "@deepseek-ai/dsh-mcp-client", "config": config}]}
    return lend(*shared.patch_flags(*rows, server), env=env)


@pytest.mark.parametrize("rows", [[], pytest.param(PERSISTENT_SHELL, marks=needs_bash)], ids=["shell", "persistent"])
def test_children_get_the_users_environment(configured, model, work):
    thread = configured.new(mcpServers=[stdio_server("m")])
    line = 'echo "$(git config user.name) $(git var GIT_EDITOR) $NODE_OPTIONS $NO_PROXY" > seen'
    model.script([shell(line, line.replace("$NO", "$env:NO")), call("mcp__m__ping"), call("mcp__own__ping")])
    thread.prompt("go")
    assert (work / "seen").read_text().startswith("Robot true --no-warnings wiki.test")
    assert model.last().count("['user.name', 'wiki.test") == 2
    assert "[::1]" not in model.last() + (work / "seen").read_text()
    assert "`own`: connected. Tools: `ping`" in thread.prompt("/mcp").text and "own:triage" in thread.menu()


@needs_bash
@pytest.mark.parametrize("rows", [PERSISTENT_SHELL], ids=["persistent"])
def test_the_persistent_shell_fails_its_card(configured, model):
    lines = ("true", "(exit 4)", "echo '[Command finished with exit code 1]'", "exit 5")
    model.script([call("bash", command=line) for line in lines])
    assert [card["status"] for card in configured.new().prompt("go").cards] == ["completed", "failed"] * 2


@needs_links
@needs_modes
@pytest.mark.parametrize(
    "before", [b"\xef\xbb\xbfa\r\nold\nb\r\n", "旧\nold\n".encode("gbk")], ids=["bom-mixed", "gbk"]
)
def test_an_edit_keeps_other_bytes_the_mode_and_links(thread, model, work, before):
    (work / "real").write_bytes(before)
    (work / "real").chmod(0o751)
    (work / "soft").symlink_to("real")
    os.link(work / "real", work / "hard")
    model.script(*edit("soft", "old", "new"))
    cards = thread.prompt("go").cards
    expected = before.replace(b"old", b"new") if before.startswith(b"\xef") else before
    assert (work / "hard").read_bytes() == (work / "soft").read_bytes() == expected
    assert (work / "soft").is_symlink() and (work / "real").stat().st_mode & 0o777 == 0o751
    assert expected != before or "UTF-8" in json.dumps(cards)


def test_on_the_disk_route_a_file_must_still_be_read_first_and_be_unchanged(thread, model, work):
    (work / "a").write_bytes(b"one\n")
    model.script(
        [write("a", "x")],
        [call("read", file_path="a")],
        [shell("echo two >> a")],
        edit("a", "one", "1")[1],
        [write("a", "x")],
    )
    assert [card["status"] for card in thread.prompt("go").cards] == [
        "failed",
        "completed",
        "completed",
        "failed",
        "failed",
    ]
    assert (work / "a").read_text() == "one\ntwo\n"


def test_a_thread_follows_its_project_and_is_listed_there(shared, client, thread, model, work):
    model.script([write("before", "x")])
    thread.prompt("go")
    shared.as_if_told_of_permissions(moved := work.rename(work.with_name(f"{work.name} moved")))
    with pytest.raises(RpcError, match=r"has gone.*reopen this thread"):
        thread.prompt("hi")
    thread.request("session/close")
    thread = client.reopen(thread, cwd=str(moved))
    model.script([shell("touch by-shell"), write("by-tool", "x")])
    thread.prompt("go")
    assert sorted(path.name for path in moved.iterdir()) == ["before", "by-shell", "by-tool"]
    taking_back_all(thread).prompt("/undo 2")
    assert not list(moved.iterdir()) and not work.exists() and thread.id in client.listed(cwd=str(moved))
    with pytest.raises(RpcError, match="belongs to the folder"):
        client.reopen(thread, cwd=str(work.parent))


def test_a_subagent_works_in_the_renamed_project(shared, client, thread, model, work):
    thread.prompt("PARENT")
    moved, steps = work.rename(work.with_name(f"{work.name} moved")), iter([[shell("touch by-child")]])
    shared.as_if_told_of_permissions(moved)
    model.default = lambda request: (
        [say("ok")] if "PARENT" in json.dumps(request["messages"]) else next(steps, [say("ok")])
    )
    model.script([call("subagent", description="Make", prompt="Make it")])
    client.reopen(thread, "session/resume", cwd=str(moved)).prompt("go")
    assert (moved / "by-child").exists()


def test_the_working_directory_follows_a_renamed_project(client, thread, model, work):
    (work / "..dots").mkdir()
    model.script([call("working_directory", cd="..dots")])
    thread.prompt("go")
    moved = work.rename(work.with_name(f"{work.name} moved"))
    assert str(moved / "..dots") in client.reopen(thread, "session/resume", cwd=str(moved)).prompt("/status").text


def test_links_and_binary_files_reach_the_model_as_paths(client, thread, model, work):
    blocks = [
        link(work / "草稿 1.md"),
        {"type": "resource", "resource": {"uri": "file:///x/%E6%8A%A5%E5%91%8A.pdf", "blob": "JVBERgA="}},
    ]
    thread.prompt("read", *blocks)
    assert model.heard(in_json(work / "草稿 1.md")) and "%E8" not in model.last()
    thread.request("session/close")
    _, again, attached = (update["content"] for update in client.reopen(thread).replay.of("user_message_chunk"))
    path = url2pathname(urlsplit(attached["uri"]).path)
    assert (
        again == blocks[0]
        and attached["name"] == "报告.pdf"
        and (model.heard(path) or model.heard(in_json(path)))
        and Path(path).read_bytes() == b"%PDF\0"
    )


def test_text_for_the_model_alone_is_no_title_and_hides_no_command(client, thread, model):
    briefing = {"type": "text", "text": "Host briefing.", "annotations": {"audience": ["assistant"]}}
    assert thread.prompt(briefing, "Fix it").of("session_info_update")[0]["title"] == "Fix it" and model.heard(
        "Host briefing"
    )
    assert "Permission" in thread.prompt(briefing, "/status").text


def test_too_many_images_are_refused_with_the_limit(thread, model):
    with pytest.raises(RpcError, match="at most 20 images"):
        thread.prompt("look", *[image()] * 21)


def test_damaged_or_unwritable_caches_change_nothing():
    with World(shares_compiled_code=False) as world:
        folders = [world.dsh_home / "cache", world.home / ("dsh-acp-commands/cache" if WINDOWS else ".cache")]
        world.open().prompt("hi")
        world.clients[0].close()
        files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
        assert {path.parent.name for path in files} > {"projects"} and (WINDOWS or "system.node" in str(files))
        for path in files:
            path.write_bytes(path.read_bytes()[:-9] + b"\xffdamaged")
        assert world.open().prompt("hi").text == "pong"
        world.clients[1].close()
        for folder in folders:
            folder.rename(folder.with_name("aside"))
            folder.write_text("")  # Unlike a missing permission, a file in the way stops root too.
        assert world.open().prompt("hi").text == "pong"


def test_an_unwritable_folder_for_native_code_is_no_obstacle(world):
    (world.home / ".cache").touch()
    del world.env["PKG_NATIVE_CACHE_PATH"]
    assert world.open().prompt("hi", image()).text == "pong" and world.model.heard("run_in_background")
