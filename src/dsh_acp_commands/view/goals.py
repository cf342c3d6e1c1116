"""Where a goal stands, in words."""

from dsh_acp_commands.dsh.values import Goal, ThreadState
from dsh_acp_commands.view.markdown import headline, inline

RESUME = "`/goal resume` continues it."


def named(objective: str) -> str:
    return inline(headline(objective, 200))


def standing(goal: Goal) -> str:
    """dsh calls a goal active whether or not anything drives it."""
    if goal.phase != "active":
        return goal.phase
    return "running" if goal.activation == "armed" else "stopped"


def on_reopening(state: ThreadState) -> str | None:
    goal = state.goal
    if goal and state.is_report_due:
        return f"**This thread's goal was cut off:** {named(goal.objective)}"
    if goal and goal.phase != "complete":
        ways_on = "`/goal resume` continues it, and so does `/away`, which needs no editor."
        return f"**This thread has an unfinished goal:** {named(goal.objective)}\n\n{ways_on}"
    return None


def held_elsewhere(state: ThreadState, *, is_waiting: bool, is_away: bool) -> str:
    """For a thread in which another of our processes is at work."""
    goal = state.goal if state.goal and state.is_report_due else None
    if is_away:
        objective = f" {named(state.goal.objective)}" if state.goal else ""
        ways_on = "`/away` watches it, and `/goal pause` stops it."
        return f"**This thread's goal is running by itself:**{objective}\n\n{ways_on}"
    doing = "waiting for an answer" if is_waiting else "working"
    of_goal = f" Its goal: {named(goal.objective)}" if goal else ""
    return f"**This thread is {doing} in another window.**{of_goal}"
