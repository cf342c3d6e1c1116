"""probe: the menu and some replies, as an editor would get them."""

import argparse
import asyncio
import contextlib
import re
import shlex
import sys

from dsh_acp_commands.cli.console import Console
from dsh_acp_commands.cli.flags import Failed, own_command
from dsh_acp_commands.cli.probe_client import ProbeClient
from dsh_acp_commands.cli.probe_report import Report

_NEED_NO_KEY = ("/goal", "/permission", "/compact", "/status")
_MENU_SECONDS = 2  # An agent with no commands sends nothing to say so.
_CLEAN_UP_SECONDS = 15


def run(arguments: argparse.Namespace) -> int:
    prompts = [*arguments.prompt, *(part.strip() for part in re.split("[;；]", arguments.prompts) if part.strip())]
    argv = own_command(arguments) if arguments.agent is None else _split(arguments.agent)
    report, error = Report(Console(quiet=arguments.json)), None
    try:
        asyncio.run(_drive(argv, prompts, arguments.timeout, report))
    except Failed as failure:
        error = str(failure)
        raise
    finally:
        if arguments.json:
            print(report.as_json(error))
    return 0


def _split(command: str) -> list[str]:
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    lexer.escape = "" if sys.platform == "win32" else "\\"
    with contextlib.suppress(ValueError):
        if words := list(lexer):
            return words
    raise Failed("--agent is empty, or has a quote that is not closed. Give the agent's command line.")


async def _drive(argv: list[str], prompts: list[str], timeout: float, report: Report) -> None:
    client, session = ProbeClient(argv, timeout, report.update), None
    try:
        report.agent, session = await client.open_thread()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(report.menu_came.wait(), _MENU_SECONDS)
        report.show_menu()
        offered = {f"/{command['name']}" for command in report.commands}
        is_ours = report.agent.get("name") == "dsh-acp-commands"
        for prompt in prompts or [line for line in _NEED_NO_KEY if is_ours and line in offered]:
            report.begin(prompt)
            report.finish(await client.prompt(session, prompt))
    finally:
        try:
            if session and report.agent.get("name") == "dsh-acp-commands":
                await client.request("session/delete", timeout=_CLEAN_UP_SECONDS, sessionId=session)
        except Failed as failure:
            print(f"The probe's thread could not be removed: {failure}", file=sys.stderr)
        finally:
            await client.close()
