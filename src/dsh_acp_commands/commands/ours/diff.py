"""/diff"""

from dsh_acp_commands.commands.context import Command, Context, Group, in_its_turn


async def run(context: Context) -> str:
    return await context.undo.diff()


COMMAND = Command("diff", run, "Show all that this thread has changed", waits=in_its_turn, group=Group.CHANGES)
