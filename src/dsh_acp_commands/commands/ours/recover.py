"""/recover"""

import os.path
import re
from pathlib import Path

from dsh_acp_commands.commands.context import Command, Context, Group, in_its_turn
from dsh_acp_commands.commands.paths import resolve, whole_path


async def run(context: Context) -> str:
    asked = re.fullmatch(r"(.*?)(?:\s+[#＃]([1-9]\d{0,5}))?", context.argument, re.DOTALL)
    assert asked
    path = Path(os.path.normpath(resolve(whole_path(asked[1]), context.folder)))
    # The record has real paths, but a link that was removed is recovered under its own name.
    real = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
    return await context.undo.recover(real if asked[1] else None, int(asked[2] or 1))


COMMAND = Command(
    "recover",
    run,
    "List what /undo or /redo overwrote or removed, or bring a file back",
    "[path]",
    in_its_turn,
    beats_skills=True,
    group=Group.CHANGES,
)
