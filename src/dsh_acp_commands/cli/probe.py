"""probe: the menu and some replies, as an editor would get them."""

import argparse
import asyncio
import contextlib
import json
import re
import shlex
import sys
from pathlib import Path

from rich.console import Console
from rich.text import Text

from dsh_acp_commands.cli.flags import Failed, own_command
from dsh_acp_commands.cli.probe_client import ProbeClient
from dsh_acp_commands.wire.transport import Json

_NEED_NO_KEY = ("/goal", "/permission", "/compact", "/status")
_MENU_SECONDS = 2  # An agent with no commands sends nothing to say so.
_CLEAN_UP_SECONDS = 15


class _Report:
    """Collects what the agent sends, and prints it as it comes unless JSON is wanted."""

    def __init__(self, *, quiet: bool) -> None:
        self.agent: Json = {}
        self.commands: list[Json] = []
        self.turns: list[Json] = []
        self.menu_came = asyncio.Event()
        self._console = Console(soft_wrap=True, quiet=quiet)
        self._titles: dict[str, str] = {}

    def show_menu(self) -> None:
        name = f"{self.agent.get('name', 'The agent')} {self.agent.get('version', '')}".strip()
        self._console.print(Text(f"{name} offers {len(self.commands) or 'no'} commands", "bold"))
        for command in self.commands:
            usage = f"/{command['name']} {(command.get('input') or {}).get('hint', '')}".strip()
            self._console.print(Text.assemble("  ", (usage, "cyan"), f"  {command.get('description', '')}"))

    def begin(self, prompt: str) -> None:
        self.turns.append({"prompt": prompt, "reply": [], "tools": [], "stopReason": None})
        self._console.print(Text(f"\n> {prompt}", "bold"))

    def finish(self, stop_reason: object) -> None:
        self.turns[-1]["stopReason"] = stop_reason
        self._console.print(Text("" if stop_reason == "end_turn" else f"\n[{stop_reason}]", "dim"))

    def update(self, update: Json) -> None:
        match update:
            case {"sessionUpdate": "available_commands_update", "availableCommands": commands}:
                self.commands = commands
                self.menu_came.set()
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": text}} if self.turns:
                self.turns[-1]["reply"].append(text)
                self._console.out(text, end="", highlight=False)
            case {"sessionUpdate": "refused", "title": title}:
                self._console.print(Text(f"\n[probe refuses every request for permission: {title}]", "dim"))
            case {"toolCallId": card} if self.turns:
                title = self._titles[card] = str(update.get("title") or self._titles.get(card, card))
                if update.get("status") in ("completed", "failed"):
                    self.turns[-1]["tools"].append({"title": title, "status": update["status"]})
                    self._console.print(Text(f"\n[{update['status']}: {title}]", "dim"))

    def as_json(self, error: str | None) -> str:
        turns = [turn | {"reply": "".join(turn["reply"])} for turn in self.turns]
        return json.dumps({"agent": self.agent, "commands": self.commands, "turns": turns, "error": error}, indent=2)


def run(arguments: argparse.Namespace) -> int:
    prompts = [*arguments.prompt, *(part.strip() for part in re.split("[;；]", arguments.prompts) if part.strip())]
    argv = own_command(arguments) if arguments.agent is None else _split(arguments.agent)
    report, error = _Report(quiet=arguments.json), None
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


async def _drive(argv: list[str], prompts: list[str], timeout: float, report: _Report) -> None:
    client, session = ProbeClient(argv, timeout, report.update), None
    try:
        hello = await client.request("initialize", protocolVersion=1, clientCapabilities={})
        report.agent = hello.get("agentInfo") or {}
        session = (await client.request("session/new", cwd=str(Path.cwd()), mcpServers=[])).get("sessionId")
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(report.menu_came.wait(), _MENU_SECONDS)
        report.show_menu()
        offered = {f"/{command['name']}" for command in report.commands}
        is_ours = report.agent.get("name") == "dsh-acp-commands"
        for prompt in prompts or [line for line in _NEED_NO_KEY if is_ours and line in offered]:
            report.begin(prompt)
            result = await client.request(
                "session/prompt", sessionId=session, prompt=[{"type": "text", "text": prompt}]
            )
            report.finish(result.get("stopReason"))
    finally:
        try:
            if session and report.agent.get("name") == "dsh-acp-commands":
                await client.request("session/delete", timeout=_CLEAN_UP_SECONDS, sessionId=session)
        except Failed as failure:
            print(f"The probe's thread could not be removed: {failure}", file=sys.stderr)
        finally:
            await client.close()
