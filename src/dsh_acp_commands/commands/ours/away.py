"""/away"""

from dsh_acp_commands.commands.context import Command, Context, Elsewhere, Group, in_its_turn
from dsh_acp_commands.commands.slips import Intent, intent_of
from dsh_acp_commands.view import goals
from dsh_acp_commands.view.markdown import code
from dsh_acp_commands.view.replies import Refused

_DETAILS = (
    "`/away OBJECTIVE` is `/goal` in a process of its own, which goes on when you close the editor and waits for no "
    "answer. `/away` alone watches that goal, or goes on with an unfinished one. Stop or `/goal pause` ends it. "
    "Set `/check` and `/budget` first."
)


async def run(context: Context) -> str | None:
    intent = intent_of(context.argument)
    if intent not in (None, Intent.START):
        return Refused(f"{code(context.argument)} does not look like an objective, so nothing was changed. {_DETAILS}")
    objective = None if intent else context.argument or None
    goal = context.state.goal
    unfinished = goal if goal and goal.phase != "complete" else None
    if not objective and not unfinished:
        return Refused("There is no goal to go on with. To start one, type `/away` and your objective.")
    if unfinished and goals.standing(unfinished) == "running":
        return Refused("The goal is running in this window. Type `/goal pause`, and then `/away`.")
    if objective and unfinished:
        return Refused(
            f"This thread has an unfinished goal: {goals.named(unfinished.objective)}\n\n"
            "`/away` alone goes on with it, and `/goal clear` drops it."
        )
    if context.state.planning:
        return Refused("The goal was not started, because plan mode changes no file. Leave it with `/plan off`.")
    return await context.go_away(objective)


def _if_held_elsewhere(argument: str) -> Elsewhere:
    intent = intent_of(argument)
    if not argument or intent is Intent.START:
        return Elsewhere.WATCHES
    return Elsewhere.SHOWS if intent else Elsewhere.ASKS


COMMAND = Command(
    "away",
    run,
    "Work on a goal that goes on when the editor is closed, or watch it",
    "[objective]",
    waits=in_its_turn,
    beats_skills=True,
    group=Group.WORK,
    details=_DETAILS,
    if_held_elsewhere=_if_held_elsewhere,
)
