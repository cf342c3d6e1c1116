"""What crosses the link about a goal: its budget, what it has spent, and its check."""

import re

from dsh_acp_commands.dsh.values import Record

_NOT_EXECUTABLE_STATUS = 126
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
    is_at_peak_prices: bool = False


class Cost(Record):
    """Of a whole thread, with its subagents."""

    dollars: float
    tokens: int
    sent: int
    """The tokens of the requests alone."""
    cached: int
    unpriced: list[str]
    prices_date: str | None = None
    is_at_peak_prices: bool = False
    is_model_priced: bool
    """Whether the model that is picked now has a price."""


class GoalRun(Record):
    """A goal's work from its start or resumption. Its subagents can outlast the goal's own rounds."""

    number: int
    """When it began, in milliseconds."""
    spent: Spent
    budget: Budget
    is_running: bool
    unpriced: str | None = None
    """A model with no price that it has used, or is about to."""


class GoalStart(Record):
    """What the project was when a goal began, beyond what /undo records."""

    programs: dict[str, str] = {}
    """Those of the project's own, as access/project_programs.py notes them."""
    commit: str | None = None
    uncommitted: dict[str, str] = {}
    """The blob in our store of each file that differed from that commit. Empty if it was missing, `?` if not kept."""


class GoalTotal(Record):
    spent: Spent
    created_ms: float
    start: GoalStart | None = None
    has_run_before: bool = False
    """This is not the first run of any goal in the thread."""
    seconds_left: float | None = None
    """Of the run's budget."""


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
    should_fail: bool = False
    """Its card then shows no failure."""
    kept_characters: int = 32_000
    """How much of the end of its output is wanted."""


class CheckResult(Record):
    exit_code: int | None = None
    timed_out: bool
    output: str
    was_cut: bool = False

    @property
    def could_not_run(self) -> bool:
        has_no_ending = self.exit_code is None and not self.timed_out
        return self.was_not_found or self.exit_code == _NOT_EXECUTABLE_STATUS or has_no_ending

    @property
    def was_not_found(self) -> bool:
        """Whether the command's program is missing. PowerShell has no exit code of its own for that."""
        return self.exit_code == _NOT_FOUND_STATUS or bool(self.exit_code and re.search(_NOT_FOUND, self.output[:500]))
