"""/undo"""

import re
import unicodedata

from dsh_acp_commands.commands.context import Command, Context, Group, in_its_turn


async def run(context: Context) -> str:
    if not re.fullmatch(r"([1-9]\d{0,5})?", unicodedata.normalize("NFKC", context.argument)):
        return "Usage: `/undo [N]`, where N is the number of prompts to take back. Nothing was changed."
    return await context.undo.undo(int(context.argument or 1))


COMMAND = Command(
    "undo",
    run,
    "Take back the last prompts: their changes to files, and the conversation",
    "[N]",
    waits=in_its_turn,
    group=Group.CHANGES,
)
