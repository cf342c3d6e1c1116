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

from rig.client import RpcError
from rig.world import CHECKOUT


@pytest.mark.skipif("TSC" not in os.environ, reason="set TSC to TypeScript's compiler, as .ci/run does")
def test_a_field_or_parameter_renamed_in_javascript_alone_fails_the_type_check(tmp_path):
    plugin = shutil.copytree(Path(dsh_acp_commands.__file__).parent / "dsh" / "plugin", tmp_path / "plugin")
    renamed = {
        "log/events.mjs": ("error, wasStopped }", "error, wrongOptional: wasStopped }"),
        "thread/feed.mjs": ("step, name: chunk.name", "step, wrongField: chunk.name"),
        "thread/work.mjs": ("{ threadId, awaitGoal }", "{ threadId, wrongParameter: awaitGoal }"),
        "log/listing.mjs": ("title, updatedMs:", "title, wrongResult:"),
        "tools/asking.mjs": ("callId, reason, folder }", "wrongQuestion: callId, reason, folder }"),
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
    world.needs = ["telemetry"]
    members = ["credentials.listRecords", "jobs.readAt", "llm.listConfigurableProviders", "sessionTelemetry.sharing"]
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
