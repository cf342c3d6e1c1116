"""/undo"""

import re
import unicodedata

from dsh_acp_commands.commands.context import Command, Context, Group, in_its_turn


async def run(context: Context) -> str:
    if not (asked := re.fullmatch(r"([1-9]\d{0,5})?|(skip)", unicodedata.normalize("NFKC", context.argument).lower())):
        return "Usage: `/undo [N]`, where N is the number of prompts to take back. Nothing was changed."
    return await context.undo.undo(int(asked[1] or 1), skip=bool(asked[2]))


COMMAND = Command(
    "undo",
    run,
    "Take back the last prompts: their changes to files, and the conversation",
    "[N]",
    waits=in_its_turn,
    beats_skills=True,
    group=Group.CHANGES,
)
