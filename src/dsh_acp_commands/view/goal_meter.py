"""What a goal has cost, from its thread's events."""

from typing import NamedTuple

from dsh_acp_commands.dsh import events


class Cost(NamedTuple):
    rounds: int = 0
    seconds: float = 0
    tokens: int = 0
    """Input and output, cached or not, with subagents' and compactions'."""

    def plus(self, other: "Cost") -> "Cost":
        return Cost(self.rounds + other.rounds, self.seconds + other.seconds, self.tokens + other.tokens)

    def __str__(self) -> str:
        rounds = [f"{self.rounds:,} round{'s' * (self.rounds != 1)}"] if self.rounds else []
        return ", ".join([*rounds, duration(self.seconds), f"{self.tokens:,} tokens"])


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    parts = zip((*divmod(minutes, 60), rest), ("h", "min", "s"), strict=True)
    return " ".join([f"{amount} {unit}" for amount, unit in parts if amount][:2]) or "under 1 s"


class GoalMeter:
    """A run lasts from a goal's start or resumption until it stops. Time counts only in a run."""

    def __init__(self) -> None:
        self.is_running = False
        self.run = self.total = Cost()
        self.created_ms = self._last_ms = 0.0

    def run_until(self, time_ms: float) -> Cost:
        return self.run.plus(Cost(seconds=max(time_ms - self._last_ms, 0) / 1000))

    def follow(self, event: events.Event) -> None:
        if isinstance(event, events.GoalChanged) and event.starts_a_run:
            self.is_running, self.run, self._last_ms = True, Cost(), event.time_ms
            if event.operation == "create":
                self.total, self.created_ms = Cost(), event.time_ms
        # dsh logs the end of a turn that a crash cut short only when the thread is next opened.
        if isinstance(event, events.TurnEnded) and event.reason in ("interrupted", "error", "max-tokens"):
            self.is_running = False
        if self.is_running and isinstance(event, events.Happening):
            seconds = max(event.time_ms - self._last_ms, 0) / 1000
            added = Cost(isinstance(event, events.GoalRound), seconds, tokens_in(event))
            self.run, self.total = self.run.plus(added), self.total.plus(added)
            self._last_ms = max(self._last_ms, event.time_ms)
        if isinstance(event, events.GoalChanged) and not (event.goal and event.goal.phase == "active"):
            self.is_running = False


def tokens_in(event: events.Event) -> int:
    while isinstance(event, events.SubagentEvent):
        event = event.event
    return event.tokens if isinstance(event, events.Reply | events.CompactionSummary) else 0
