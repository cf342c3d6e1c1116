"""A subagent's steps and report, on the card of the call that started it."""

import collections
from dataclasses import dataclass, field

from dsh_acp_commands.dsh import events
from dsh_acp_commands.protocol.updates import Card, CardChange, Heading, Status, Text, Update
from dsh_acp_commands.view import presentation
from dsh_acp_commands.view.cards import Cards
from dsh_acp_commands.view.markdown import clip, code, headline, inline

SHOWN_STEPS = 50  # Each update carries the whole list.


@dataclass
class _Step:
    call_id: str | None
    title: str
    mark: str = "…"


@dataclass
class _Subagent:
    card_id: str
    steps: collections.deque[_Step] = field(default_factory=lambda: collections.deque(maxlen=SHOWN_STEPS))
    step_count: int = 0
    report: str = ""
    status: Status = "in_progress"

    def update(self) -> CardChange:
        earlier = self.step_count - len(self.steps)
        lines = [f"- {earlier} earlier steps"] if earlier else []
        lines += [f"- {step.mark} {code(step.title)}" for step in self.steps]
        content = [Text(text) for text in ("\n".join(lines), clip(self.report)) if text]
        return CardChange(self.card_id, status=self.status, content=content)


class Subagents:
    def __init__(self, cards: Cards, id_prefix: str) -> None:
        self._cards, self._id_prefix = cards, id_prefix
        self._by_child: dict[str, _Subagent] = {}

    def start(self, child: str, label: str) -> list[Update]:
        """The call returns at once while its subagent works on, so its card is taken over."""
        for card in self._cards.running():
            arguments = card.call.input if isinstance(card.call.input, dict) else {}
            if not card.terminal and arguments.get("description") == label:
                self._cards.release(card)
                self._by_child[child] = _Subagent(card.id)
                return []
        subagent = self._by_child[child] = _Subagent(f"{self._id_prefix}{child}")
        title = headline(f"Subagent: {label}")
        return [Card(subagent.card_id, Heading(title, "other"), "in_progress")]

    def follow(self, child: str, event: events.Event) -> list[Update]:
        if not isinstance(event, events.TurnStarted | events.Reply | events.ToolResult | events.TurnEnded):
            return []
        if child not in self._by_child:
            # Its first turn can start before the parent logs it. One from before a reopening is never logged again.
            return self.start(child, "continued") + self.follow(child, event) if isinstance(event, events.Reply) else []
        subagent = self._by_child[child]
        match event:
            case events.TurnStarted():
                subagent.status = "in_progress"
            case events.Reply() if not event.failed:
                calls = [block for block in event.blocks if block.type == "tool-call"]
                subagent.steps.extend(_Step(call.id, headline(presentation.title_of(call))) for call in calls)
                subagent.step_count += len(calls)
                subagent.report = presentation.text_of(event.blocks) or subagent.report
            case events.ToolResult():
                waiting = (step for step in subagent.steps if step.call_id == event.call_id and step.mark == "…")
                if step := next(waiting, None):
                    step.mark = "✗" if presentation.has_failed(event) else "✓"
            case events.TurnEnded():
                subagent.status = "completed" if event.reason == "completed" else "failed"
                subagent.report = f"Error: {inline(event.error.message)}" if event.error else subagent.report
        return [subagent.update()]

    def report(self, ended: events.SubagentEnded) -> list[Update]:
        """Closes the card of a subagent whose own steps we cannot see, such as one in another program."""
        subagent = self._by_child.get(ended.child)
        if subagent is None or subagent.status != "in_progress":
            return []
        subagent.status = "completed" if ended.reason == "completed" else "failed"
        subagent.report = presentation.text_of(ended.blocks) or subagent.report
        return [subagent.update()]

    def fail_open(self) -> list[Update]:
        working = [subagent for subagent in self._by_child.values() if subagent.status == "in_progress"]
        for subagent in working:
            subagent.status = "failed"
        return [subagent.update() for subagent in working]
