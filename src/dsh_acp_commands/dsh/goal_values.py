"""What crosses the link about a goal: its budget, what it has spent, and its check."""

import re
from typing import Literal

from dsh_acp_commands.dsh.values import Record

_NOT_FOUND_STATUS = 127
_NOT_FOUND = r"(?m)is not recognized as|CommandNotFoundException|^\S*python[\w.]*: No module named"


class Budget(Record):
    """A run ends at whichever of these it reaches first."""

    dollars: float | None = None
    tokens: int | None = None
    seconds: float | None = None


class Spent(Record):
    rounds: int
    seconds: float
    tokens: int
    """Input and output, cached or not, with those of subagents, summaries and failed tries."""
    dollars: float | None = None
    unpriced: str | None = None
    """A model whose tokens `dollars` leaves out."""
    prices_date: str | None = None


class Cost(Record):
    """Of a whole thread, with its subagents."""

    dollars: float
    tokens: int
    sent: int
    """The tokens of the requests alone."""
    cached: int
    unpriced: list[str]
    prices_date: str | None = None
    is_model_priced: bool
    """Whether the model that is picked now has a price."""


class GoalRun(Record):
    """A goal's work from its start or resumption. Its subagents can outlast the goal's own rounds."""

    number: int
    spent: Spent
    budget: Budget
    is_running: bool
    unpriced: str | None = None
    """A model with no price that it has used, or is about to."""


class GoalTotal(Record):
    spent: Spent
    created_ms: float


class CheckRun(Record):
    """A command of ours in the thread's sandbox. Stop ends it."""

    command: str
    seconds: float
    title: str | None = None
    """That of its card. Without one it runs unseen."""
    ticket: int | None = None
    """That of the user's prompt, if they asked for it."""
    for_call: int | None = None
    scratch: str | None = None
    """A copy to run in. The project is then read-only."""


class CheckResult(Record):
    exit_code: int | None = None
    timed_out: bool
    output: str

    @property
    def was_not_found(self) -> bool:
        """Whether the command's program is missing. PowerShell has no exit code of its own for that."""
        return self.exit_code == _NOT_FOUND_STATUS or bool(self.exit_code and re.search(_NOT_FOUND, self.output[:500]))


class Proof(Record):
    """What a check's pass is worth, where the goal has touched tests."""

    tests: list[str]
    """The first of the changed ones."""
    test_count: int
    old_tests: Literal["pass", "fail", "none", "unknown"]
    """How the tests from before the goal fare on the new code."""
    why_unknown: str = ""
    catches_old_code: bool | None = None
    """Whether the new tests fail on the old code. None if there are no new tests."""


class GoalFacts(Spent):
    """What a goal has cost, and either what it proved or why we pause it."""

    paused_for: str | None = None
    is_provisional: bool = False
    """The goal is about to complete. The facts that count follow once all work has ended."""
    check: str | None = None
    fails_now: bool = False
    """The check passed when the goal completed, and does not on the final files."""
    proof: Proof | None = None
    files: int | None = None
    """How many it changed. None if that was not recorded."""
    file_names: list[str] = []
