"""Puts an agent's requests for permission to the user at a terminal."""

import asyncio
import contextlib
import os
import sys
import threading
import unicodedata
from collections.abc import Callable

from rich.console import Console
from rich.text import Text

from dsh_acp_commands.cli.terminal import printable
from dsh_acp_commands.view.diffs import unified
from dsh_acp_commands.wire.transport import Json


class TerminalQuestions:
    def __init__(self, console: Console, flush: Callable[[], None]) -> None:
        self._flush = flush
        self._console, self._loop = console, asyncio.get_running_loop()
        self._lines: asyncio.Queue[str] = asyncio.Queue()
        self._one_at_a_time = asyncio.Lock()
        # A thread of its own, because a question can be withdrawn and a read cannot.
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    async def ask(self, request: Json) -> str | None:
        """Returns the id of the option that the user picked."""
        async with self._one_at_a_time:
            while not self._lines.empty():
                self._lines.get_nowait()  # What was typed before the question is no answer to it.
            if not self._reader.is_alive():
                return None
            self._flush()
            options = dict(enumerate(request["options"], 1))
            self._console.print(Text(f"\n{printable(request['toolCall'].get('title', 'Allow this?'))}", "bold"))
            lines = [*map(_in_words, request["toolCall"].get("content") or [])]
            lines += [f"  {number}. {option['name']}" for number, option in options.items()]
            self._console.print(Text(printable("\n".join(lines))))
            self._console.print("Type a number. Anything else refuses: ", end="")
            typed = unicodedata.normalize("NFKC", await self._lines.get()).strip()
            return next((option["optionId"] for number, option in options.items() if str(number) == typed), None)

    def _read(self) -> None:
        with contextlib.suppress(OSError, RuntimeError):  # The terminal or the loop may close first.
            while data := os.read(sys.stdin.fileno(), 4096):
                self._loop.call_soon_threadsafe(self._lines.put_nowait, data.decode(errors="replace"))
            self._loop.call_soon_threadsafe(self._lines.put_nowait, "")


def _in_words(content: Json) -> str:
    if content["type"] == "diff":
        return f"{content['path']}\n{unified(content.get('oldText') or '', content['newText'])}"
    return str(content.get("content", {}).get("text", ""))
