"""/diff"""

from dsh_acp_commands.commands.context import Command, Context, Group, in_its_turn


async def run(context: Context) -> str:
    from dsh_acp_commands.commands.rewind import actions  # Not for start-up to import.

    return await actions.run(context, actions.diff)


COMMAND = Command("diff", run, "Show all that this thread has changed", waits=in_its_turn, group=Group.CHANGES)
