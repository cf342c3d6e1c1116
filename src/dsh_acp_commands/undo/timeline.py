"""A thread as the user's prompts, each in force or undone. No I/O."""

import bisect
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from dsh_acp_commands.changes.record import Entry
from dsh_acp_commands.dsh import events, tools
from dsh_acp_commands.dsh.values import Goal, Todo
from dsh_acp_commands.view.markdown import headline
from dsh_acp_commands.view.presentation import text_of


class Standing(NamedTuple):
    """What a prompt can change in its thread, apart from the conversation."""

    todos: Sequence[Todo] = ()
    planning: bool = False
    goal: Goal | None = None

    def agrees_on(self, part: str, other: "Standing") -> bool:
        if part == "goal":  # A goal that comes back is a new one to dsh, and does not run.
            return _essence(self.goal) == _essence(other.goal)
        return bool(getattr(self, part) == getattr(other, part))


@dataclass(eq=False)
class Asked:
    """One prompt with all the turns that it led to."""

    start: int
    time_ms: float
    text: str
    message: int
    """The place of the message from which the model knows it."""
    forget_from: int
    before: Standing
    after: Standing
    is_goal: bool = False
    changed_files: bool = False
    story: list[str] = field(default_factory=list)
    """What the user and the model said, and which tools were called. It holds nothing that a tool returned."""

    @property
    def title(self) -> str:
        return headline(self.text, 80) or "a prompt with no text"


class Undone(NamedTuple):
    prompts: list[Asked]
    key: str


class Timeline:
    def __init__(self) -> None:
        self.standing: list[Asked] = []
        self.undone: list[Undone] = []
        """What each /undo since the last prompt took back."""
        self.now = Standing()
        self._turns: list[events.TurnStarted] = []
        self._owners: dict[int, Asked] = {}
        self._command: tuple[events.CommandStarted, Standing] | None = None
        self._in_turn = self._turn_is_new = False
        self._calls: dict[str | None, str] = {}
        self._rewinds = self._last_prompt = 0

    @property
    def key(self) -> str:
        """Names the operation that would come next. It changes when one is finished, and with each prompt."""
        return f"{self._last_prompt}:{self._rewinds}"

    def follow(self, event: events.Event) -> None:
        match event:
            case events.CommandStarted() if not event.id.startswith(events.OWN_COMMAND_PREFIX):
                self._command = event, self.now
            case events.TurnStarted():
                self._turns.append(event)
                self._in_turn = self._turn_is_new = True
                if self.standing:
                    self._owners[event.seq] = self.standing[-1]
            case events.TurnEnded():
                self._in_turn = False
            case events.UserMessage():
                if self._turn_is_new:
                    self._begin(None if event.by_command else text_of(event.blocks), event.seq)
                self._tell(f"The user: {text_of(event.blocks)}")
            case events.GoalRound():
                resumed = self.standing and self.standing[-1].is_goal and event.round > 1
                if not self.standing or (self._command and self._command[0].name == "goal" and not resumed):
                    self._begin(None, event.seq).is_goal = True
                    self._tell(f"The user: {self.standing[-1].text}")
            case events.Reply() if not event.failed:
                self._turn_is_new, self._command = False, None
                self._note_calls(event)
                for block in event.blocks:
                    if block.type == "tool-call":
                        self._tell(f"You called {block.name}: {headline(_subject(block.input), 200)}")
                    elif block.type == "text":
                        self._tell(f"You: {block.text}")
            case events.ToolResult() | events.SubagentEvent(event=events.ToolResult() | events.SubagentEvent()):
                self._note_result(event)
            case events.SubagentEvent(event=events.Reply() as reply):
                self._note_calls(reply)
            case events.Todos():
                self._change(self.now._replace(todos=tuple(event.todos)))
            case events.PlanModeChanged():
                self._change(self.now._replace(planning=event.active))
            case events.GoalChanged():
                self._change(self.now._replace(goal=event.goal))
            case events.Undone():
                self.undone.append(Undone([each for each in self.standing if each.start in event.prompts], self.key))
                self.standing = [each for each in self.standing if each.start not in event.prompts]
                self._rewinds += 1
            case events.Redone() if self.undone:
                for each, message in zip(self.undone.pop().prompts, event.messages, strict=False):
                    each.message = each.forget_from = message
                    self.standing.append(each)
                self._rewinds += 1

    def owner_of(self, entry: Entry) -> Asked | None:
        turn = bisect.bisect_right(self._turns, entry.place, key=lambda turn: turn.seq)
        return self._owners.get(self._turns[turn - 1].seq) if turn else None

    def without(self, prompts: Sequence[Asked]) -> Standing:
        return self._moved([(each.after, each.before) for each in reversed(prompts)])

    def with_again(self, prompts: Sequence[Asked]) -> Standing:
        return self._moved([(each.before, each.after) for each in prompts])

    def _moved(self, moves: list[tuple[Standing, Standing]]) -> Standing:
        """What the user has set since stays as it is."""
        state = self.now
        for start, end in moves:
            parts = (
                part for part in Standing._fields if not start.agrees_on(part, end) and state.agrees_on(part, start)
            )
            state = state._replace(**{part: getattr(end, part) for part in parts})
        return state

    def _change(self, new: Standing) -> None:
        if self._in_turn and self.standing and not self._turn_is_new:
            asked, parts = self.standing[-1], (part for part in Standing._fields if not new.agrees_on(part, self.now))
            asked.after = asked.after._replace(**{part: getattr(new, part) for part in parts})
        self.now = new

    def _begin(self, text: str | None, message: int) -> Asked:
        """Without a text, it is the command that has just run."""
        turn, before = self._turns[-1], self.now
        if text is None and self._command:
            text, before = f"/{self._command[0].name}{self._command[0].args}", self._command[1]
        asked = Asked(turn.seq, turn.time_ms, "the goal" if text is None else text, message, turn.seq, before, self.now)
        self._owners[turn.seq], self._last_prompt = asked, turn.seq
        self.standing.append(asked)
        self.undone, self._turn_is_new, self._command = [], False, None
        return asked

    def _tell(self, part: str) -> None:
        if self.standing:
            self.standing[-1].story.append(part)

    def _note_calls(self, reply: events.Reply) -> None:
        self._calls |= {block.id: block.name for block in reply.blocks if block.name}

    def _note_result(self, event: events.ToolResult | events.SubagentEvent) -> None:
        if isinstance(event, events.SubagentEvent):
            self.follow(event.event)
        elif (name := self._calls.pop(event.call_id, None)) and self.standing:
            self.standing[-1].changed_files |= name not in tools.HARMLESS and not event.is_error


def _essence(goal: Goal | None) -> tuple[str, bool] | None:
    return (goal.objective, goal.phase == "complete") if goal else None


def _subject(arguments: object) -> str:
    fields = arguments if isinstance(arguments, dict) else {}
    return str(next(filter(None, map(fields.get, ("file_path", "command", "pattern", "description"))), ""))
