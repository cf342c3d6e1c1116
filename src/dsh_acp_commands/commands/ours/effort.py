"""/effort"""

from dsh_acp_commands.commands.context import Command, Context, Group
from dsh_acp_commands.view.markdown import code
from dsh_acp_commands.view.options import pickers
from dsh_acp_commands.view.replies import Refused

_HOW_TO_ADD = (
    " If it is on a server of your own and can think, add `reasoningEfforts: {low: low, high: high}` to it in your "
    "`cordis.patch.yml`."
)


async def run(context: Context) -> str:
    state = context.state
    picker = next((each for each in pickers(context.catalogue, state).pickers if each.id == "reasoning_effort"), None)
    if picker is None:
        how_to_add = "" if state.route.is_deepseek else _HOW_TO_ADD
        reply = f"The model {code(state.route.model)} has no levels of effort.{how_to_add}"
        return Refused(reply) if context.argument else reply
    levels = {choice.value.lower() or "default": choice.value for choice in picker.choices}
    named = ", ".join(map(code, levels))
    if not (wanted := context.argument.lower()):
        return f"The effort is {code(picker.current or 'default')}. `/effort LEVEL` sets one of {named}."
    if wanted not in levels:
        return Refused(f"There is no level {code(context.argument)}, so nothing was changed. Use one of {named}.")
    await context.choose(picker.id, levels[wanted])
    return f"The effort is now {code(wanted)}."


COMMAND = Command(
    "effort", run, "List the levels of reasoning effort, or set one", "[level]", group=Group.SETTINGS, is_setting=True
)
