"""How a thread's goals ended, for a program that drives us with no editor. No I/O."""

from typing import Literal

from dsh_acp_commands.dsh import events
from dsh_acp_commands.dsh.goal_values import GoalFacts

Ending = Literal[
    "passed", "unchecked", "only-with-changed-tests", "tests-changed", "check-fails", "paused", "blocked", "stopped"
]
SUCCESSES: tuple[Ending, ...] = ("passed", "unchecked")


class Endings:
    def __init__(self) -> None:
        self.of_goals: list[Ending] = []

    def follow(self, event: events.Event) -> None:
        if isinstance(event, events.GoalChanged) and event.goal:
            self.of_goals += ["stopped"] if event.operation == "create" or not self.of_goals else []
            phases: dict[str, Ending] = {"paused": "paused", "blocked": "blocked"}
            self.of_goals[-1] = phases.get(event.goal.phase, "stopped")
        elif isinstance(event, events.GoalReported) and not (event.facts.is_provisional or event.facts.paused_for):
            self.of_goals[-1:] = [_ending_of(event.facts)]


def _ending_of(facts: GoalFacts) -> Ending:
    if not facts.check or facts.fails_now:
        return "check-fails" if facts.check else "unchecked"
    of_tests: dict[str, Ending] = {"fail": "only-with-changed-tests", "unknown": "tests-changed"}
    return of_tests.get(facts.proof.old_tests, "passed") if facts.proof else "passed"
