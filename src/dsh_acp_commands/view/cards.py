"""The life of each tool card: announced, described, running, closed."""

from dataclasses import dataclass

from dsh_acp_commands.dsh import tools, wording
from dsh_acp_commands.dsh.events import Block, ShellOutput, ToolResult, View
from dsh_acp_commands.protocol.clients import Client
from dsh_acp_commands.protocol.updates import (
    Card,
    CardChange,
    CardContent,
    Exit,
    Heading,
    Location,
    Status,
    Terminal,
    Update,
)
from dsh_acp_commands.view import presentation
from dsh_acp_commands.view.markdown import headline

_CUT_MARK = "\n[… output cut …]\n"


@dataclass
class OpenCard:
    id: str
    call: Block
    cwd: str
    terminal: bool
    running: bool = False
    streamed: bool = False

    @property
    def content(self) -> list[CardContent]:
        if self.terminal:
            return [Terminal(self.id)]
        return presentation.call_content(self.call)


class Cards:
    """Holds the open cards. Their ids are ours, because models repeat theirs."""

    def __init__(self, client: Client, cwd: str) -> None:
        self.cwd = cwd
        self._client = client
        self._open: dict[str, OpenCard] = {}

    def running(self) -> list[OpenCard]:
        return [card for card in self._open.values() if card.running]

    def find(self, call_id: str | None, *, running: bool = True) -> OpenCard | None:
        return next((card for card in self._open.values() if card.call.id == call_id and card.running == running), None)

    def announce(self, card_id: str, name: str) -> list[Update]:
        return [self._new(card_id, Block(type="tool-call", name=name))]

    def describe(self, card_id: str, call: Block) -> list[Update]:
        card = self._open.get(card_id)
        if card is None:
            return [self._new(card_id, call)]
        card.call = call
        return [CardChange(card_id, presentation.heading_of(call, self.cwd), content=card.content)]

    def start(self, call_id: str) -> list[Update]:
        card = self.find(call_id, running=False)
        if card is None:
            return []
        card.running = True
        if card.cwd == self.cwd:
            return [CardChange(card.id, status="in_progress")]
        card.cwd = self.cwd  # An earlier call of the same reply has moved the working directory.
        return [CardChange(card.id, presentation.heading_of(card.call, card.cwd), "in_progress")]

    def stream(self, output: ShellOutput) -> list[Update]:
        card = self.find(output.call_id)
        if card is None or not card.terminal:
            return []
        card.streamed = True
        return [CardChange(card.id, terminal_output=_CUT_MARK + output.text if output.cut else output.text)]

    def finish(self, result: ToolResult) -> list[Update]:
        card = self.find(result.call_id) or self.find(result.call_id, running=False)
        if card is None:
            return []
        self.release(card)
        status: Status = "failed" if presentation.has_failed(result) else "completed"
        if card.terminal:
            output = presentation.shell_output(result)
            if card.streamed:
                notes = [output] if result.is_error else wording.shell_notes(output)
                output = "\n".join(["", *notes])
            if output and not output.endswith("\n"):
                output += "\n"  # dsh takes the last line break away with the exit code.
            return [
                *([CardChange(card.id, terminal_output=output)] if output else []),
                _closing(card, status, result.view),
            ]
        title = result.view and result.view.card == "generic" and result.view.title
        content = presentation.result_content(card.call, result, card.cwd)
        return [CardChange(card.id, Heading(headline(title)) if title else None, status, content)]

    def point_at(self, call_id: str, path: str, line: int) -> list[Update]:
        """Only a live edit knows its line: dsh's log does not keep it."""
        if (card := self.find(call_id)) is None:
            return []
        heading = presentation.heading_of(card.call, card.cwd)
        shown = next((place.path for place in heading.locations), path)
        return [CardChange(card.id, heading._replace(locations=[Location(shown, line)]))]

    def resume(self, card: OpenCard) -> list[Update]:
        """Takes back what an approval showed on the card."""
        return [CardChange(card.id, status="in_progress", content=card.content)] if card.id in self._open else []

    def release(self, card: OpenCard) -> None:
        """Someone else closes this card."""
        del self._open[card.id]

    def fail_open(self) -> list[Update]:
        cards, self._open = self._open, {}
        return [_closing(card, "failed", None) for card in cards.values()]

    def _new(self, card_id: str, call: Block) -> Card:
        # Zed reads `terminal_info` on the announcement only, when a live call is known by name alone.
        is_shell = call.name in tools.SHELLS
        card = self._open[card_id] = OpenCard(card_id, call, self.cwd, terminal=is_shell and self._client.terminals)
        heading = presentation.heading_of(call, self.cwd)
        return Card(card_id, heading, "pending", card.content, self.cwd if card.terminal else None)


def _closing(card: OpenCard, status: Status, view: View | None) -> CardChange:
    ending = Exit(view.exit_code, view.signal) if view else Exit()
    return CardChange(card.id, status=status, content=card.content, terminal_exit=ending if card.terminal else None)
