"""/goal"""

from dsh_acp_commands.commands.context import Command, Context, Group


async def run(context: Context) -> None:
    await context.run_in_dsh(context.argument, may_start_turn=context.argument.lower() not in ("pause", "clear"))


COMMAND = Command("goal", run, group=Group.WORK)
