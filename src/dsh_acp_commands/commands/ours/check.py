"""/check"""

import asyncio

from dsh_acp_commands.access.store import RulesUnusable
from dsh_acp_commands.commands.context import Command, Context, Group
from dsh_acp_commands.commands.slips import Intent, command_line_in, intent_of
from dsh_acp_commands.view.markdown import code, inline

_DETAILS = (
    "`/check pytest -q` sets the project's check and runs it, `/check` runs it again, and `/check off` removes it. "
    "No goal completes until the check passes."
)


async def run(context: Context) -> str:
    intent, command = intent_of(context.argument), command_line_in(context.argument)
    try:
        if intent is Intent.CLEAR:
            await asyncio.to_thread(context.access.change, lambda access: access.replacing(check=None))
            return "This project has no check now, so a goal is complete when the model says so."
        if command:
            await asyncio.to_thread(context.access.change, lambda access: access.replacing(check=command))
        check = (await asyncio.to_thread(context.access.read)).check
    except RulesUnusable as reason:
        return f"{inline(str(reason))}. Nothing was changed."
    if not check:
        return "This project has no check. Set one with `/check COMMAND`, and no goal completes until it passes."
    if intent in (Intent.SHOW, Intent.STOP):
        return f"The project's check is {code(check)}. {_DETAILS}"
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
    waits=lambda argument: intent_of(argument) in (None, Intent.START),
    details=_DETAILS,
    beats_skills=True,
    group=Group.WORK,
)
