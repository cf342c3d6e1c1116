"""/compact"""

from dsh_acp_commands.commands.context import Command, Context, Group
from dsh_acp_commands.commands.slips import Intent, intent_of
from dsh_acp_commands.view.replies import Refused

_DETAILS = (
    "`/compact` replaces older messages with a summary, and `/compact TOPIC` has the summary keep that above all."
)


async def run(context: Context) -> str | None:
    if intent_of(context.argument) not in (None, Intent.START):
        return Refused(f"Nothing was compacted. {_DETAILS} `/usage` shows how full the context is.")
    if context.argument:
        await context.compact(
            f"For the summary that comes next, the user asks you to keep this above all: {context.argument}"
        )
    else:
        await context.run_in_dsh("")
    return None


COMMAND = Command("compact", run, hint="[focus]", group=Group.THREAD, details=_DETAILS)
