"""The life of each tool card: announced, described, running, closed."""

import re
from dataclasses import dataclass

from dsh_acp_commands.core import presentation
from dsh_acp_commands.core.markdown import headline
from dsh_acp_commands.core.updates import Client, Json, card_update, new_card
from dsh_acp_commands.dsh.events import Block, ShellOutput, ToolResult, View

_CUT_MARK = "\n[… output cut …]\n"
# What dsh adds to a command's result, and so is missing from the output that streamed.
_SHELL_NOTE = re.compile(r"^\[(?:sandbox|timed out|stopped|killed by|still running)\b.*$", re.MULTILINE)


@dataclass
class Card:
    id: str
    call: Block
    cwd: str
    terminal: bool
    running: bool = False
    streamed: bool = False

    @property
    def content(self) -> list[Json]:
        if self.terminal:
            return [{"type": "terminal", "terminalId": self.id}]
        return presentation.call_content(self.call)


class Cards:
    """Holds the open cards. Their ids are ours, because models repeat theirs."""

    def __init__(self, client: Client, cwd: str) -> None:
        self.cwd = cwd
        self._client = client
        self._open: dict[str, Card] = {}

    def running(self) -> list[Card]:
        return [card for card in self._open.values() if card.running]

    def find(self, call_id: str | None, *, running: bool = True) -> Card | None:
        return next((card for card in self._open.values() if card.call.id == call_id and card.running == running), None)

    def announce(self, card_id: str, name: str) -> list[Json]:
        return [self._new(card_id, Block(type="tool-call", name=name))]

    def describe(self, card_id: str, call: Block) -> list[Json]:
        card = self._open.get(card_id)
        if card is None:
            return [self._new(card_id, call)]
        card.call = call
        return [card_update(card_id, **presentation.call_fields(call, self.cwd), content=card.content)]

    def start(self, call_id: str) -> list[Json]:
        card = self.find(call_id, running=False)
        if card is None:
            return []
        card.running = True
        if card.cwd == self.cwd:
            return [card_update(card.id, status="in_progress")]
        card.cwd = self.cwd  # An earlier call of the same reply has moved the working directory.
        return [card_update(card.id, status="in_progress", **presentation.call_fields(card.call, card.cwd))]

    def stream(self, output: ShellOutput) -> list[Json]:
        card = self.find(output.call_id)
        if card is None or not card.terminal:
            return []
        card.streamed = True
        return [_terminal_output(card, _CUT_MARK + output.text if output.cut else output.text)]

    def finish(self, result: ToolResult) -> list[Json]:
        card = self.find(result.call_id) or self.find(result.call_id, running=False)
        if card is None:
            return []
        self.release(card)
        status = "failed" if presentation.has_failed(result) else "completed"
        if card.terminal:
            output = presentation.shell_output(result)
            if card.streamed:
                notes = [output] if result.is_error else _SHELL_NOTE.findall(output[-2000:])
                output = "\n".join(["", *notes])
            if output and not output.endswith("\n"):
                output += "\n"  # dsh takes the last line break away with the exit code.
            return [*([_terminal_output(card, output)] if output else []), _closing(card, status, result.view)]
        closing = card_update(card.id, status=status, content=presentation.result_content(card.call, result, card.cwd))
        if result.view and result.view.card == "generic" and result.view.title:
            closing["title"] = headline(result.view.title)
        return [closing]

    def release(self, card: Card) -> None:
        """Someone else closes this card."""
        del self._open[card.id]

    def fail_open(self) -> list[Json]:
        cards, self._open = self._open, {}
        return [_closing(card, "failed", None) for card in cards.values()]

    def _new(self, card_id: str, call: Block) -> Json:
        # Zed reads `terminal_info` on the announcement only, when a live call is known by name alone.
        is_shell = call.name in presentation.SHELL_TOOLS
        card = self._open[card_id] = Card(card_id, call, self.cwd, terminal=is_shell and self._client.terminals)
        update = new_card(card_id, **presentation.call_fields(call, self.cwd), status="pending", content=card.content)
        if card.terminal:
            update["_meta"] = {"terminal_info": {"terminal_id": card_id, "cwd": self.cwd}}
        return update


def _terminal_output(card: Card, text: str) -> Json:
    return card_update(card.id, _meta={"terminal_output": {"terminal_id": card.id, "data": text}})


def _closing(card: Card, status: str, view: View | None) -> Json:
    update = card_update(card.id, status=status, content=card.content)
    if card.terminal:
        view = view or View()
        update["_meta"] = {
            "terminal_exit": {"terminal_id": card.id, "exit_code": view.exit_code, "signal": view.signal}
        }
    return update
