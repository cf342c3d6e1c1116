"""A goal's report: the one record from which the editor's text, the terminal's and the JSON are made."""

from typing import Literal

from dsh_acp_commands.dsh.goal_values import GoalTotal, Spent
from dsh_acp_commands.dsh.values import Goal, Record, Todo

GoalOutcome = Literal[
    "passed",
    "unchecked",
    "changed-with-the-code",
    "only-with-changed-tests",
    "tests-changed",
    "check-fails",
    "paused",
    "blocked",
    "stopped",
]


class Proof(Record):
    """What a check's pass is worth. None means that a fact is not known."""

    added: list[str] = []
    changed: list[str] = []
    removed: list[str] = []
    unnamed: int = 0
    """How many more tests differ than these lists hold."""
    old_tests_pass: bool | None = None
    fails_without_change: bool | None = None
    why_unknown: str = ""
    """Completes "Nothing more is known, because"."""


class ChangedFiles(Record):
    count: int = 0
    names: list[str] = []
    """The first of them."""
    lines_added: int | None = None
    lines_removed: int | None = None
    has_gaps: bool = False
    """Some changes were not recorded, so the count would be too low."""


class ChangedData(Record):
    """An ignored file that was overwritten or removed, or any file that was lost."""

    name: str
    was_removed: bool
    recover: str | None = None
    """The line that brings back the earlier one, if there is a copy."""


class Commits(Record):
    repository: str = ""
    """Its folder, unless that is the project's own."""
    count: int = 0
    branch: str = ""
    subjects: list[str] = []
    pushed_to: list[str] = []
    unpushed: int = 0
    perhaps_pushed_to: list[str] = []
    """A command pushed there, and git keeps no record of whether that worked."""


class GoalReport(Record):
    outcome: GoalOutcome
    cause: str = ""
    """Why it did not complete: the rest of a sentence, and any next step, in Markdown."""
    can_resume: bool = False
    check: str | None = None
    proof: Proof | None = None
    needs_you: list[str] = []
    files: ChangedFiles | None = None
    data: list[ChangedData] = []
    more_data: int = 0
    dependencies: list[str] = []
    """The folders of dependencies in which something changed."""
    git: list[Commits] = []
    spent: Spent | None = None


class Need(Record):
    """Something that waits for the user. A later one with the same id replaces it, and one with no text ends it."""

    id: str
    text: str = ""
    is_met_by_a_message: bool = False


class RunEnd(Record):
    """A goal's run whose work has all ended, and that has no report yet."""

    goal: Goal | None = None
    total: GoalTotal
    started_ms: float
    was_cut_off: bool
    """It ran in a process that has gone."""
    todos: list[Todo]
