"""What `probe` prints."""

import asyncio
import json

from rich.console import Console
from rich.text import Text

from dsh_acp_commands.cli.terminal import printable
from dsh_acp_commands.wire.transport import Json


class Report:
    """Collects what the agent sends, and prints it as it comes."""

    def __init__(self, console: Console) -> None:
        self.agent: Json = {}
        self.commands: list[Json] = []
        self.turns: list[Json] = []
        self.menu_came = asyncio.Event()
        self._console = console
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
                self._console.print(Text(printable(text)), end="")
            case {"sessionUpdate": "refused", "title": title}:
                self._console.print(Text(f"\n[permission refused: {title}]", "dim"))
            case {"toolCallId": card} if self.turns:
                title = self._titles[card] = str(update.get("title") or self._titles.get(card, card))
                if update.get("status") in ("completed", "failed"):
                    self.turns[-1]["tools"].append({"title": title, "status": update["status"]})
                    self._console.print(Text(f"\n[{update['status']}: {title}]", "dim"))

    def as_json(self, error: str | None) -> str:
        turns = [turn | {"reply": "".join(turn["reply"])} for turn in self.turns]
        return json.dumps({"agent": self.agent, "commands": self.commands, "turns": turns, "error": error}, indent=2)
