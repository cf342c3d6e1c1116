"""/goal"""

from dsh_acp_commands.commands.context import Command, Context, Group
from dsh_acp_commands.commands.slips import Intent, intent_of
from dsh_acp_commands.view.markdown import code

_DETAILS = (
    "`/goal OBJECTIVE` has the model work until that is met. `/goal` shows the goal, `/goal pause` pauses it, "
    "`/goal resume` continues it, `/goal edit OBJECTIVE` changes it, and `/goal clear` drops it. "
    "Set `/check` and `/budget` first if you will leave it alone."
)
_IN_DSH = {Intent.SHOW: "", Intent.STOP: "pause"}


async def run(context: Context) -> str | None:
    argument = context.argument
    if argument.lower() not in ("resume", "clear") and (intent := intent_of(argument)):
        if intent not in _IN_DSH:
            return f"{code(argument)} does not look like an objective, so nothing was changed. {_DETAILS}"
        argument = _IN_DSH[intent]
    await context.run_in_dsh(argument, may_start_turn=argument.lower() not in ("pause", "clear"))
    return None


COMMAND = Command("goal", run, group=Group.WORK, details=_DETAILS)
