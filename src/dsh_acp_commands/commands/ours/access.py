"""/access"""

import asyncio
import os.path
import re

from dsh_acp_commands.access.store import RulesUnusable
from dsh_acp_commands.commands.context import Command, Context, Group
from dsh_acp_commands.commands.paths import resolve, whole_path
from dsh_acp_commands.view.markdown import inline
from dsh_acp_commands.view.replies import Refused

_DETAILS = (
    "`/access allow COMMAND` runs commands that start with those words outside the sandbox when they ask for it. "
    "`/access ask COMMAND` asks you first, and `/access deny COMMAND` refuses them. "
    "`/access write FOLDER` lets the sandbox write there. `/access read PATH` shows the model a secret file, and "
    "`/access hide PATH` makes a file secret. `/access env NAME` gives commands a variable such as `GH_TOKEN`. "
    "`/access remove N` removes a line of the list."
)


async def run(context: Context) -> str:
    from dsh_acp_commands.access import editing  # Not for start-up to import.

    verb, rest = [*re.split(r"\s+", context.argument, maxsplit=1), ""][:2]
    try:
        if verb.lower() == "env" and rest:
            return await asyncio.to_thread(editing.let_through, context.access, rest, await context.providers())
        return await asyncio.to_thread(_run, context, verb, rest)
    except RulesUnusable as reason:
        return Refused(f"{inline(str(reason))}. Nothing was changed.")


def _run(context: Context, verb: str, rest: str) -> str:
    from dsh_acp_commands.access import editing  # Not for start-up to import.

    match verb.lower():
        case "" | "list" | "show" | "status":
            return f"{editing.listing(context.access.read())}\n\n{_DETAILS}"
        case "allow" | "ask" | "deny" as kind if rest:
            return editing.add_rule(context.access, kind, rest)
        case "write" if rest:
            return editing.open_folder(
                context.access, resolve(os.path.expandvars(whole_path(rest)), context.folder), context.launch
            )
        case "read" | "hide" as kind if rest:
            return editing.set_secrecy(
                context.access, resolve(whole_path(rest), context.folder), is_hidden=kind == "hide"
            )
        case "remove" if rest:
            return editing.remove(context.access, rest)
    return Refused(f"Nothing was changed. `/access` lists the rules and folders. {_DETAILS}")


COMMAND = Command(
    "access",
    run,
    "List or change this project's rules for commands, its writable folders and its secret files",
    "[allow|ask|deny COMMAND | write FOLDER | read|hide PATH | env NAME | remove N]",
    beats_skills=True,
    group=Group.SETTINGS,
    is_setting=True,
    details=_DETAILS,
)
