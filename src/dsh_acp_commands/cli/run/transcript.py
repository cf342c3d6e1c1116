"""Prints a run's work as it comes. It keeps none of it, because a run can last all night."""

import re

from rich.text import Text

from dsh_acp_commands.cli.console import Console
from dsh_acp_commands.cli.terminal import printable
from dsh_acp_commands.wire.transport import Json

_LINES_OF_A_FAILURE = 12
_FENCE = re.compile(r"(?m)^ *(`{3,}|~{3,}).*\n?")


class Transcript:
    def __init__(self, console: Console) -> None:
        self.command_names: set[str] = set()
        self._console = console
        self._is_open = False
        self._unprinted = ""
        """Markdown that waits for the end of its paragraph."""
        self._is_at_line_start = True
        self._titles: dict[str, str] = {}
        self._started: set[str] = set()

    def begin(self, prompt: str) -> None:
        self._is_open = True
        self.line(f"\n> {prompt}", "bold")

    def line(self, text: str, style: str = "") -> None:
        self.flush()
        self._console.print(Text(printable(text), style))

    def flush(self) -> None:
        text, self._unprinted = self._unprinted, ""
        self._render(text)
        if not self._is_at_line_start:
            self._console.print()
            self._is_at_line_start = True

    def update(self, update: Json) -> None:
        match update:
            case {"sessionUpdate": "available_commands_update", "availableCommands": commands}:
                self.command_names = {command["name"] for command in commands}
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": text}} if self._is_open:
                self.say(text)
            case {"sessionUpdate": "refused", "title": title}:
                self.line(f"[permission refused: {title}]", "dim")
            case {"toolCallId": card} if self._is_open:
                self._follow(card, update)

    def say(self, text: str) -> None:
        if not self._console.file.isatty():
            self._console.file.write(printable(text))
            self._is_at_line_start = text.endswith("\n")
            return
        self._unprinted += text
        if "\n" in text:
            whole, gap, rest = self._unprinted.rpartition("\n\n")
            if gap and not _ends_inside_a_fence(whole):
                self._unprinted = rest
                self._render(whole)

    def _render(self, markdown: str) -> None:
        if markdown.strip():
            self._console.print_markdown(markdown)
            self._console.print()

    def _follow(self, card: str, update: Json) -> None:
        given = update.get("rawInput")
        command = given.get("command") if isinstance(given, dict) and update.get("kind") == "execute" else None
        if update.get("title"):
            self._titles[card] = f"$ {command}" if command else update["title"]
        status = update.get("status")
        if status in (None, "pending"):
            return
        if card not in self._started and card in self._titles:
            self._started.add(card)
            self.line(self._titles[card], "dim")
        if status == "failed":
            self.line(f"[failed: {self._titles.get(card, 'a call')}]", "red")
            if output := _end_of(update.get("content") or []):
                self.line(output)
        if status != "in_progress":
            self._started.discard(card)
            self._titles.pop(card, None)


def _ends_inside_a_fence(markdown: str) -> bool:
    opening = ""
    for fence in _FENCE.findall(markdown):
        if not opening:
            opening = fence
        elif fence.startswith(opening):
            opening = ""
    return bool(opening)


def _end_of(content: list[Json]) -> str:
    text = "\n".join(each.get("content", {}).get("text", "") for each in content)
    lines = _FENCE.sub("", text).strip("\n").split("\n")
    return "\n".join(f"  {line}" for line in lines[-_LINES_OF_A_FAILURE:] if line.strip())
