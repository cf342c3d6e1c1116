"""What has come of some prompts, as `run --json` prints it and `--notify` gets it. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dsh_acp_commands.dsh import events
from dsh_acp_commands.dsh.report_values import GoalReport, Proof
from dsh_acp_commands.view.goal_report import as_text
from dsh_acp_commands.view.markdown import headline

SUCCESSES = ("passed", "unchecked", "done")
_NO_KEY = ("MISSING_CREDENTIAL", "ACCOUNT_SIGN_IN_REQUIRED")


class Bill(NamedTuple):
    dollars: float
    tokens: int
    unpriced: list[str]


class Figures(NamedTuple):
    """None means that one is not known."""

    needs: Sequence[str] = ()
    bill: Bill | None = None
    changed_files: Sequence[str] | None = None


@dataclass
class Tally:
    """What has happened since a thread was opened, and decides a run's outcome."""

    since_ms: float = 0
    reports: list[GoalReport] = field(default_factory=list)
    error: str | None = None
    was_stopped: bool = False
    turns: int = 0
    """Those in which the model was asked."""

    def follow(self, event: events.Event) -> None:
        if isinstance(event, events.TurnStarted):
            self.turns += 1
        elif isinstance(event, events.TurnEnded) and event.error and event.error.code in _NO_KEY:
            self.turns -= 1

    def refuse(self, line: str, why: str = "Its reply says why.") -> None:
        self.error = f"{headline(line)} was refused, so nothing after it was sent. {why}"

    @property
    def deciding_report(self) -> GoalReport | None:
        """That of the first goal that fell short, or else the last one."""
        short = (each for each in self.reports if each.outcome not in SUCCESSES)
        return next(short, self.reports[-1] if self.reports else None)

    def outcome(self, needs: Sequence[str]) -> str:
        if self.error:
            return "error"
        if self.was_stopped:
            return "stopped"
        if self.deciding_report:
            return self.deciding_report.outcome
        return "needs-you" if needs else "done"


def result_of(thread_id: str | None, tally: Tally, figures: Figures) -> dict[str, Any]:
    outcome = tally.outcome(figures.needs)
    report = tally.deciding_report
    bill = figures.bill
    needs = [*figures.needs, *(need for each in tally.reports for need in each.needs_you)]
    return {
        "version": 1,
        "ok": outcome in SUCCESSES,
        "outcome": outcome,
        "error": tally.error,
        "sessionId": thread_id,
        "goals": [each.outcome for each in tally.reports],
        "cost": bill and {"amount": bill.dollars, "currency": "USD", "unpricedModels": bill.unpriced},
        "tokens": bill and bill.tokens,
        "changedFiles": figures.changed_files,
        "report": report and as_text(report),
        "needsYou": list(dict.fromkeys(needs)),
        "proof": _as_json(report.proof or Proof()) if report and report.check else None,
    }


def _as_json(proof: Proof) -> dict[str, Any]:
    return proof.model_dump(include={"old_tests_pass", "fails_without_change", "changed", "added", "removed"})
