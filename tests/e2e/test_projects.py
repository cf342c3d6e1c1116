"""Real projects and machines: their environment, bytes, places and instructions."""

import json
import os
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from rig import mcp_server
from rig.client import RpcError
from rig.model import call, edit, say, shell, write
from rig.platforms import needs_bash
from rig.samples import image, link, stdio_server

pytestmark = needs_bash
PERSISTENT_SHELL = [
    {"id": "tool-bash", "disabled": True},
    {
        "insert": [
            {"id": name, "name": f"@deepseek-ai/dsh-{name}"}
            for name in ("terminal", "terminal-bash", "tool-bash-persistent")
        ]
    },
]


def test_a_dotenv_gives_its_key_and_nothing_else(world):
    del world.env["DEEPSEEK_API_KEY"]
    lines = (
        "DEEPSEEK_API_KEY=from-dotenv\nENV=x\nPYTHONPATH=src\nDEEPSEEK_BASE_URL=http://127.0.0.1:9\nFROM_DOTENV=leak\n"
    )
    (world.work / ".env").write_text(lines, encoding="utf-8-sig", newline="\r\n")
    (world.work / "mine.yml").write_text(
        "- {id: agent-default-model, config: {provider: deepseek-official, model: !!js process.cwd().slice(-2)}}"
    )
    thread = world.connect("--patch", "mine.yml").new(mcpServers=[stdio_server("m")])
    world.model.script([shell("env > env.txt"), call("mcp__m__ping")])
    thread.prompt("go")
    assert set(world.model.keys) == {"from-dotenv"} and world.model.requests[0]["model"] == "项目"
    assert "leak" not in world.model.last() + (world.work / "env.txt").read_text() and world.model.heard("mcp-pong")


@pytest.mark.parametrize("rows", [[], PERSISTENT_SHELL], ids=["shell", "persistent"])
def test_children_get_the_users_environment(world, rows):
    world.env |= {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": "user.name",
        "GIT_CONFIG_VALUE_0": "Robot",
        "GIT_EDITOR": "vi",
    }
    world.env |= {"HTTPS_PROXY": world.model.url, "NO_PROXY": "wiki.test"}
    config = {"transport": "stdio", "serverName": "own", "command": sys.executable, "args": [mcp_server.__file__]}
    world.patch(*rows, {"insert": [{"id": "own", "name": "@deepseek-ai/dsh-mcp-client", "config": config}]})
    thread = world.connect().new(mcpServers=[stdio_server("m")])
    world.model.script(
        [
            shell("echo $(git config user.name) $(git var GIT_EDITOR) $NO_PROXY > seen"),
            call("mcp__m__ping"),
            call("mcp__own__ping"),
        ]
    )
    thread.prompt("go")
    assert (world.work / "seen").read_text().startswith("Robot true wiki.test")
    assert world.model.last().count("['user.name', 'wiki.test") == 2
    assert "[::1]" not in world.model.last() + (world.work / "seen").read_text()
    assert "`own`: connected. Tools: `ping`" in thread.prompt("/mcp").text and "own:triage" in thread.menu()


def test_the_persistent_shell_fails_its_card(world):
    world.patch(*PERSISTENT_SHELL)
    world.model.script(
        [
            call("bash", command=line)
            for line in ("true", "(exit 4)", "echo '[Command finished with exit code 1]'", "exit 5")
        ]
    )
    assert [card["status"] for card in world.open().prompt("go").cards] == [
        "completed",
        "failed",
        "completed",
        "failed",
    ]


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
    (work / "a").write_text("one\n")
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


def test_a_thread_follows_its_project_and_is_listed_there(client, thread, model, work):
    model.script([write("before", "x")])
    thread.prompt("go")
    moved = work.rename(work.with_name(f"{work.name} moved"))
    with pytest.raises(RpcError, match=r"has gone.*reopen this thread"):
        thread.prompt("hi")
    thread.request("session/close")
    thread = client.reopen(thread, cwd=str(moved))
    model.script([shell("touch by-shell"), write("by-tool", "x")])
    thread.prompt("go")
    assert sorted(path.name for path in moved.iterdir()) == ["before", "by-shell", "by-tool"]
    thread.prompt("/undo 2")
    assert not list(moved.iterdir()) and not work.exists() and thread.id in client.listed(cwd=str(moved))
    with pytest.raises(RpcError, match="belongs to the folder"):
        client.reopen(thread, cwd=str(work.parent))


def test_a_subagent_works_in_the_renamed_project(client, thread, model, work):
    thread.prompt("PARENT")
    moved, steps = work.rename(work.with_name(f"{work.name} moved")), iter([[shell("touch by-child")]])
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
    assert f"{work}/草稿 1.md" in model.last() and "%E8" not in model.last()
    thread.request("session/close")
    _, again, attached = (update["content"] for update in client.reopen(thread).replay.of("user_message_chunk"))
    path = urlsplit(unquote(attached["uri"])).path
    assert (
        again == blocks[0]
        and attached["name"] == "报告.pdf"
        and path in model.last()
        and Path(path).read_bytes() == b"%PDF\0"
    )


def test_text_for_the_model_alone_is_no_title_and_hides_no_command(client, thread, model):
    briefing = {"type": "text", "text": "Host briefing.", "annotations": {"audience": ["assistant"]}}
    assert thread.prompt(briefing, "Fix it").of("session_info_update")[0]["title"] == "Fix it" and model.heard(
        "Host briefing"
    )
    assert "Permission" in thread.prompt(briefing, "/status").text


def test_rules_join_the_users_own_list_and_a_skipped_skill_is_named_once(world):
    world.patch({"id": "agent-instructions", "config": {"maxBytes": 9999, "instructionFileCandidates": ["MINE.md"]}})
    for name in ("MINE.md", ".rules"):
        (world.work / name).write_text(f"Rule of {name}")
    (skill := world.work / ".agents/skills/tidy").mkdir(parents=True)
    (skill / "SKILL.md").write_text("---\nname: tidy\ndescription: Two steps: sort\n---\nSort.\n")
    thread = world.open()
    said = thread.prompt("hi").text + thread.prompt("hi").text
    assert world.model.heard("Rule of MINE.md") and world.model.heard("Rule of .rules")
    assert said.count("tidy/SKILL.md`: invalid YAML") == 1
    (neighbour := world.work.with_name(f"{world.work.name}-2")).mkdir()
    assert thread.client.new(cwd=str(neighbour)).prompt("hi").text == "pong"


def test_an_unwritable_cache_folder_is_no_obstacle(world):
    (world.home / ".cache").touch()
    del world.env["PKG_NATIVE_CACHE_PATH"]
    assert world.open().prompt("hi", image()).text == "pong" and world.model.heard("run_in_background")


def test_too_many_images_are_refused_with_the_limit(thread, model):
    with pytest.raises(RpcError, match="at most 20 images"):
        thread.prompt("look", *[image()] * 21)
