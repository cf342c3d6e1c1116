"""A thread as the user's prompts, each in force or undone."""

import bisect
import json
from dataclasses import dataclass, field

from dsh_acp_commands.dsh import events, tools
from dsh_acp_commands.undo.store import Entry
from dsh_acp_commands.view.markdown import clip, headline
from dsh_acp_commands.view.presentation import text_of

_PART_CHARACTERS = 20_000


@dataclass(eq=False)
class Asked:
    """One prompt with all the turns that it led to."""

    start: int
    title: str
    message: int
    """The place of the message from which the model knows it."""
    forget_from: int
    is_goal: bool = False
    changed_files: bool = False
    story: list[str] = field(default_factory=list)


class Timeline:
    def __init__(self) -> None:
        self.standing: list[Asked] = []
        self.undone: list[list[Asked]] = []
        """What each /undo since the last prompt took back."""
        self._turns: list[int] = []
        self._owners: dict[int, Asked] = {}
        self._command: events.CommandStarted | None = None
        self._turn_is_new = False
        self._early: list[str] = []
        self._calls: dict[str | None, str] = {}

    def follow(self, event: events.Event) -> None:
        match event:
            case events.CommandStarted() if not event.id.startswith(events.OWN_COMMAND_PREFIX):
                self._command = event
            case events.TurnStarted():
                self._turns.append(event.seq)
                self._turn_is_new = True
                if self.standing:
                    self._owners[event.seq] = self.standing[-1]
            case events.AttachedFiles():
                self._early.append(f"Attached by the user: {text_of(event.blocks)}")
            case events.UserMessage():
                if self._turn_is_new:
                    self._begin(self._typed() if event.by_command else text_of(event.blocks), event.seq)
                self._tell(f"User: {text_of(event.blocks)}")
            case events.GoalRound():
                resumed = self.standing and self.standing[-1].is_goal and event.round > 1
                if not self.standing or (self._command and self._command.name == "goal" and not resumed):
                    self._begin(self._typed(), event.seq).is_goal = True
                    self._tell(f"User: {self.standing[-1].title}")
            case events.Reply() if not event.failed:
                self._turn_is_new, self._command = False, None
                self._note_calls(event)
                for block in event.blocks:
                    if block.type == "tool-call":
                        self._tell(f"You called {block.name}: {json.dumps(block.input, ensure_ascii=False)}")
                    elif block.type == "text":
                        self._tell(f"You: {block.text}")
            case events.ToolResult():
                self._note_result(event)
                self._tell(f"Result: {text_of(event.blocks)}")
            case events.SubagentEvent(event=events.SubagentEvent() as nested):
                self.follow(nested)
            case events.SubagentEvent(event=events.Reply() as reply):
                self._note_calls(reply)
            case events.SubagentEvent(event=events.ToolResult() as result):
                self._note_result(result)
            case events.Undone():
                self.undone.append([each for each in self.standing if each.start in event.prompts])
                self.standing = [each for each in self.standing if each.start not in event.prompts]
            case events.Redone() if self.undone:
                for each, message in zip(self.undone.pop(), event.messages, strict=False):
                    each.message = each.forget_from = message
                    self.standing.append(each)

    def owner_of(self, entry: Entry) -> Asked | None:
        turn = bisect.bisect_right(self._turns, entry.place)
        return self._owners.get(self._turns[turn - 1]) if turn else None

    def _typed(self) -> str:
        return f"/{self._command.name}{self._command.args}" if self._command else "the goal"

    def _begin(self, title: str, message: int) -> Asked:
        start = self._turns[-1]
        asked = self._owners[start] = Asked(start, headline(title, 80) or "a prompt with no text", message, start)
        self.standing.append(asked)
        self.undone, self._turn_is_new, self._command = [], False, None
        return asked

    def _tell(self, part: str) -> None:
        parts, self._early = [*self._early, part], []
        if self.standing:
            self.standing[-1].story += [clip(each, _PART_CHARACTERS) for each in parts]

    def _note_calls(self, reply: events.Reply) -> None:
        self._calls |= {block.id: block.name for block in reply.blocks if block.name}

    def _note_result(self, result: events.ToolResult) -> None:
        name = self._calls.pop(result.call_id, None)
        if name and self.standing:
            self.standing[-1].changed_files |= name not in tools.HARMLESS and not result.is_error
