"""Turns a thread's events into session updates. The live feed and a replay both go through it."""

import itertools
from dataclasses import dataclass, field

from dsh_acp_commands.core import notices
from dsh_acp_commands.core.cards import Cards
from dsh_acp_commands.core.compaction import Compactions
from dsh_acp_commands.core.goals import GoalNarrator
from dsh_acp_commands.core.presentation import text_of
from dsh_acp_commands.core.prompt import stored_files, stored_message
from dsh_acp_commands.core.subagents import Subagents
from dsh_acp_commands.core.titles import Titles
from dsh_acp_commands.core.updates import Client, Json, chunk, image_block, text_block
from dsh_acp_commands.dsh import events
from dsh_acp_commands.dsh.records import Goal, Usage

_TODO_STATUSES = ("pending", "in_progress", "completed")


@dataclass
class _ModelCall:
    """What has been shown of the call in progress. A retry has the same turn and step as the call that failed."""

    place: tuple[int, int] = (0, 0)
    attempt: int = 0
    streamed: set[str] = field(default_factory=set)
    announced: int = 0

    @property
    def id(self) -> str:
        return f"{self.place[0]}.{self.place[1]}" + (f"r{self.attempt}" if self.attempt else "")


class Projection:
    def __init__(
        self,
        client: Client,
        cwd: str,
        *,
        id_prefix: str,
        replaying: bool,
        goal: Goal | None = None,
        title: str | None = None,
    ) -> None:
        """`id_prefix` keeps the ids that no event supplies apart from those of an earlier projection."""
        self.cards = Cards(client, cwd)
        self.titles = Titles(title)
        self._subagents = Subagents(self.cards, id_prefix)
        self._compactions = Compactions(client)
        self._goal = GoalNarrator(goal)
        self._replaying = replaying
        self._ids = (f"{id_prefix}{number}" for number in itertools.count())
        self._call = _ModelCall()
        self._commands: dict[str, str] = {}
        self._files: list[tuple[str, Json]] = []
        self._in_turn = False
        self._turn_has_replies = False
        self._last_message: str | None = None
        self._last_user_message = ""

    def project(self, event: events.Event) -> list[Json]:
        updates = self._project(event)
        if self.titles.follow(event):
            updates.append({"sessionUpdate": "session_info_update", "title": self.titles.current})
        return updates

    def note(self, markdown: str) -> list[Json]:
        """Words of ours that the log does not hold. They leave the text around them as a replay would have it."""
        last = self._last_message
        updates = self._say(f"{markdown}\n\n")
        self._last_message = last and self._last_message
        return updates

    def wrap_up(self) -> list[Json]:
        """Closes whatever is still open, once nothing runs."""
        self._in_turn = False
        self._commands.clear()
        closed = [*self.cards.fail_open(), *self._subagents.fail_open(), *self._compactions.end("Cancelled.")]
        return closed + self._say(self._goal.stopped())

    def _project(self, event: events.Event) -> list[Json]:
        match event:
            case events.Delta():
                call = self._model_call(event.turn, event.step)
                call.streamed.add(event.kind)
                return self._model_text(event.kind, event.text)
            case events.CallAnnounced():
                call = self._model_call(event.turn, event.step)
                call.announced += 1
                return self.cards.announce(f"{call.id}.{call.announced}", event.name)
            case events.Reply():
                return self._reply(event)
            case events.ToolStarted():
                return self.cards.start(event.call_id)
            case events.ShellOutput():
                return self.cards.stream(event)
            case events.ToolResult():
                return self.cards.finish(event)
            case events.TurnStarted():
                self._in_turn, self._turn_has_replies = True, False
            case events.TurnEnded():
                self._in_turn = False
                return (
                    self.cards.fail_open() + self._say(notices.trouble(event)) + self._say(self._goal.turn_ended(event))
                )
            case events.AttachedFiles():
                self._files += stored_files(event.blocks)
            case events.UserMessage():
                return self._user_message(event)
            case events.CommandStarted():
                self._commands[event.id] = event.name
                if not self._in_turn:
                    self._last_message = None
                return self._user_said([text_block(f"/{event.name}{event.args}")])
            case events.Feedback() if self._replaying:
                # dsh logs this command's text apart from the command.
                return [chunk("user_message_chunk", text_block(f" {event.text}"), self._last_user_message)]
            case events.CommandDone():
                return self._say(notices.command_reply(self._commands.pop(event.id, "command"), event))
            case events.GoalRound():
                return self._user_said(self._take_files()) + self._say(self._goal.round(event.round))
            case events.GoalChanged():
                by_command = "goal" in self._commands.values()
                return self._say(self._goal.changed(event.goal, by_command=by_command, in_turn=self._in_turn))
            case events.Retry():
                return self._say(notices.retry_notice(event))
            case events.Todos():
                return [{"sessionUpdate": "plan", "entries": [_plan_entry(todo) for todo in event.todos]}]
            case events.CompactionStarted():
                return self._compactions.start(event.id)
            case events.CompactionSummary():
                self._compactions.summary = text_of(event.blocks)
            case events.CompactionEnded():
                return self._compactions.end(event.error)
            case events.SubagentStarted():
                return self._subagents.start(event.child, event.label)
            case events.SubagentEvent():
                return self._subagents.follow(event.child, event.event)
            case events.SubagentEnded():
                return self._subagents.report(event)
            case events.Moved():
                self.cards.cwd = event.cwd
            case Usage():
                return [{"sessionUpdate": "usage_update", "used": event.used, "size": event.size}]
        return []

    def _model_call(self, turn: int, step: int) -> _ModelCall:
        self._turn_has_replies = True
        if self._call.place != (turn, step):
            self._call = _ModelCall((turn, step))
        return self._call

    def _reply(self, reply: events.Reply) -> list[Json]:
        call = self._model_call(reply.turn, reply.step)
        updates: list[Json] = []
        numbers = itertools.count(1)
        for block in reply.blocks:
            if block.type == "tool-call":
                updates += self.cards.describe(f"{call.id}.{next(numbers)}", block)
            elif block.type == "image":
                updates.append(chunk("agent_message_chunk", image_block(block), call.id))
            elif block.text and block.type not in call.streamed:
                updates += self._model_text(block.type, block.text)
        self._call = _ModelCall(call.place, call.attempt + 1)
        return updates + (self.cards.fail_open() if reply.failed else [])

    def _model_text(self, kind: str, text: str) -> list[Json]:
        if kind == "reasoning":
            return [chunk("agent_thought_chunk", text_block(text), f"{self._call.id}.thought")]
        return self._say(text, self._call.id)

    def _say(self, text: str | None, message_id: str | None = None) -> list[Json]:
        if not text:
            return []
        message_id = message_id or next(self._ids)
        # Some editors join neighbouring messages whatever their ids.
        gap = "\n\n" if self._last_message not in (None, message_id) else ""
        self._last_message = message_id
        return [chunk("agent_message_chunk", text_block(gap + text), message_id)]

    def _user_message(self, message: events.UserMessage) -> list[Json]:
        if message.by_command:
            # The command's own line has already shown the words.
            blocks = [image_block(block) for block in message.blocks if block.type == "image"]
        else:
            blocks = list(stored_message(message.blocks, self._files))
            if not self._turn_has_replies:
                self._last_message = None
        return self._user_said(blocks + self._take_files())

    def _take_files(self) -> list[Json]:
        files, self._files = self._files, []
        return [resource for _, resource in files]

    def _user_said(self, blocks: list[Json]) -> list[Json]:
        if not self._replaying or not blocks:
            return []
        self._last_user_message = next(self._ids)
        return [chunk("user_message_chunk", block, self._last_user_message) for block in blocks]


def _plan_entry(todo: events.Todo) -> Json:
    status = todo.status if todo.status in _TODO_STATUSES else "pending"
    return {"content": todo.content, "priority": "medium", "status": status}
