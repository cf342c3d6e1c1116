"""/goal"""

from dsh_acp_commands.commands.context import Command, Context, Elsewhere, Group
from dsh_acp_commands.commands.slips import Intent, chinese_word_of_control, intent_of
from dsh_acp_commands.view import goal_report, goals
from dsh_acp_commands.view.markdown import code
from dsh_acp_commands.view.replies import Refused

_DETAILS = (
    "`/goal OBJECTIVE` has the model work until that is met. `/goal` shows the goal, `/goal pause` pauses it, "
    "`/goal resume` continues it, `/goal edit OBJECTIVE` changes it, and `/goal clear` drops it. "
    "Set `/check` and `/budget` first if you will leave it alone."
)


async def run(context: Context) -> str | None:
    argument = context.argument
    intent = intent_of(argument)
    if _only_shows(argument):
        return await _shown(context)
    if intent is Intent.STOP:
        return await _pause(context)
    if argument.lower() == "resume" or chinese_word_of_control(argument) in ("继续", "恢复"):
        argument = "resume"
    elif intent and argument.lower() != "clear":
        return Refused(f"{code(argument)} does not look like an objective, so nothing was changed. {_DETAILS}")
    await context.run_in_dsh(argument, may_start_turn=intent is not Intent.CLEAR)
    return None


def _only_shows(argument: str) -> bool:
    return not argument or intent_of(argument) is Intent.SHOW


def _if_held_elsewhere(argument: str) -> Elsewhere:
    if _only_shows(argument):
        return Elsewhere.SHOWS
    return Elsewhere.STOPS if intent_of(argument) is Intent.STOP else Elsewhere.ASKS


async def _shown(context: Context) -> str:
    goal = context.state.goal
    if not goal:
        return "No goal is currently set. To start one, type `/goal` and your objective."
    standing = goals.standing(goal)
    state = "It is stopped, and not running." if standing == "stopped" else f"It is {standing}."
    report = await context.budgets.last_report()
    if report:
        last = goal_report.as_text(report.replacing(can_resume=report.can_resume and standing != "running"))
        return f"**The goal:** {goals.named(goal.objective)}\n\n{state} Its last report:\n\n{last}"
    way_on = "" if standing in ("running", "complete") else f" {goals.RESUME}"
    return f"**The goal:** {goals.named(goal.objective)}\n\n{state}{way_on}"


async def _pause(context: Context) -> str | None:
    if context.state.goal and context.state.goal.phase == "paused":
        return "The goal is paused."
    await context.run_in_dsh("pause", may_start_turn=False)
    return None


COMMAND = Command("goal", run, group=Group.WORK, details=_DETAILS, if_held_elsewhere=_if_held_elsewhere)
