"""/linter"""

import asyncio

from dsh_acp_commands.access.store import RulesUnusable
from dsh_acp_commands.commands.context import Command, Context, Group
from dsh_acp_commands.commands.slips import Intent, command_line_in, intent_of
from dsh_acp_commands.view.markdown import code, inline
from dsh_acp_commands.view.replies import Refused

_DETAILS = (
    "`/linter ruff check` sets the project's linter, and `/linter off` drops it. After each step that changed files, "
    "it runs in the sandbox with those files as arguments, and the model hears of the findings that are new."
)


async def run(context: Context) -> str:
    command = command_line_in(context.argument)
    try:
        if command or intent_of(context.argument) in (Intent.CLEAR, Intent.STOP):
            await asyncio.to_thread(context.access.change, lambda access: access.replacing(linter=command or None))
        linter = (await asyncio.to_thread(context.access.read)).linter
    except RulesUnusable as reason:
        return Refused(f"{inline(str(reason))}. Nothing was changed.")
    return (
        f"The project's linter is {code(linter)}. {_DETAILS}" if linter else f"This project has no linter. {_DETAILS}"
    )


COMMAND = Command(
    "linter",
    run,
    "Set the command that looks at each file that the agent changes",
    "[command | off]",
    group=Group.WORK,
    is_setting=True,
    details=_DETAILS,
)
