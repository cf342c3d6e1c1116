"""probe, login, logout, doctor and install, as commands."""

import json
import shlex
import sys

import pytest

from rig.client import RpcError, eventually
from rig.model import hold, refuse
from rig.platforms import needs_bash
from rig.world import KEY, stock


def checks(world, *flags):
    done = world.run(*flags, "doctor", "--json")
    report = json.loads(done.stdout)
    assert report["ok"] == (done.returncode == 0) and KEY not in done.stdout
    assert all(check["fix"] for check in report["checks"] if check["status"] != "ok")
    return {check["name"]: check for check in report["checks"]}


def test_probe_needs_no_key_and_leaves_no_thread(world):
    del world.env["DEEPSEEK_API_KEY"]
    done = world.run("probe")
    assert done.returncode == 0 and "/goal [<objective>" in done.stdout and "workspace-write" in done.stdout
    done = world.run("probe", "hello")
    assert done.returncode == 1 and " login`" in done.stderr
    assert world.connect().listed() == {}


def test_probe_reports_json_and_names_a_timeout(world):
    report = json.loads(world.run("probe", "a;b", "--prompts", "/plan; 你好", "--json").stdout)
    assert [(turn["prompt"], turn["reply"][:4]) for turn in report["turns"]] == [
        ("a;b", "pong"),
        ("/plan", "Plan"),
        ("你好", "pong"),
    ]
    world.model.script([hold()])
    done = world.run("probe", "hi", "--timeout", "8")
    assert done.returncode == 1 and "session/prompt timed out" in done.stderr and world.connect().listed() == {}


def test_probe_drives_other_agents(world):
    assert "offers no commands" in world.run("probe", "--agent", shlex.join(stock())).stdout
    for command, cause in [
        ("no-such-agent", "Cannot start"),
        (shlex.join([sys.executable, "-c", "exit('broken')"]), "broken"),
    ]:
        done = world.run("probe", "--agent", command)
        assert done.returncode == 1 and cause in done.stderr and "Traceback" not in done.stderr


def test_signing_in_and_out(world):
    del world.env["DEEPSEEK_API_KEY"]
    thread = world.open()
    untyped, terminal = thread.client.hello["authMethods"]
    assert "type" not in untyped and terminal["args"] == ["login"]
    for attempt in (lambda: thread.prompt("hi"), lambda: thread.client.request("authenticate", methodId=untyped["id"])):
        with pytest.raises(RpcError, match="-32000"):
            attempt()
    login = untyped["_meta"]["terminal-auth"]
    done = world.run(*login["args"], argv=[login["command"]], stdin="\ufeffsk-typed-key\r\n")
    assert done.returncode == 0 and "sk-typed" not in done.stdout + done.stderr
    assert eventually(lambda: len(thread.options()["model"]["options"][0]["options"]) > 1)
    assert thread.client.request("authenticate", methodId=untyped["id"]) == {}
    assert thread.prompt("hi").text == "pong" and world.model.keys[-1].endswith("sk-typed-key")
    world.model.script([refuse(401, "key revoked")])
    with pytest.raises(RpcError, match="-32000"):
        thread.prompt("hi")
    assert "key revoked" in thread.updates().text
    thread.client.request("logout")
    assert "sk-typed-key" not in (world.dsh_home / ".credentials.yaml").read_text()


def test_login_refuses_what_is_no_key_and_tells_what_a_key_hides(world):
    assert [world.run("login", stdin=text).returncode for text in ("", "two words", "密钥")] == [1, 1, 1]
    assert "hides DEEPSEEK_API_KEY" in world.run("login", stdin="sk-typed-key").stdout
    assert "hides DEEPSEEK_API_KEY" in checks(world)["key"]["detail"]
    assert "still finds DEEPSEEK_API_KEY" in world.run("logout").stdout


def test_another_provider_needs_no_deepseek_key(world):
    del world.env["DEEPSEEK_API_KEY"]
    world.env["LOCAL_KEY"] = "local-secret"
    provider = {
        "api": "anthropic-messages",
        "baseURL": world.model.url,
        "apiKeyEnv": "LOCAL_KEY",
        "models": [{"id": "mine"}],
    }
    world.patch({"id": "llm-pi-ai", "config": {"providers": {"local": provider}}})
    thread = world.open("--provider", "local")
    assert thread.client.request("authenticate", methodId="deepseek-api-key") == {}
    assert thread.prompt("hi").text == "pong" and world.model.requests[-1]["model"] == "mine"
    assert checks(world, "--provider", "local")["key"]["status"] == "ok"


def test_doctor_tells_good_from_bad_without_a_model_request(world):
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


def test_a_dsh_that_lacks_a_call_is_refused_by_name(world):
    world.plugin("export const inject = ['jobs']; export function apply(ctx) { ctx.jobs.readAt = undefined }")
    assert "lacks jobs.readAt" in checks(world)["dsh"]["detail"]
    with pytest.raises(RpcError, match=r"lacks jobs\.readAt"):
        world.open()
    world.patch({"id": "commands", "disabled": True})
    assert "lacks commands" in checks(world)["dsh"]["detail"]


@needs_bash
def test_the_installed_entry_serves_with_its_flags_and_no_path(world):
    (world.work / "extra.yml").write_text("- {id: command-goal, disabled: true}")
    world.run("--model", "deepseek-v4-pro", "--patch", "extra.yml", "install")
    world.run("install", "--keep-flags")
    entry = json.loads((world.home / ".config" / "zed" / "settings.json").read_text())["agent_servers"][
        "DeepSeek Harness"
    ]
    assert entry["args"] == ["--model", "deepseek-v4-pro", "--patch", str(world.work / "extra.yml")]
    world.env["PATH"] = "/nowhere"
    thread = world.open(argv=[entry["command"], *entry["args"]])
    assert "goal" not in thread.menu() and "v4-pro" in thread.value("model")
