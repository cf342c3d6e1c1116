"""/recover"""

import re

from dsh_acp_commands.commands.context import Command, Context, Group, in_its_turn
from dsh_acp_commands.commands.paths import as_recorded, whole_path


async def run(context: Context) -> str:
    asked = re.fullmatch(r"(.*?)(?:\s+[#＃]([1-9]\d{0,5}))?", context.argument, re.DOTALL)
    assert asked
    path = as_recorded(whole_path(asked[1]), context.folder) if asked[1] else None
    return await context.undo.recover(path, int(asked[2] or 1))


COMMAND = Command(
    "recover",
    run,
    "List what /undo or /redo overwrote or removed, or bring a file back",
    "[path]",
    in_its_turn,
    beats_skills=True,
    group=Group.CHANGES,
)
