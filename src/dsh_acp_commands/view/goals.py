"""What the user is told about a goal: each round, and how it ended."""

from dsh_acp_commands.dsh.events import TurnEnded
from dsh_acp_commands.dsh.values import Goal, GoalFacts, Spent
from dsh_acp_commands.view.markdown import code, duration, headline, inline

_RESUME = "`/goal resume` continues it."
STOPPED = f"**The goal stopped** before it was done. {_RESUME}"


def unfinished(goal: Goal | None) -> str | None:
    if goal is None or goal.phase == "complete":
        return None
    return f"**This thread has an unfinished goal:** {inline(headline(goal.objective, 200))}\n\n{_RESUME}"


class GoalNarrator:
    """Words a goal's logged changes. An ending waits for the end of its turn, to follow the model's closing words."""

    def __init__(self, goal: Goal | None) -> None:
        self._goal = goal
        self._was_cut = False
        self._ended: Goal | None = None
        self._facts: GoalFacts | None = None

    def learn(self, facts: GoalFacts) -> None:
        """These come just before the goal completes or is paused."""
        self._facts = facts

    def spend(self, tokens: int) -> None:
        """The model's closing words count too."""
        if self._facts and tokens:
            self._facts = self._facts.replacing(tokens=self._facts.tokens + tokens)

    def changed(self, goal: Goal | None, *, by_command: bool) -> None:
        before, self._goal = self._goal, goal
        is_active = goal is not None and goal.phase == "active"
        if is_active or not (goal and before and goal.phase == before.phase):
            self._ended = None if by_command or is_active else goal
            self._facts = None if is_active else self._facts

    def turn_ended(self, ended: TurnEnded) -> str | None:
        self._was_cut = ended.reason == "max-tokens"
        return self.take_ending()

    def stopped(self) -> None:
        self._ended = self._goal

    def take_ending(self) -> str | None:
        ended, self._ended = self._ended, None
        if ended is None:
            return None
        if ended.phase == "active":
            return "The reply reached the model's output limit. " * self._was_cut + STOPPED
        facts, self._facts = self._facts, None
        return _ending(ended, facts)


def _cost(spent: Spent) -> str:
    rounds = [f"{spent.rounds:,} round{'s' * (spent.rounds != 1)}"] if spent.rounds else []
    return ", ".join([*rounds, duration(spent.seconds), f"{spent.tokens:,} tokens"])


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
            return (
                f"**Goal paused:** {facts.paused_for} This run took {_cost(facts)}. `/goal resume` goes on, with a "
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
