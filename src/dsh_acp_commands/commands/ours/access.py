"""/access"""

import asyncio
import os.path
import re

from dsh_acp_commands.access.store import Unusable
from dsh_acp_commands.commands.context import Command, Context, Group
from dsh_acp_commands.commands.paths import resolve, whole_path
from dsh_acp_commands.view.markdown import inline


async def run(context: Context) -> str:
    try:
        return await asyncio.to_thread(_run, context)
    except Unusable as reason:
        return f"{inline(str(reason))}. Nothing was changed."


def _run(context: Context) -> str:
    from dsh_acp_commands.access import editing  # Not for start-up to import.

    verb, rest = [*re.split(r"\s+", context.argument, maxsplit=1), ""][:2]
    match verb.lower():
        case "" | "list":
            return f"{editing.listing(context.access.read())}\n\n{editing.USAGE}"
        case "allow" | "ask" | "deny" as kind if rest:
            return editing.add_rule(context.access, kind, rest)
        case "write" if rest:
            return editing.open_folder(
                context.access, resolve(os.path.expandvars(whole_path(rest)), context.folder), context.launch
            )
        case "remove" if rest:
            return editing.remove(context.access, rest)
    return f"Nothing was changed. `/access` lists the rules and folders. {editing.USAGE}"


COMMAND = Command(
    "access",
    run,
    "List or change this project's rules for commands, and the folders that its sandbox can write",
    "[allow|ask|deny COMMAND | write FOLDER | remove N]",
    group=Group.SETTINGS,
)
