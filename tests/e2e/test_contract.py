"""The two sides of the link agree, and a dsh that differs from the tested one is found out."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import dsh_acp_commands

from rig.client import RpcError, eventually
from rig.model import delegating, hold, is_subagents, write
from rig.world import CHECKOUT


@pytest.mark.skipif("TSC" not in os.environ, reason="set TSC to TypeScript's compiler, as .ci/run does")
def test_a_field_or_parameter_renamed_in_javascript_alone_fails_the_type_check(tmp_path):
    plugin = shutil.copytree(Path(dsh_acp_commands.__file__).parent / "dsh" / "plugin", tmp_path / "plugin")
    renamed = {
        "log/events.mjs": ("error, wasStopped }", "error, wrongOptional: wasStopped }"),
        "work/replies.mjs": ("step, name: chunk.name", "step, wrongField: chunk.name"),
        "work/prompts.mjs": ("{ threadId, awaitGoal }", "{ threadId, wrongParameter: awaitGoal }"),
        "log/listing.mjs": ("title, updatedMs,", "title, wrongResult: updatedMs,"),
        "tools/asking.mjs": ("callId, reason }", "wrongQuestion: callId, reason }"),
        "taps/files.mjs": ("const { text, version } =", "const { wrongAnswer: text, version } ="),
    }
    for name, (old, new) in renamed.items():
        (plugin / name).write_text((plugin / name).read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    (tmp_path / "tsconfig.json").write_text(json.dumps({"extends": str(CHECKOUT / "tsconfig.json"), "include": ["."]}))
    types = Path(os.environ["TSC"]).parent.parent / "@types"
    said = subprocess.run([os.environ["TSC"], "-p", tmp_path, "--typeRoots", types], capture_output=True, text=True)
    assert all(
        f"'wrong{kind}'" in said.stdout for kind in ("Optional", "Field", "Parameter", "Result", "Question", "Answer")
    )


def test_the_overlays_are_found_under_their_next_name(world):
    (patch := world.root / "flag.yml").write_text("- {id: session-title-llm, disabled: true}")
    world.plugin(f"""export const inject = ['profileContext']
    export function apply(ctx) {{
      const context = ctx.get('profileContext')
      Object.assign(context, {{ overlays: undefined, overlayPaths: [{json.dumps(str(patch))}] }})
    }}""")
    assert world.open().prompt("hi").text == "pong" and world.model.titles == 0


def test_a_renamed_member_or_a_missing_service_is_refused_by_name(world):
    members = ["goals.disarm", "llm.listConfigurableProviders"]
    services = [member.partition(".")[0] for member in members]
    source = (
        f"export const inject = {services}; export const apply = (ctx) => {{ ctx.{' = ctx.'.join(members)} = null }}"
    )
    world.patch({"id": "commands", "disabled": True})
    flags = world.plugin_flags(source)
    with pytest.raises(RpcError) as refused:
        world.open(*flags)
    for said in (refused.value.message, world.run(*flags, "doctor").stdout):
        assert set(re.search(r"lacks (.*?)\. Use", said)[1].split(", ")) >= {"commands", *members}


def test_a_renamed_member_of_a_live_object_is_refused_by_name(world):
    world.plugin("""export const inject = ['loader']
    export async function apply(ctx) {
      delete (await ctx.loader.import('@deepseek-ai/dsh-session')).Session.prototype.requestContext
    }""")
    with pytest.raises(RpcError, match=r"lacks session\.requestContext"):
        world.open()


def test_doctor_finds_a_renamed_event_or_export(world):
    copy = shutil.copytree(Path(dsh_acp_commands.__file__).parent, world.root / "dsh_acp_commands")
    needs = copy / "dsh" / "plugin" / "services.mjs"
    text = needs.read_text(encoding="utf-8").replace("'skills/change':", "'skills/renamed':")
    needs.write_text(text.replace("'streamSessionLogZip'", "'renamedZip'"), encoding="utf-8")
    command = [sys.executable, "-m", "dsh_acp_commands", *world.trimming(), "doctor", "--json"]
    report = json.loads(subprocess.run(command, env=world.env, cwd=world.root, capture_output=True).stdout)
    assert "lacks dsh-session-log-export.renamedZip, the event skills/renamed." in report["checks"][1]["detail"]


def test_a_dsh_that_lacks_members_of_its_services_loses_only_their_features_and_doctor_names_them(world):
    members = ["subagents.drainChildren", "tools.schemas", "sessionTitle.rename", "jobs.readAt"]
    services = [member.partition(".")[0] for member in members]
    removal = " = ".join(f"ctx.{member}".replace(".", "[Symbol.for('cordis.original')].", 2) for member in members)
    removal = removal.replace("ctx[Symbol.for('cordis.original')]", "ctx")
    world.plugin(f"export const inject = {services}; export const apply = (ctx) => {{ {removal} = undefined }}")
    thread = world.open()
    world.model.default = delegating(hold())
    request = thread.begin("delegate")
    assert eventually(lambda: any(map(is_subagents, world.model.requests)))
    thread.cancel()
    assert thread.finish(request).stop == "cancelled" and "not finished stopping" not in thread.updates().text
    with pytest.raises(RpcError, match=r"lacks sessionTitle\.rename"):
        thread.prompt("/rename Mine")
    checks = json.loads(world.run("doctor", "--json").stdout)["checks"]
    (check,) = (each for each in checks if each["name"] == "services")
    assert check["status"] == "warning" and all(member in check["detail"] for member in members)


def test_the_plugins_layers_are_held_to(tmp_path):
    plugin = shutil.copytree(Path(dsh_acp_commands.__file__).parent / "dsh" / "plugin", tmp_path / "plugin")
    with (plugin / "log" / "records.mjs").open("a") as file:
        file.write("import { halt } from '../work/stopping.mjs'\n")
    said = subprocess.run(
        [sys.executable, CHECKOUT / "scripts/plugin_layers.py", plugin], capture_output=True, text=True
    )
    assert said.returncode == 1 and "records.mjs imports" in said.stderr and "cycle" in said.stderr


def test_the_model_must_read_before_it_writes_whatever_the_profile_says(world):
    world.patch({"id": "fs-observation-policy", "disabled": True})
    (world.work / "a").write_text("mine")
    world.model.script([write("a", "theirs")])
    world.open().prompt("go")
    assert (world.work / "a").read_text() == "mine"


def test_a_thread_that_a_newer_dsh_wrote_is_refused_in_plain_words(world):
    logging = "({ agent }) => void agent.session.append('workspace-root/change', { root: '/' })"
    world.plugin(f"export const apply = (ctx) => ctx.on('agent/turn-stopping', {logging})")
    (thread := world.open()).prompt("hi")
    with pytest.raises(RpcError, match="written by a newer dsh"):
        thread.reopened()
