"""The program as users get it: built and installed outside the checkout, and driven by a real client."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from rig.model import call, say
from rig.platforms import WINDOWS
from rig.world import CHECKOUT, OURS

SCRIPT = [CHECKOUT / "install.sh"]
if WINDOWS:
    SCRIPT = [shutil.which("pwsh") or shutil.which("powershell"), "-NoProfile", "-File", CHECKOUT / "install.ps1"]


def test_the_install_script_installs_upgrades_and_reverts_with_the_editor_open(world):
    # The home is new, so pip is told where this machine's own settings are.
    for name in (".config/pip/pip.conf", ".pip/pip.conf"):
        if (Path.home() / name).exists():
            world.env.setdefault("PIP_CONFIG_FILE", str(Path.home() / name))
    world.env["PIP_COMPILE"] = "no"  # Most of what it would compile is never imported here.
    # pip needs this machine's proxy, and dsh must not get it.
    proxies = {name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")}

    def script(*flags):
        return subprocess.run([*SCRIPT, *flags], env=world.env | proxies, capture_output=True, errors="replace")

    settings = world.home / ("Zed" if WINDOWS else ".config/zed") / "settings.json"
    done = script("--private")
    assert done.returncode == 0, done.stderr
    installed = settings.read_bytes()
    assert script().returncode == 0
    entry = json.loads(installed)["agent_servers"]["DeepSeek Harness"]
    assert settings.read_bytes() == installed and entry["args"] == ["--private"]
    program = Path(entry["command"])
    assert program.is_relative_to(world.home)
    link = program if WINDOWS else world.home / ".local" / "bin" / "dsh-acp-commands"
    thread = world.open(argv=[link])
    assert "workspace-write" in thread.prompt("/permission").text
    revert = "-Revert" if WINDOWS else "--revert"
    done = script(revert)
    assert not settings.exists() and (done.returncode == 0 or (WINDOWS and "Close the editor" in done.stderr))
    thread.client.close()
    assert script(revert).returncode == 0 and not program.parents[1].exists() and not os.path.lexists(link)


def test_the_install_script_explains_a_missing_python(world):
    if not WINDOWS:
        (world.root / "dirname").symlink_to("/usr/bin/dirname")
    world.env["PATH"] = str(world.root)
    done = world.run(argv=SCRIPT)
    assert done.returncode == 1 and "needs Python 3.11 or newer" in done.stderr


@pytest.mark.skipif("ACPX" not in os.environ, reason="set ACPX to an acpx executable, as .ci/run does")
def test_acpx_runs_a_command_a_streamed_reply_and_a_tool_call(world):
    def acpx(*arguments):
        done = world.run(
            "--agent", shlex.join([*OURS, *world.trimming()]), "--approve-all", *arguments, argv=[os.environ["ACPX"]]
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert "workspace-write" in acpx("exec", "/permission") and not world.model.requests
    world.model.script([call("write", file_path="made.txt", content="x")], [say("All ", "done.", gap=0.2)])
    messages = [json.loads(line) for line in acpx("--format", "json", "exec", "make it").splitlines()]
    updates = [message["params"]["update"] for message in messages if message.get("method") == "session/update"]
    assert [u["content"]["text"] for u in updates if u["sessionUpdate"] == "agent_message_chunk"] == ["All ", "done."]
    assert [u["status"] for u in updates if "status" in u] == ["pending", "in_progress", "completed"]
    assert (world.work / "made.txt").read_text() == "x"
