"""The life of each tool card: announced, described, running, closed."""

from dataclasses import dataclass

from dsh_acp_commands.dsh import tools, wording
from dsh_acp_commands.dsh.events import Block, ShellOutput, ToolResult
from dsh_acp_commands.dsh.values import Job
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
from dsh_acp_commands.view import forms, presentation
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
    result: list[CardContent] | None = None

    @property
    def arguments(self) -> dict[str, object]:
        return self.call.input if isinstance(self.call.input, dict) else {}

    @property
    def content(self) -> list[CardContent]:
        if self.terminal:
            return [Terminal(self.id)]
        return presentation.call_content(self.call) if self.result is None else self.result


class Cards:
    """Holds the open cards. Their ids are ours, because models repeat theirs."""

    def __init__(self, client: Client, cwd: str) -> None:
        self.cwd = cwd
        self._client = client
        self._open: dict[str, OpenCard] = {}
        self._jobs: dict[str, OpenCard] = {}

    def running(self) -> list[OpenCard]:
        return [card for card in self._open.values() if card.running]

    def find(self, call_id: str | None, *, running: bool = True) -> OpenCard | None:
        return next((card for card in self._open.values() if card.call.id == call_id and card.running == running), None)

    def running_call_of(self, tool: str) -> OpenCard | None:
        return next((card for card in self.running() if card.call.name == tool), None)

    def announce(self, card_id: str, name: str) -> list[Update]:
        return self.describe(card_id, Block(type="tool-call", name=name))

    def describe(self, card_id: str, call: Block) -> list[Update]:
        if call.name == tools.TODO:
            return []  # The plan shows it.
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
        updates = _last_output(card, result)
        if not card.terminal:
            card.result = presentation.result_content(card.call, result, card.cwd)
        if card.call.name in tools.SHELLS and result.job and result.job.is_running:
            self._jobs[result.job.id] = card
            if not card.arguments.get("run_in_background"):
                # It has outlived its timeout, so how it ends is not known yet.
                card.call = card.call.replacing(id=f"job:{result.job.id}")
                return [*updates, CardChange(card.id, content=card.content)]
        self.release(card)
        status: Status = "failed" if presentation.has_failed(card.call.name, result) else "completed"
        closing = _closing(card, status, presentation.ending_of(card.call.name, result))
        if result.line and not result.is_error:
            heading = presentation.heading_of(card.call, card.cwd)
            places = [Location(place.path, result.line) for place in heading.locations]
            closing = closing._replace(heading=heading._replace(locations=places))
        title = not card.terminal and result.view and result.view.card == "generic" and result.view.title
        if card.call.name == tools.ASK and (answers := forms.answers_alone(presentation.text_of(result.blocks))):
            title = f"You answered: {answers}"
        return [*updates, closing._replace(heading=Heading(headline(title))) if title else closing]

    def job_ended(self, job: Job) -> list[Update]:
        card, ending = self._jobs.pop(job.id, None), wording.job_ending(job.detail)
        if card is None or (job.status == "killed" and card.id not in self._open):
            return []
        self._open.pop(card.id, None)
        return [_closing(card, "completed" if ending.code == 0 else "failed", ending)]

    def resume(self, card: OpenCard) -> list[Update]:
        """Takes back what an approval showed on the card."""
        heading = presentation.heading_of(card.call, card.cwd)
        return [CardChange(card.id, heading, "in_progress", card.content)] if card.id in self._open else []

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


def _last_output(card: OpenCard, result: ToolResult) -> list[Update]:
    body, notes = presentation.shell_output(result) if card.terminal else ("", [])
    if card.streamed:
        output = "\n".join(["", *([body] if body and result.is_error and "[stopped]" not in notes else []), *notes])
    else:
        output = "\n".join(filter(None, [body, *notes]))
    # dsh takes the last line break away with the exit code.
    return [CardChange(card.id, terminal_output=output.removesuffix("\n") + "\n")] if output else []


def _closing(card: OpenCard, status: Status, ending: wording.Ending | None) -> CardChange:
    terminal_exit = Exit(*ending or ()) if card.terminal else None
    return CardChange(card.id, status=status, content=card.content, terminal_exit=terminal_exit)
