"""What the user is told about a goal: each round, and how it ended."""

from dsh_acp_commands.dsh.events import TurnEnded
from dsh_acp_commands.dsh.values import Goal
from dsh_acp_commands.view.markdown import headline, inline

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
        self._ending: str | None = None

    def round(self, number: int) -> str:
        self._working = True
        return f"**Goal round {number}**"

    def changed(self, goal: Goal | None, *, by_command: bool, in_turn: bool) -> str | None:
        """An ending waits for its turn's, so that it follows the model's closing words."""
        before, self._goal = self._goal, goal
        if goal and before and goal.phase == before.phase:
            return None
        self._working = goal is not None and goal.phase == "active"
        self._ending = None if by_command or goal is None else _ending(goal)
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
        ending, self._ending = self._ending, None
        return ending


def _ending(goal: Goal) -> str | None:
    reason = goal.blocked_reason
    match goal.phase:
        case "complete":
            return "**Goal complete.**"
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
