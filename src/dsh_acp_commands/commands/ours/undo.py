"""/undo"""

import os
import re
import unicodedata

from dsh_acp_commands.commands.context import Command, Context, Group, in_its_turn
from dsh_acp_commands.commands.paths import all_paths, as_recorded, resolve
from dsh_acp_commands.view.replies import Refused


async def run(context: Context) -> str:
    typed = unicodedata.normalize("NFKC", context.argument).lower()
    if asked := re.fullmatch(r"([1-9]\d{0,5})?\s*(skip)?", typed):
        return await context.undo.undo(int(asked[1] or 1), skip=bool(asked[2]))
    if re.fullmatch(r"[-+]?[\d.\s]*\d|skip\s.*", typed):
        return Refused(
            "Usage: `/undo [N]` takes back N prompts, and `/undo PATH…` files, as in `./2`. Nothing was changed."
        )
    # A name with spaces needs no quotes if there is such a file.
    is_one_name = os.path.lexists(resolve(context.argument, context.folder))
    names = [] if is_one_name else all_paths(context.argument)
    paths = [as_recorded(name, context.folder) for name in names or [context.argument]]
    return await context.undo.undo_files(paths)


COMMAND = Command(
    "undo",
    run,
    "Take back the last prompts, or this thread's changes to some files",
    "[N | PATH…]",
    waits=in_its_turn,
    beats_skills=True,
    group=Group.CHANGES,
    details=(
        "`/undo` and `/undo 3` take back prompts: their files and the conversation. `/undo src/a.py docs` takes back "
        "only those files. `/undo skip` goes on without a file that is unsaved or cannot be written."
    ),
)
