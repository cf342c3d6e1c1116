"""The program as users get it: built and installed outside the checkout, and driven by a real client."""

import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest

from rig.model import call, say
from rig.platforms import needs_bash
from rig.world import CHECKOUT, OURS


@needs_bash
def test_the_install_script_installs_upgrades_and_reverts(world):
    # The home is new, so pip is told where this machine's own settings are.
    for name in (".config/pip/pip.conf", ".pip/pip.conf"):
        if (Path.home() / name).exists():
            world.env.setdefault("PIP_CONFIG_FILE", str(Path.home() / name))
    # pip needs this machine's proxy, and dsh must not get it.
    proxies = {name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")}

    def script(*flags):
        done = subprocess.run(
            [CHECKOUT / "install.sh", *flags], env=world.env | proxies, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr

    settings = world.home / ".config" / "zed" / "settings.json"
    script("--private")
    installed = settings.read_text()
    script()
    entry = json.loads(installed)["agent_servers"]["DeepSeek Harness"]
    assert settings.read_text() == installed and entry["args"] == ["--private"]
    assert Path(entry["command"]).is_relative_to(world.home)
    assert "/goal" in world.run("probe", argv=[world.home / ".local" / "bin" / "dsh-acp-commands"]).stdout
    script("--revert")
    script("--revert")
    assert not settings.exists() and not list((world.home / ".local").rglob("*dsh*"))


@needs_bash
def test_the_install_script_explains_a_missing_python(world):
    (world.root / "dirname").symlink_to("/usr/bin/dirname")
    world.env["PATH"] = str(world.root)
    done = world.run(argv=[CHECKOUT / "install.sh"])
    assert done.returncode == 1 and "needs Python 3.11 or newer" in done.stderr


@pytest.mark.skipif("ACPX" not in os.environ, reason="set ACPX to an acpx executable, as .ci/run does")
def test_acpx_runs_a_command_a_streamed_reply_and_a_tool_call(world):
    def acpx(*arguments):
        done = world.run("--agent", shlex.join(OURS), "--approve-all", *arguments, argv=[os.environ["ACPX"]])
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert "workspace-write" in acpx("exec", "/permission") and not world.model.requests
    world.model.script([call("write", file_path="made.txt", content="x")], [say("All ", "done.", gap=0.2)])
    messages = [json.loads(line) for line in acpx("--format", "json", "exec", "make it").splitlines()]
    updates = [message["params"]["update"] for message in messages if message.get("method") == "session/update"]
    assert [u["content"]["text"] for u in updates if u["sessionUpdate"] == "agent_message_chunk"] == ["All ", "done."]
    assert [u["status"] for u in updates if "status" in u] == ["pending", "in_progress", "completed"]
    assert (world.work / "made.txt").read_text() == "x"
