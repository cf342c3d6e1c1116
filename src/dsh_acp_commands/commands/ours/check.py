"""/check"""

import asyncio

from dsh_acp_commands.access.store import RulesUnusable
from dsh_acp_commands.commands.context import Command, Context, Group
from dsh_acp_commands.commands.slips import Intent, command_line_in, intent_of
from dsh_acp_commands.view.markdown import code, inline
from dsh_acp_commands.view.replies import Refused

_DETAILS = (
    "`/check pytest -q` sets the project's check and runs it, `/check` runs it again, and `/check off` removes it. "
    "No goal completes until the check passes."
)


async def run(context: Context) -> str:
    intent = intent_of(context.argument)
    new = command_line_in(context.argument)
    try:
        old = (await asyncio.to_thread(context.access.read)).check
        if new or intent is Intent.CLEAR:
            await asyncio.to_thread(context.access.change, lambda access: access.replacing(check=new or None))
    except RulesUnusable as reason:
        return Refused(f"{inline(str(reason))}. Nothing was changed.")
    if intent is Intent.CLEAR:
        return "This project has no check now, so a goal is complete when the model says so."
    if new:
        result = await context.run_check(new)
        said = f"{_of_a_new_check(new, old, is_named_again=context.leads_to_a_goal)} {result}".lstrip()
        return Refused(said) if isinstance(result, Refused) else said
    if not old:
        return await asyncio.to_thread(_of_no_check, context)
    if intent in (Intent.SHOW, Intent.STOP):
        return f"The project's check is {code(old)}. {_DETAILS}"
    return await context.run_check(old)


def _of_a_new_check(new: str, old: str | None, *, is_named_again: bool) -> str:
    if old and old != new:
        return f"The project's check is now {code(new)}, in place of {code(old)}."
    return "" if is_named_again else f"The project's check is now {code(new)}, and no goal completes until it passes."


def _of_no_check(context: Context) -> str:
    from dsh_acp_commands.goals.advice import proposed_check  # Not for start-up to import.

    proposed = proposed_check(context.access.project)
    how = f"Its files suggest {code(f'/check {proposed}')}" if proposed else "Set one with `/check COMMAND`"
    return f"This project has no check. {how}. No goal then completes until it passes."


COMMAND = Command(
    "check",
    run,
    "Set or run the command that must pass before a goal completes",
    "[command | off]",
    waits=lambda argument: intent_of(argument) in (None, Intent.START),
    details=_DETAILS,
    beats_skills=True,
    group=Group.WORK,
    is_setting=True,
)
