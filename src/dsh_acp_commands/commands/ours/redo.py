"""/redo"""

from dsh_acp_commands.commands.context import Command, Context, Group, in_its_turn
from dsh_acp_commands.view.replies import Refused


async def run(context: Context) -> str:
    if context.argument.lower() not in ("", "skip"):
        return Refused("`/redo` takes no argument: it reverses the last `/undo`. Nothing was changed.")
    return await context.undo.redo(skip=context.argument.lower() == "skip")


COMMAND = Command("redo", run, "Reverse the last /undo", waits=in_its_turn, beats_skills=True, group=Group.CHANGES)
