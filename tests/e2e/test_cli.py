"""probe, login, logout, doctor and install, as commands."""

import json
import shlex
import sys

import pytest

from rig.client import RpcError, eventually
from rig.model import hold, refuse
from rig.platforms import WINDOWS, WINE
from rig.world import EVERYTHING, KEY, stock


def checks(world, *flags):
    done = world.run(*flags, "doctor", "--json")
    report = json.loads(done.stdout)
    assert report["ok"] == (done.returncode == 0) and KEY not in done.stdout
    assert all(check["fix"] for check in report["checks"] if check["status"] != "ok")
    return {check["name"]: check for check in report["checks"]}


def stored_threads(world):
    assert (world.dsh_home / "sessions").is_dir()
    return list(world.dsh_home.glob("sessions/*/*"))


def test_probe_needs_no_key_and_leaves_no_thread(world):
    del world.env["DEEPSEEK_API_KEY"]
    done = world.run("probe")
    assert done.returncode == 0 and "/goal [<objective>" in done.stdout and "workspace-write" in done.stdout
    done = world.run("probe", "hello")
    assert done.returncode == 1 and " login`" in done.stderr
    assert not stored_threads(world)


def test_probe_reports_json_and_names_a_timeout(world):
    report = json.loads(world.run("probe", "a;b", "--prompts", "/plan; 你好", "--json").stdout)
    assert [(turn["prompt"], turn["reply"][:4]) for turn in report["turns"]] == [
        ("a;b", "pong"),
        ("/plan", "Plan"),
        ("你好", "pong"),
    ]
    world.model.script([hold()])
    done = world.run("probe", "hi", "--timeout", "30" if WINE else "8")
    assert done.returncode == 1 and "session/prompt timed out" in done.stderr and not stored_threads(world)


def test_probe_drives_other_agents(world):
    assert "offers no commands" in world.run("probe", "--agent", shlex.join([*stock(), *world.trimming()])).stdout
    for command, cause in [
        ("no-such-agent", "Cannot start"),
        (shlex.join([sys.executable, "-c", "exit('broken')"]), "broken"),
    ]:
        done = world.run("probe", "--agent", command)
        assert done.returncode == 1 and cause in done.stderr and "Traceback" not in done.stderr


def test_signing_in_and_out(world):
    del world.env["DEEPSEEK_API_KEY"]
    [typed] = world.connect().hello["authMethods"]
    assert typed["type"] == "terminal" and typed["args"] == ["login"]
    thread = world.open(capabilities={})
    [method] = thread.client.hello["authMethods"]
    assert "type" not in method
    for attempt in (lambda: thread.prompt("hi"), lambda: thread.client.request("authenticate", methodId=method["id"])):
        with pytest.raises(RpcError, match="-32000"):
            attempt()
    login = method["_meta"]["terminal-auth"]
    done = world.run(*login["args"], argv=[login["command"]], stdin="\ufeffsk-typed-key\r\n")
    assert done.returncode == 0 and "sk-typed" not in done.stdout + done.stderr
    assert eventually(lambda: len(thread.options()["model"]["options"][0]["options"]) > 1)
    assert thread.client.request("authenticate", methodId=method["id"]) == {}
    assert thread.prompt("hi").text == "pong" and world.model.keys[-1].endswith("sk-typed-key")
    world.model.script([refuse(401, "key revoked")])
    with pytest.raises(RpcError, match="-32000"):
        thread.prompt("hi")
    assert "key revoked" in thread.updates().text
    thread.client.request("logout")
    assert "sk-typed-key" not in (world.dsh_home / ".credentials.yaml").read_text()


def test_doctor_tells_good_from_bad_without_a_model_request(world):
    world.needs = EVERYTHING
    settings = world.root / "settings.json"
    world.run("install", "--settings", settings)
    assert {check["status"] for name, check in checks(world).items() if name != "sandbox"} == {"ok"}
    del world.env["DEEPSEEK_API_KEY"]
    world.patch({"id": "command-goal", "disabled": True})
    settings.write_text(json.dumps({"agent_servers": {"DeepSeek Harness": {"command": "/gone/dsh-acp-commands"}}}))
    assert [name for name, check in checks(world).items() if check["status"] == "failed"] == [
        "commands",
        "key",
        "editor",
    ]
    (world.dsh_home / "cordis.patch.yml").write_text("- id: [unclosed\n")
    assert "cordis.patch.yml" in checks(world)["dsh"]["detail"] and not world.model.requests


def test_the_installed_entry_serves_with_its_flags_and_no_path(world):
    (world.work / "extra.yml").write_text("- {id: command-goal, disabled: true}")
    world.run("--model", "deepseek-v4-pro", "--patch", "extra.yml", "install")
    world.run("install", "--keep-flags")
    settings = world.home / ("Zed" if WINDOWS else ".config/zed") / "settings.json"
    entry = json.loads(settings.read_bytes())["agent_servers"]["DeepSeek Harness"]
    assert entry["args"] == ["--model", "deepseek-v4-pro", "--patch", str(world.work / "extra.yml")]
    world.env["PATH"] = "/nowhere"
    thread = world.open(argv=[entry["command"], *entry["args"]])
    assert "goal" not in thread.menu() and "v4-pro" in thread.value("model")
