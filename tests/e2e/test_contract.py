"""The two sides of the link agree, and a dsh that differs from the tested one is found out."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import get_args
from unittest import mock

import pytest

import dsh_acp_commands
from dsh_acp_commands.dsh.events import Event
from dsh_acp_commands.dsh.launch import Launch
from dsh_acp_commands.dsh.methods import Method
from dsh_acp_commands.dsh.supervisor import Supervisor
from dsh_acp_commands.wire.log import WireLog

from rig.client import RpcError, pick


def test_python_and_the_plugin_list_the_same_calls_and_events(world):
    async def contract():
        supervisor = Supervisor(Launch(), WireLog(), route={})
        try:
            return await (await supervisor.link()).call("contract")
        finally:
            await supervisor.close()

    with mock.patch.dict(os.environ, world.env, clear=True):
        theirs = asyncio.run(contract())
    assert sorted(theirs["methods"]) == sorted(get_args(Method))
    types = [get_args(event.model_fields["type"].annotation)[0] for event in get_args(get_args(Event)[0])]
    assert sorted(theirs["feed"]) == sorted(types)


@pytest.mark.parametrize(
    ("service", "member"),
    [("sessionTelemetry", "sharing"), ("credentials", "listRecords"), ("llm", "listConfigurableProviders")],
)
def test_a_renamed_member_is_refused_by_name(world, service, member):
    world.plugin(
        f"export const inject = ['{service}']; export const apply = (ctx) => {{ ctx.{service}.{member} = null }}"
    )
    with pytest.raises(RpcError, match=f"lacks {service}.{member}"):
        world.open()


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
    command = [sys.executable, "-m", "dsh_acp_commands", "doctor", "--json"]
    report = json.loads(subprocess.run(command, env=world.env, cwd=world.root, capture_output=True).stdout)
    assert "lacks dsh-session-log-export.renamedZip, the event skills/renamed." in report["checks"][1]["detail"]


def test_feedback_asks_first_when_nothing_says_that_telemetry_is_off(world):
    world.plugin(
        "export const inject = ['sessionTelemetry']; export const apply = (c) => { c.sessionTelemetry.sharing = 'x' }"
    )
    thread = world.open()
    thread.client.on_permission(pick("reject_once"))
    assert "not sent" in thread.prompt("/feedback slow").text
