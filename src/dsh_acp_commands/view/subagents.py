"""A subagent's steps, diffs and report, on the card of the call that started it."""

import collections
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePath

from dsh_acp_commands.dsh import events, tools
from dsh_acp_commands.protocol.updates import Card, CardChange, CardContent, Diff, Heading, Status, Text, Update
from dsh_acp_commands.view import presentation
from dsh_acp_commands.view.cards import Cards
from dsh_acp_commands.view.markdown import clip, code, headline, inline, short_path
from dsh_acp_commands.view.thinking import without_thought

# Each update carries the whole card.
SHOWN_STEPS = 50
SHOWN_DIFF_CHARACTERS = 100_000

_MARKS = {"pending": "…", "in_progress": "…", "completed": "✓", "failed": "✗"}


@dataclass
class _Step:
    call: events.Block
    title: str
    status: Status = "in_progress"
    helper: "_Subagent | None" = None


@dataclass
class _Subagent:
    steps: collections.deque[_Step] = field(default_factory=lambda: collections.deque(maxlen=SHOWN_STEPS))
    step_count: int = 0
    helpers: dict[str, "_Subagent"] = field(default_factory=dict)
    report: str = ""
    status: Status = "in_progress"

    def follow(self, event: events.Event, cwd: str) -> list[Diff] | None:
        """Returns the diffs that the event brought, or None if it changed nothing."""
        match event:
            case events.TurnStarted():
                self.status = "in_progress"
            case events.Reply() if not event.failed:
                self._add([block for block in event.blocks if block.type == "tool-call"], cwd)
                self.report = without_thought(presentation.text_of(event.blocks)) or self.report
            case events.NestedCall():
                self._add([event.call], cwd)
            case events.ToolResult():
                for step in self.steps:
                    if step.call.id == event.call_id and step.status == "in_progress":
                        step.status = "failed" if presentation.has_failed(step.call.name, event) else "completed"
                        return presentation.diffs_of(step.call, event, cwd)
            case events.SubagentStarted():
                starters = (step for step in self.steps if step.status == "in_progress" and not step.helper)
                if starter := next((step for step in starters if _describes(step.call, event.label)), None):
                    starter.helper = self.helpers.setdefault(event.child, _Subagent())
            case events.SubagentEvent():
                return self.helpers.setdefault(event.child, _Subagent()).follow(event.event, cwd)
            case events.TurnEnded():
                waits = any(helper.status == "in_progress" for helper in self.helpers.values())
                self.status = "failed" if event.reason != "completed" else "in_progress" if waits else "completed"
                self.report = f"Error: {inline(event.error.message)}" if event.error else self.report
            case _:
                return None
        return []

    def lines(self, indent: str = "") -> Iterator[str]:
        if earlier := self.step_count - len(self.steps):
            yield f"{indent}- {earlier} earlier steps"
        for step in self.steps:
            yield f"{indent}- {_MARKS[(step.helper or step).status]} {code(step.title)}"
            yield from step.helper.lines(f"{indent}  ") if step.helper else []

    def _add(self, calls: list[events.Block], cwd: str) -> None:
        shown = [_Step(call, headline(presentation.title_of(call, cwd))) for call in calls if call.name != tools.TODO]
        self.steps.extend(shown)
        self.step_count += len(shown)


@dataclass
class _Shown:
    card_id: str
    subagent: _Subagent = field(default_factory=_Subagent)
    diffs: list[Diff] = field(default_factory=list)
    lost_diffs: int = 0

    def add(self, diffs: list[Diff]) -> None:
        self.diffs += diffs
        while len(self.diffs) > 1 and sum(len(d.old or "") + len(d.new) for d in self.diffs) > SHOWN_DIFF_CHARACTERS:
            del self.diffs[0]
            self.lost_diffs += 1

    def update(self, cwd: str) -> CardChange:
        lost = f"`/diff` shows {self.lost_diffs} earlier changes." if self.lost_diffs else ""
        texts = ["\n".join(self.subagent.lines()), lost, clip(self.subagent.report)]
        content: list[CardContent] = [Text(text) for text in texts if text]
        for path, diffs in itertools.groupby(self.diffs, key=lambda diff: diff.path):
            content += [
                Text(code(short_path(PurePath(path), PurePath(cwd)))),
                *diffs,
            ]  # Zed does not name a diff's file.
        return CardChange(self.card_id, status=self.subagent.status, content=content)


class Subagents:
    def __init__(self, cards: Cards, id_prefix: str) -> None:
        self._cards, self._id_prefix = cards, id_prefix
        self._by_child: dict[str, _Shown] = {}

    def start(self, child: str, label: str) -> list[Update]:
        """The call returns at once while its subagent works on, so its card is taken over."""
        for card in self._cards.running():
            if _describes(card.call, label):
                self._cards.release(card)
                self._by_child[child] = _Shown(card.id)
                return []
        shown = self._by_child[child] = _Shown(f"{self._id_prefix}{child}")
        return [Card(shown.card_id, Heading(headline(f"Subagent: {label}"), "other"), "in_progress")]

    def follow(self, child: str, event: events.Event) -> list[Update]:
        if (shown := self._by_child.get(child)) is None:
            # Its first turn can start before the parent logs it. One from before a reopening is never logged again.
            return self.start(child, "continued") + self.follow(child, event) if isinstance(event, events.Reply) else []
        if (diffs := shown.subagent.follow(event, self._cards.cwd)) is None:
            return []
        shown.add(diffs)
        return [shown.update(self._cards.cwd)]

    def report(self, ended: events.SubagentEnded) -> list[Update]:
        """Closes the card of a subagent whose own steps we cannot see, such as one in another program."""
        shown = self._by_child.get(ended.child)
        if shown is None or shown.subagent.status != "in_progress":
            return []
        shown.subagent.status = "completed" if ended.reason == "completed" else "failed"
        shown.subagent.report = without_thought(presentation.text_of(ended.blocks)) or shown.subagent.report
        return [shown.update(self._cards.cwd)]

    def fail_open(self) -> list[Update]:
        working = [shown for shown in self._by_child.values() if shown.subagent.status == "in_progress"]
        for shown in working:
            shown.subagent.status = "failed"
        return [shown.update(self._cards.cwd) for shown in working]


def _describes(call: events.Block, label: str) -> bool:
    return call.name not in tools.SHELLS and isinstance(call.input, dict) and call.input.get("description") == label
