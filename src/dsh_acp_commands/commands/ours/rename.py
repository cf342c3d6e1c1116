"""/rename"""

from dsh_acp_commands.commands.context import Command, Context, Group
from dsh_acp_commands.dsh.link import DshRefused
from dsh_acp_commands.view.markdown import inline
from dsh_acp_commands.view.replies import Refused

_USAGE = "Usage: `/rename TITLE`. It names this thread for good."


async def run(context: Context) -> str:
    try:
        return f"This thread is now called: {inline(await context.log.rename(title=context.argument))}"
    except DshRefused as error:
        if error.kind != "SessionTitleInvalidError":
            raise
    return Refused(_USAGE)


COMMAND = Command("rename", run, "Name this thread", "<title>", group=Group.THREAD)
