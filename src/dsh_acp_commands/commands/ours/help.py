"""/help"""

import unicodedata

from dsh_acp_commands.commands.context import Command, Context, Group
from dsh_acp_commands.commands.explaining import explanation, summary
from dsh_acp_commands.view.markdown import code
from dsh_acp_commands.view.replies import Refused


async def run(context: Context) -> str:
    if name := unicodedata.normalize("NFKC", context.argument).lower().lstrip("/"):
        found = next((entry for entry in context.menu if entry.item.name == name), None)
        return (
            explanation(found)
            if found
            else Refused(f"There is no command {code('/' + name[:80])}. `/help` lists them all.")
        )
    lines: dict[Group, list[str]] = {group: [] for group in Group}
    for entry in context.menu:
        lines[entry.command.group if entry.command else Group.SKILLS].append(f"- {summary(entry)}")
    return "\n\n".join("\n".join([f"**{group}**\n", *found]) for group, found in lines.items() if found)


COMMAND = Command("help", run, "List the commands, or explain one", "[name]", beats_skills=True)
