"""A new thread is shown from memory, and dsh catches up."""

import json
import shutil
import sys

import pytest

from dsh_acp_commands.disk.atomic import write_atomically

from rig.client import RpcError, eventually
from rig.model import call, say
from rig.samples import add_skill
from rig.world import KEY, World

PRO = '["deepseek-official","deepseek-v4-pro"]'


def caches(world):
    return list(world.home.glob("**/dsh-acp-commands/**/projects/*.json"))


@pytest.fixture(scope="module")
def after_one_run():
    for world in World().checked():
        world.flags = world.gated_dsh()
        world.open(*world.flags).client.close()
        yield world, {path: path.read_bytes() for path in caches(world)}


@pytest.fixture
def world(after_one_run):
    """With dsh held back from starting again."""
    world, remembered = after_one_run
    world.gate.unlink(missing_ok=True)
    world.model.reset()
    for path, data in remembered.items():
        path.write_bytes(data)
    yield world
    for client in world.clients:
        client.close()
    world.patch_file().unlink(missing_ok=True)
    shutil.rmtree(world.work / ".agents", ignore_errors=True)


@pytest.fixture
def flags(world):
    return world.flags


def misremember(world, **state):
    (cache,) = caches(world)
    stored = json.loads(cache.read_bytes())
    stored["state"] |= state
    stored["catalogue"]["presets"].append({"value": "gone", "name": "gone", "sandbox": "read-only"})
    cache.write_text(json.dumps(stored))


def test_picks_and_prompts_take_effect_in_order(world, flags):
    thread = world.open(*flags)
    assert "goal" in thread.menu() and KEY.encode() not in caches(world)[0].read_bytes()
    for option, value in [("permission", "read-only"), ("model", PRO), ("reasoning_effort", "low")]:
        thread.choose(option, value)
    world.model.script([call("write", file_path="made.txt", content="x")])
    request = thread.begin("write it")
    flash = '["deepseek-official","deepseek-flash"]'
    later = thread.client.begin("session/set_config_option", sessionId=thread.id, configId="model", value=flash)
    start = len(thread.client.wire)
    world.gate.touch()
    thread.client.finish(later)
    assert thread.finish(request).stop == "end_turn" and not (world.work / "made.txt").exists()
    assert [request["model"] for request in world.model.requests] == ["deepseek-v4-pro"] * 2
    shown = [update["configOptions"][1]["currentValue"] for update in thread.updates(start).of("config_option_update")]
    assert set(shown) == {"read-only"} and thread.value("model") == flash


def test_stop_and_close_do_not_wait_for_dsh(world, flags):
    thread = world.open(*flags)
    request = thread.begin("never mind")
    thread.cancel()
    assert thread.finish(request).stop == "cancelled"
    thread.client.new().request("session/close")
    world.gate.touch()
    assert thread.prompt("now").text == "pong" and not world.model.heard("never mind")


def test_what_was_misremembered_is_corrected_before_the_model_is_asked(world, flags):
    misremember(world, preset="read-only", commands=[])
    add_skill(world.work, "deploy")
    thread = world.open(*flags)
    assert thread.value("permission") == "read-only" and "plan" not in thread.menu()
    seen = []
    world.model.default = lambda _: (
        seen.append(eventually(lambda: thread.value("permission") != "read-only", 2)) or [say("ok")]
    )
    request = thread.begin("/plan tidy up")
    world.gate.touch()
    thread.client.position(request)
    assert seen[0] and thread.value("mode") == "plan" and "deploy" in thread.menu()


def test_a_message_never_runs_without_the_pick_that_came_before_it(world, flags):
    misremember(world)
    thread = world.open(*flags)
    thread.choose("permission", "gone")
    request = thread.begin("careful now")
    unknown = thread.client.begin("session/set_mode", sessionId=thread.id, modeId="fast")
    assert not eventually(lambda: thread.client.answered(unknown), 0.3)
    world.gate.touch()
    with pytest.raises(RpcError, match=r"gone.*Nothing was sent"):
        thread.finish(request)
    with pytest.raises(RpcError, match="fast"):
        thread.client.finish(unknown)
    assert not world.model.requests and thread.value("permission") == "workspace-write"


def test_the_first_prompt_says_why_dsh_did_not_start(world, flags):
    thread = world.open(*flags)
    write_atomically(world.gate, b"libfoo is missing")  # An empty file would let dsh start.
    with pytest.raises(RpcError, match="libfoo is missing"):
        thread.prompt("hi")
    world.gate.write_text("")
    assert thread.prompt("hi").text == "pong"


def test_a_change_to_what_dsh_reads_drops_the_memory(world, flags):
    """unit/test_last_run.py tries each kind of change."""

    def opens_at_once(seconds):
        client = world.connect(*flags)
        request = client.begin("session/new", cwd=str(world.work), mcpServers=[])
        answered = eventually(lambda: client.answered(request), seconds)
        client.close()
        return answered

    assert opens_at_once(20)
    world.patch({"id": "command-goal", "disabled": True})
    assert not opens_at_once(1)


def test_start_up_loads_only_what_it_needs(world, flags):
    client = world.connect(*flags, argv=[sys.executable, "-X", "importtime", "-m", "dsh_acp_commands"])
    client.new()
    loaded = {line.rpartition("|")[2].strip() for line in client.stderr().splitlines()}
    later = {"acp.schema", "difflib", "psutil", "rich", "dsh_acp_commands.undo", "dsh_acp_commands.editors"}
    assert "dsh_acp_commands.session.session" in loaded and not later & loaded


def test_authenticate_waits_for_dsh_only_once_a_key_has_changed(world, flags):
    assert world.connect(*flags).request("authenticate", methodId="deepseek-api-key") == {}
    client = world.connect(*flags, env={"DEEPSEEK_API_KEY": None})
    request = client.begin("authenticate", methodId="deepseek-api-key")
    assert not eventually(lambda: client.answered(request), 0.5)
