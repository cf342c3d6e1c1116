"""/compact"""

from dsh_acp_commands.commands.context import Command, Context, Group


async def run(context: Context) -> None:
    if context.argument:
        await context.compact(
            f"For the summary that comes next, the user asks you to keep this above all: {context.argument}"
        )
    else:
        await context.run_in_dsh("")


COMMAND = Command("compact", run, hint="[focus]", group=Group.THREAD)
