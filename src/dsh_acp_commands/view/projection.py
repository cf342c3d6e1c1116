"""Turns a thread's events into session updates. The live feed and a replay both go through it."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field

from dsh_acp_commands.dsh import events
from dsh_acp_commands.dsh.values import ThreadState, Todo, Usage
from dsh_acp_commands.protocol.clients import Client
from dsh_acp_commands.protocol.updates import (
    Block,
    Card,
    CardChange,
    CardContent,
    ContextUse,
    File,
    Heading,
    Message,
    Plan,
    PlanEntry,
    Progress,
    Text,
    Title,
    Update,
)
from dsh_acp_commands.view import forms, goal_report, notices
from dsh_acp_commands.view.as_text import in_words
from dsh_acp_commands.view.cards import Cards
from dsh_acp_commands.view.compaction import Compactions
from dsh_acp_commands.view.markdown import inline
from dsh_acp_commands.view.presentation import picture, text_of
from dsh_acp_commands.view.stored import stored_files, stored_message
from dsh_acp_commands.view.subagents import Subagents
from dsh_acp_commands.view.thinking import Piece, ThoughtSplitter, without_thought
from dsh_acp_commands.view.titles import Titles

_TODO_STATUSES: tuple[Progress, ...] = ("pending", "in_progress", "completed")


@dataclass
class _ModelCall:
    """What has been shown of the call in progress. A retry has the same turn and step as the call that failed."""

    place: tuple[int, int] = (0, 0)
    attempt: int = 0
    streamed: set[str] = field(default_factory=set)
    announced: int = 0
    splitter: ThoughtSplitter = field(default_factory=ThoughtSplitter)

    @property
    def id(self) -> str:
        return f"{self.place[0]}.{self.place[1]}" + (f"r{self.attempt}" if self.attempt else "")


class Projection:
    def __init__(self, client: Client, cwd: str, *, id_prefix: str) -> None:
        """`id_prefix` keeps the ids that no event supplies apart from those of an earlier projection."""
        self._client, self.cards = client, Cards(client, cwd)
        self.titles = Titles()
        self._subagents = Subagents(self.cards, id_prefix)
        self._compactions = Compactions(client)
        self._awaits_report = False
        self.ends_with_a_report = False
        self._ends_with_a_command = False
        self._replaying = False
        self._questions: list[str] = []
        self._title_is_due = False
        self._ids = (f"{id_prefix}{number}" for number in itertools.count())
        self._call = _ModelCall()
        self._commands: dict[str, str] = {}
        self._files: list[tuple[str, File]] = []
        self.in_turn = False
        self._turn_has_replies = False
        self._last_message: str | None = None
        self._last_user_message = ""

    def skip_to(self, state: ThreadState) -> None:
        """In place of a replay."""
        self.cards.cwd, self.titles = state.cwd, Titles(state.title)

    def replay(self, event: events.Event) -> list[Update]:
        """As `project`, for an event that did not come of what the user typed here."""
        self._replaying = True
        try:
            return self.project(event)
        finally:
            self._replaying = False

    def project(self, event: events.Event) -> list[Update]:
        updates = self._project(event)
        if updates:
            self.ends_with_a_report = isinstance(event, events.GoalReported)
            self._ends_with_a_command = isinstance(event, events.CommandStarted)
        self._title_is_due |= self.titles.follow(event)
        # The model's title can come in the middle of a reply, and then goes out with whatever comes next.
        interrupts = isinstance(event, events.Title) and self._call.streamed
        if self._title_is_due and self.titles.current and not interrupts:
            self._title_is_due = False
            updates.append(Title(self.titles.current))
        return updates

    def begin_reply(self) -> None:
        """The editor has just drawn the user's message, so what comes next needs no blank line in front."""
        self._last_message = None

    def note(self, markdown: str) -> list[Update]:
        """Words of ours that the log does not hold. They leave the text around them as a replay would have it."""
        last = self._last_message
        updates = self._say(f"{markdown}\n\n")
        self._last_message = last and self._last_message
        return updates

    def card(self, heading: Heading, content: Sequence[CardContent]) -> list[Update]:
        """A card of ours that the log does not hold."""
        if not self._client.shows_card_content:
            return self.note(in_words(heading.title, content))
        card = Card(next(self._ids), heading, "completed", content)
        return (
            [card]
            if self._client.shows_content_at_once
            else [card, CardChange(card.id, status=card.status, content=content)]
        )

    def question_asked(self, card_id: str, heading: Heading, content: Sequence[CardContent]) -> list[Update]:
        self._questions.append(card_id)
        return [Card(card_id, heading, "pending", content)]

    def question_closed(self, card_id: str, *, answered: bool) -> list[Update]:
        if card_id not in self._questions:
            return []
        self._questions.remove(card_id)
        return [CardChange(card_id, status="completed" if answered else "failed")]

    def wrap_up(self) -> list[Update]:
        """Closes whatever is still open, once nothing runs."""
        self.in_turn = False
        self._commands.clear()
        closed = [
            *self.cards.fail_open(),
            *self._subagents.fail_open(),
            *self._compactions.end("Cancelled.", was_stopped=True),
        ]
        for card_id in list(self._questions):
            closed += self.question_closed(card_id, answered=False)
        return closed

    def _project(self, event: events.Event) -> list[Update]:
        match event:
            case events.Delta():
                call = self._model_call(event.turn, event.step)
                call.streamed.add(event.kind)
                return self._model_text(event.kind, event.text)
            case events.CallAnnounced():
                call = self._model_call(event.turn, event.step)
                call.announced += 1
                return self._pieces(call.splitter.end()) + self.cards.announce(
                    f"{call.id}.{call.announced}", event.name
                )
            case events.Reply():
                return self._reply(event)
            case events.ToolStarted():
                return self.cards.start(event.call_id)
            case events.ShellOutput():
                return self.cards.stream(event)
            case events.ToolResult():
                return self._result(event)
            case events.NestedCall():
                return self.cards.describe(f"call-{event.seq}", event.call) + self.cards.start(event.call.id or "")
            case events.JobEnded():
                return self.cards.job_ended(event.job)
            case events.StepBlocked() | events.ModelSilent() | events.Undelivered() | events.MessageUnheard():
                return self.note(notices.of_a_hold_up(event))
            case events.TurnStarted():
                self.in_turn, self._turn_has_replies = True, False
            case events.TurnEnded():
                self.in_turn = False
                # A goal's report gives the cause.
                trouble = None if self._awaits_report else notices.trouble(event)
                said = [without_thought(event.last_words), trouble]
                return self.cards.fail_open() + [update for text in said for update in self._say(text)]
            case events.AttachedFiles():
                self._files += stored_files(event.blocks)
            case events.UserMessage():
                return self._user_message(event)
            case events.CommandStarted():
                self._commands[event.id] = event.name
                if self._replaying and not self.in_turn and not event.is_unshown:
                    self._last_message = None
                # An editor joins it to a command before it that had nothing to say.
                line = "\n" * self._ends_with_a_command + f"/{event.name}{event.args}"
                return [] if event.is_unshown else self._user_said([Text(line)])
            case events.Feedback() if self._replaying:
                # dsh logs this command's text apart from the command.
                return [Message("user", Text(f" {event.text}"), self._last_user_message)]
            case events.CommandDone():
                return self._say(notices.command_reply(self._commands.pop(event.id, "command"), event))
            case events.GoalRound():
                return self._user_said(self._take_files()) + self._say(f"**Goal round {event.round}**")
            case events.GoalRunStarted():
                self._awaits_report = True
            case events.GoalChanged() if event.report:
                reason = event.goal.blocked_reason if event.goal else None
                return self._say(
                    goal_report.as_text(event.report.replacing(cause=inline(reason.message if reason else "")))
                )
            case events.GoalReported():
                self._awaits_report = False
                return self._say(goal_report.as_text(event.report))
            case events.InstructionsCut():
                return self._say(notices.instructions_cut(event.what))
            case events.Noted():
                return self._say(event.text)
            case events.Retry():
                return self._say(notices.retry_notice(event))
            case events.Todos():
                return [Plan([_plan_entry(todo) for todo in event.todos])]
            case events.CompactionStarted():
                return self._compactions.start(event.id)
            case events.CompactionSummary():
                self._compactions.summary = text_of(event.blocks)
            case events.CompactionEnded():
                return self._compactions.end(event.error, was_stopped=event.was_stopped)
            case events.SubagentStarted():
                return self._subagents.start(event.child, event.label)
            case events.SubagentEvent():
                return self._subagents.follow(event.child, event.event)
            case events.SubagentEnded():
                return self._subagents.report(event)
            case events.Moved():
                self.cards.cwd = event.cwd
            case Usage():
                return [ContextUse(event.used, event.size, event.dollars)]
        return []

    def _model_call(self, turn: int, step: int) -> _ModelCall:
        self._turn_has_replies = True
        if self._call.place != (turn, step):
            self._call = _ModelCall((turn, step))
        return self._call

    def _reply(self, reply: events.Reply) -> list[Update]:
        call = self._model_call(reply.turn, reply.step)
        updates: list[Update] = []
        numbers = itertools.count(1)
        for block in reply.blocks:
            if block.type == "tool-call":
                updates += self._pieces(call.splitter.end()) + self.cards.describe(f"{call.id}.{next(numbers)}", block)
            elif block.type == "image":
                updates.append(Message("agent", picture(block), call.id))
            elif block.text and block.type not in call.streamed:
                updates += self._model_text(block.type, block.text)
        updates += self._pieces(call.splitter.end())
        self._call = _ModelCall(call.place, call.attempt + 1)
        return updates + (self.cards.fail_open() if reply.failed else [])

    def _result(self, result: events.ToolResult) -> list[Update]:
        card = self.cards.find(result.call_id) if result.awaits_user else None
        updates = self.cards.finish(result)
        if card:
            updates += self._say(f"{forms.asked_in(card.call.input, '')}\n\nAnswer in your next message.")
        return updates

    def _model_text(self, kind: str, text: str) -> list[Update]:
        return self._pieces([("reasoning", text)] if kind == "reasoning" else self._call.splitter.feed(text))

    def _pieces(self, pieces: list[Piece]) -> list[Update]:
        updates: list[Update] = []
        for kind, text in pieces:
            is_thought = kind == "reasoning"
            updates += (
                [Message("thought", Text(text), f"{self._call.id}.thought")]
                if is_thought
                else self._say(text, self._call.id)
            )
        return updates

    def _say(self, text: str | None, message_id: str | None = None) -> list[Update]:
        if not text:
            return []
        message_id = message_id or next(self._ids)
        # Some editors join neighbouring messages whatever their ids.
        gap = "\n\n" if self._last_message not in (None, message_id) else ""
        self._last_message = message_id
        return [Message("agent", Text(gap + text), message_id)]

    def _user_message(self, message: events.UserMessage) -> list[Update]:
        if message.by_command:
            # The command's own line has already shown the words.
            blocks: list[Block] = [picture(block) for block in message.blocks if block.type == "image"]
        else:
            blocks = list(stored_message(message.blocks, self._files))
            if self._replaying and not self._turn_has_replies:
                self._last_message = None
        return self._user_said(blocks + self._take_files())

    def _take_files(self) -> list[Block]:
        files, self._files = self._files, []
        return [resource for _, resource in files]

    def _user_said(self, blocks: list[Block]) -> list[Update]:
        if not self._replaying or not blocks:
            return []
        self._last_user_message = next(self._ids)
        return [Message("user", block, self._last_user_message) for block in blocks]


def _plan_entry(todo: Todo) -> PlanEntry:
    return PlanEntry(todo.content, next((status for status in _TODO_STATUSES if status == todo.status), "pending"))
