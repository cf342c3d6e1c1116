"""/plan"""

from dsh_acp_commands.commands.context import Command, Context, Group
from dsh_acp_commands.commands.slips import Intent, intent_of

_DETAILS = "`/plan` enters plan mode, `/plan MESSAGE` also sends the message, and `/plan off` leaves it."


async def run(context: Context) -> str | None:
    intent = intent_of(context.argument)
    if intent is Intent.SHOW:
        return f"Plan mode is {'on' if context.state.planning else 'off'}. {_DETAILS}"
    argument = context.argument if intent is None else "" if intent is Intent.START else "off"
    await context.run_in_dsh(argument, may_start_turn=intent is None)
    return None


COMMAND = Command("plan", run, group=Group.WORK, details=_DETAILS)
