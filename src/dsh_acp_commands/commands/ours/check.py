"""/check"""

import asyncio

from dsh_acp_commands.access.store import Unusable
from dsh_acp_commands.commands.context import Command, Context, Group
from dsh_acp_commands.view.markdown import code, inline


async def run(context: Context) -> str:
    typed = context.argument
    command = typed[1:-1] if typed.count("`") == 2 and typed[0] == typed[-1] == "`" else typed
    try:
        if command.lower() == "off":
            await asyncio.to_thread(context.access.change, lambda access: access.replacing(check=None))
            return "This project has no check now, so a goal is complete when the model says so."
        if command:
            await asyncio.to_thread(context.access.change, lambda access: access.replacing(check=command))
        check = (await asyncio.to_thread(context.access.read)).check
    except Unusable as reason:
        return f"{inline(str(reason))}. Nothing was changed."
    if not check:
        return "This project has no check. Set one with `/check COMMAND`, and no goal completes until it passes."
    result = await context.run_check(check)
    return (
        f"The project's check is now {code(check)}, and no goal completes until it passes. {result}"
        if command
        else result
    )


COMMAND = Command(
    "check",
    run,
    "Set or run the command that must pass before a goal completes",
    "[command | off]",
    waits=lambda argument: argument.lower() != "off",
    group=Group.WORK,
)
