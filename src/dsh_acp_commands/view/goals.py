"""What the user is told about a goal: each round, and how it ended."""

from collections.abc import Sequence

from dsh_acp_commands.dsh.goal_values import GoalFacts, Spent
from dsh_acp_commands.dsh.values import Goal
from dsh_acp_commands.view.costs import estimate
from dsh_acp_commands.view.markdown import code, duration, headline, inline

_RESUME = "`/goal resume` continues it."
STOPPED = f"**The goal stopped** before it was done. {_RESUME}"


_UNJUDGED = (
    "**The model marked the goal complete**, but the work was stopped before its last changes were checked. "
    "`/check` runs the check, and `/diff` shows the changes."
)


def unfinished(goal: Goal | None) -> str | None:
    if goal is None or goal.phase == "complete":
        return None
    return f"**This thread has an unfinished goal:** {inline(headline(goal.objective, 200))}\n\n{_RESUME}"


class GoalNarrator:
    """Words a goal's logged changes. An ending waits for the end of its turn, to follow the model's closing words."""

    def __init__(self, goal: Goal | None) -> None:
        self._goal = goal
        self._ended: Goal | None = None
        self._facts: GoalFacts | None = None

    def learn(self, facts: GoalFacts) -> str | None:
        """Facts come just before a goal ends. For a completed one they come again when all work has ended."""
        is_verdict = self._facts and self._facts.is_provisional and not facts.is_provisional and not facts.paused_for
        self._facts = facts
        return self.take_ending() if is_verdict else None

    def take_unjudged(self) -> str | None:
        """For when no verdict will come on a completed goal."""
        if not self._awaits_verdict:
            return None
        self._ended = self._facts = None
        return _UNJUDGED

    @property
    def _awaits_verdict(self) -> bool:
        return bool(self._ended and self._ended.phase == "complete" and self._facts and self._facts.is_provisional)

    def changed(self, goal: Goal | None, *, by_command: bool) -> None:
        before, self._goal = self._goal, goal
        is_active = goal is not None and goal.phase == "active"
        if is_active or not (goal and before and goal.phase == before.phase):
            self._ended = None if by_command or is_active else goal
            self._facts = None if is_active else self._facts

    def stopped(self) -> None:
        self._ended = self._goal

    def take_ending(self) -> str | None:
        if self._awaits_verdict:
            return None
        ended, self._ended = self._ended, None
        if ended is None:
            return None
        if ended.phase == "active":
            return STOPPED
        facts, self._facts = self._facts, None
        return _ending(ended, facts)


def _cost(spent: Spent) -> str:
    rounds = [f"{spent.rounds:,} round{'s' * (spent.rounds != 1)}"] if spent.rounds else []
    took = ", ".join([*rounds, duration(spent.seconds), f"{spent.tokens:,} tokens"])
    return f"{took}. {estimate(spent.dollars, [spent.unpriced] if spent.unpriced else [], spent.prices_date)}".strip()


def _named(names: Sequence[str], count: int) -> str:
    return ", ".join(map(code, names)) + (f" and {count - len(names):,} more" if count > len(names) else "")


def _verdict(facts: GoalFacts) -> str:
    if not facts.check:
        return "**Goal complete.** Nothing was checked: `/check` sets a check."
    check, proof = f"check {code(headline(facts.check, 200))}", facts.proof
    if facts.fails_now:
        return (
            f"**The goal is not done.** Files changed after the model marked it complete, and the {check} now fails. "
            "Send a message to have that fixed."
        )
    if not proof:
        return f"**Goal complete.** The {check} passed."
    tests = _named(proof.tests, proof.test_count)
    if proof.old_tests == "fail":
        said = f"**Goal complete**, but the {check} passes **only with changed tests**: {tests}. Read those changes."
    elif proof.old_tests == "unknown":
        changed = f"Tests changed: {tests}." if tests else "Tests may have changed."
        return f"**Goal complete.** The {check} passed. {changed} Nothing more is known, because {proof.why_unknown}."
    else:
        as_before = "It also passes with the tests as they were." if proof.old_tests == "pass" else ""
        said = f"**Goal complete.** The {check} passed. Tests changed: {tests}. {as_before}".strip()
    if proof.catches_old_code is None:
        return said
    if proof.catches_old_code:
        return f"{said} The tests as they are now **fail without the change**."
    return f"{said} It was not shown that the new tests notice the change."


def _closing_line(facts: GoalFacts) -> str:
    if not facts.files:
        files = "Its changes were not recorded." if facts.files is None else "No file changed."
    else:
        files = f"{facts.files:,} file{'s' * (facts.files != 1)} changed: {_named(facts.file_names, facts.files)}."
    return f"{_verdict(facts)} It took {_cost(facts)} {files}"


def _ending(goal: Goal, facts: GoalFacts | None) -> str | None:
    reason = goal.blocked_reason
    match goal.phase:
        case "complete":
            return _closing_line(facts) if facts else "**Goal complete.**"
        case "paused" if facts and facts.paused_for:
            return (
                f"**Goal paused:** {facts.paused_for} This run took {_cost(facts)} `/goal resume` goes on, with a "
                "new budget."
            )
        case "paused":
            return f"**Goal paused.** {_RESUME}"
        case "blocked" if reason and reason.code == "round-limit":
            return (
                f"**The goal reached its round limit** of {goal.max_goal_rounds}. "
                "Ask the model to raise the limit, or start again with `/goal clear`."
            )
        case "blocked":
            return f"**Goal blocked:** {inline(reason.message if reason else 'no reason given')}\n\n{_RESUME}"
    return None
