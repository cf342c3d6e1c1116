"""/plan"""

from dsh_acp_commands.commands.context import Command, Context, Group


async def run(context: Context) -> None:
    # dsh would take "/plan OFF" for a message to plan.
    leaves = context.argument.lower() == "off"
    await context.run_in_dsh("off" if leaves else context.argument, may_start_turn=not leaves)


COMMAND = Command("plan", run, group=Group.WORK)
