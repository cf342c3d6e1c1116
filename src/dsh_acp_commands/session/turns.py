"""Every transition of a thread's prompts, and nothing of the wire.

A ticket is one prompt from the editor. It is answered exactly once, and only after its work has settled: that can be
many dsh turns, a whole goal. `Turns.step` takes what happened and returns what to do.
"""

from dataclasses import dataclass
from enum import Enum, auto
from typing import assert_never

from dsh_acp_commands.protocol.updates import StopReason

Outcome = StopReason | Exception


class Phase(Enum):
    IDLE = auto()
    ADMITTING = auto()
    RUNNING = auto()
    CANCELLING = auto()
    DETACHED = auto()
    """dsh is working with no prompt open."""


@dataclass
class Submitted:
    ticket: int
    waits: bool
    """An ordinary prompt waits for the ones before it. A command does not."""


@dataclass
class Admitted:
    ticket: int
    outcome: Outcome | None
    """None when the ticket started work, and so stays open until that settles."""


@dataclass
class Cancelled:
    ticket: int | None = None
    """None cancels them all."""


@dataclass
class TurnBegan:
    pass


@dataclass
class TurnFinished:
    outcome: Outcome


@dataclass
class Settled:
    """Answers the `Watch` or `Stop` of the same epoch."""

    epoch: int
    goes_on: bool = False
    failure: Exception | None = None


Input = Submitted | Admitted | Cancelled | TurnBegan | TurnFinished | Settled


@dataclass
class Admit:
    ticket: int


@dataclass
class Abort:
    """Give up one command and leave the rest running. `Admitted` follows."""

    ticket: int


@dataclass
class Watch:
    epoch: int
    attended: bool


@dataclass
class Stop:
    epoch: int


@dataclass
class WrapUp:
    """Nothing runs any more, so nothing may still look as if it did."""


@dataclass
class Answer:
    ticket: int
    outcome: Outcome


Effect = Admit | Abort | Watch | Stop | WrapUp | Answer


class Turns:
    def __init__(self) -> None:
        self._work = Phase.IDLE  # Never ADMITTING: commands are admitted beside any other work.
        self._epoch = 0
        self._queued: dict[int, Submitted] = {}
        self._admitting: dict[int, Submitted] = {}
        self._open: list[int] = []
        self._outcome: Outcome = "end_turn"

    @property
    def phase(self) -> Phase:
        return Phase.ADMITTING if self._work is Phase.IDLE and self._admitting else self._work

    def step(self, happened: Input) -> list[Effect]:
        return [*self._apply(happened), *self._admit_queued()]

    def _apply(self, happened: Input) -> list[Effect]:
        match happened:
            case Submitted(ticket):
                self._queued[ticket] = happened
            case Admitted(ticket, outcome):
                if self._admitting.pop(ticket, None) is None:
                    return []  # A stop has taken it over.
                if outcome is not None:
                    return [Answer(ticket, outcome)]
                self._open.append(ticket)
                return [self._watch(Phase.RUNNING)]
            case Cancelled(ticket):
                return self._cancel_all() if ticket is None else self._cancel_one(ticket)
            case TurnBegan():
                if self._work is Phase.IDLE:
                    return [self._watch(Phase.DETACHED)]
            case TurnFinished(outcome):
                self._outcome = outcome
            case Settled():
                if happened.epoch == self._epoch and self._work is not Phase.IDLE:
                    return self._settle(happened)
            case _:
                assert_never(happened)
        return []

    def _admit_queued(self) -> list[Effect]:
        effects: list[Effect] = []
        for ticket, submitted in [] if self._work is Phase.CANCELLING else list(self._queued.items()):
            alone = not self._admitting and not self._open
            if alone:
                self._outcome = "end_turn"
            if alone or not submitted.waits:
                self._admitting[ticket] = self._queued.pop(ticket)
                effects.append(Admit(ticket))
        return effects

    def _watch(self, work: Phase) -> Effect:
        self._work = work
        self._epoch += 1
        return Watch(self._epoch, attended=work is Phase.RUNNING)

    def _cancel_all(self) -> list[Effect]:
        effects = self._stop()
        self._open += self._queued
        self._queued.clear()
        return effects

    def _cancel_one(self, ticket: int) -> list[Effect]:
        if self._queued.pop(ticket, None):
            return [Answer(ticket, "cancelled")]
        admitting = self._admitting.get(ticket)
        if admitting and not admitting.waits and len(self._admitting) + len(self._open) > 1:
            return [Abort(ticket)]
        return self._stop() if admitting or ticket in self._open else []

    def _stop(self) -> list[Effect]:
        if self._work is Phase.CANCELLING:
            return []
        self._open += self._admitting
        self._admitting.clear()
        self._work = Phase.CANCELLING
        self._epoch += 1
        return [Stop(self._epoch)]

    def _settle(self, settled: Settled) -> list[Effect]:
        outcome: Outcome = settled.failure or ("cancelled" if self._work is Phase.CANCELLING else self._outcome)
        answers = [Answer(ticket, outcome) for ticket in self._open]
        self._open, self._work = [], Phase.IDLE
        if settled.goes_on:
            return [*answers, self._watch(Phase.DETACHED)]
        # A command that is still being admitted may have begun something of its own.
        return [*answers] if self._admitting else [WrapUp(), *answers]
