"""Notices an agent that makes the same calls and gets the same results. No I/O.

A call is stale if it and its result have been seen lately. Any other call is progress, and starts the count again.
"""

import collections
import json
from dataclasses import dataclass, field

from dsh_acp_commands.dsh import events, tools
from dsh_acp_commands.dsh.asks import StepStarting
from dsh_acp_commands.view.markdown import headline

MOST_REPEATS = 12
# A longer cycle is stopped after fewer rounds. Reading many files a second time is no cycle.
_MOST_STALE_CALLS, _FEWEST_ROUNDS = 24, 4
_REMEMBERED = 100
_MOST_NAMED = 4


@dataclass
class _History:
    open_calls: dict[str | None, events.Block] = field(default_factory=dict)
    unjudged: list[tuple[events.Block, int]] = field(default_factory=list)
    seen: collections.deque[int] = field(default_factory=lambda: collections.deque(maxlen=_REMEMBERED))
    repeats: collections.Counter[int] = field(default_factory=collections.Counter)
    names: dict[int, str] = field(default_factory=dict)


class Repeats:
    def __init__(self, thread_id: str) -> None:
        self._thread_id = thread_id
        self._histories: dict[str, _History] = collections.defaultdict(_History)
        self._run_number: int | None = None

    def follow(self, event: events.Event) -> None:
        agent = self._thread_id
        while isinstance(event, events.SubagentEvent):
            agent, event = event.child, event.event
        if isinstance(event, events.Reply):
            self._histories[agent].open_calls = {each.id: each for each in event.blocks if each.type == "tool-call"}
        elif isinstance(event, events.ToolResult):
            if call := self._histories[agent].open_calls.pop(event.call_id, None):
                self._histories[agent].unjudged.append((call, _fingerprint(call, event)))
        elif isinstance(event, events.SubagentEnded):
            self._histories.pop(event.child, None)

    def stuck_on(self, step: StepStarting) -> list[str]:
        """Returns the calls that the agent keeps repeating, if it must be stopped."""
        run_number = step.run.number if step.run else self._run_number
        if step.has_users_message or run_number != self._run_number:
            self._run_number = run_number
            self._histories.pop(self._thread_id, None)
        history = self._histories[step.agent]
        for call, fingerprint in history.unjudged:
            if call.name in tools.POLLS and step.has_work_to_await:
                continue
            if fingerprint not in history.seen:
                history.repeats, history.names = collections.Counter(), {}
            history.seen.append(fingerprint)
            history.repeats[fingerprint] += 1
            history.names[fingerprint] = _name_of(call)
        history.unjudged.clear()
        most = max(history.repeats.values(), default=0)
        if most < (_FEWEST_ROUNDS if history.repeats.total() >= _MOST_STALE_CALLS else MOST_REPEATS):
            return []
        del self._histories[step.agent]
        return [history.names[each] for each, _ in history.repeats.most_common(_MOST_NAMED)]


def _fingerprint(call: events.Block, result: events.ToolResult) -> int:
    """A model rewords its description of the same command."""
    arguments = call.input | {"description": "", "justification": ""} if isinstance(call.input, dict) else call.input
    returned = [[block.text, block.attachment] for block in result.blocks]
    return hash(json.dumps([call.name, arguments, returned], sort_keys=True))


def _name_of(call: events.Block) -> str:
    arguments = call.input if isinstance(call.input, dict) else {}
    subjects = map(arguments.get, ("command", "file_path", "pattern", "query", "url", "action", *arguments))
    return headline(f"{call.name} {next(filter(None, subjects), '')}", 100)
