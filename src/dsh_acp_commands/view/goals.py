"""What the user is told about a goal: each round, and how it ended."""

from dsh_acp_commands.dsh.events import TurnEnded
from dsh_acp_commands.dsh.values import Goal, GoalFacts
from dsh_acp_commands.view.goal_meter import Cost
from dsh_acp_commands.view.markdown import code, headline, inline

_RESUME = "`/goal resume` continues it."


def unfinished(goal: Goal | None) -> str | None:
    if goal is None or goal.phase == "complete":
        return None
    return f"**This thread has an unfinished goal:** {inline(headline(goal.objective, 200))}\n\n{_RESUME}"


class GoalNarrator:
    """Each method returns what to say now, if anything."""

    def __init__(self, goal: Goal | None) -> None:
        self._goal = goal
        self._working = False
        self._ended: Goal | None = None
        self._facts: GoalFacts | None = None

    def learn(self, facts: GoalFacts) -> None:
        """These come just before the goal completes or is paused."""
        self._facts = facts

    def spend(self, tokens: int) -> None:
        """The model's closing words count too."""
        if self._facts and tokens:
            self._facts = self._facts.replacing(tokens=self._facts.tokens + tokens)

    def round(self, number: int) -> str:
        self._working = True
        return f"**Goal round {number}**"

    def changed(self, goal: Goal | None, *, by_command: bool, in_turn: bool) -> str | None:
        """An ending waits for its turn's, so that it follows the model's closing words."""
        before, self._goal = self._goal, goal
        if goal and before and goal.phase == before.phase:
            return None
        self._working = goal is not None and goal.phase == "active"
        self._ended = None if by_command else goal
        self._facts = None if self._working else self._facts
        return None if in_turn else self._take_ending()

    def turn_ended(self, ended: TurnEnded) -> str | None:
        if ended.reason == "max-tokens" and self._working:
            return self.stopped(" at the model's output limit")
        return self.stopped() if ended.reason in ("error", "interrupted") else self._take_ending()

    def stopped(self, why: str = "") -> str | None:
        """dsh logs nothing when it stops driving a goal that is still active."""
        working, self._working = self._working, False
        return self._take_ending() or (f"**The goal stopped{why}** before it was done. {_RESUME}" if working else None)

    def _take_ending(self) -> str | None:
        ended, self._ended = self._ended, None
        if ended is None:
            return None
        facts, self._facts = self._facts, None
        return _ending(ended, facts)


def _cost(facts: GoalFacts) -> Cost:
    return Cost(facts.rounds, facts.seconds, facts.tokens)


def _proved(facts: GoalFacts) -> str:
    proof = (
        f"The check {code(headline(facts.check, 200))} passed."
        if facts.check
        else "Nothing was checked: `/check` sets a check."
    )
    if not facts.files:
        files = "Its changes were not recorded." if facts.files is None else "No file changed."
    else:
        names = ", ".join(map(code, facts.file_names)) + (", …" if facts.files > len(facts.file_names) else "")
        files = f"{facts.files:,} file{'s' * (facts.files != 1)} changed: {names}."
    return f"{proof} It took {_cost(facts)}. {files}"


def _ending(goal: Goal, facts: GoalFacts | None) -> str | None:
    reason = goal.blocked_reason
    match goal.phase:
        case "complete":
            return f"**Goal complete.** {_proved(facts)}" if facts else "**Goal complete.**"
        case "paused" if facts and facts.paused_for:
            return f"**Goal paused:** {facts.paused_for} This run took {_cost(facts)}. `/goal resume` starts another."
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
