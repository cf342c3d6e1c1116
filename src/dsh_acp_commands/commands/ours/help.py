"""/help"""

from dsh_acp_commands.commands.context import Command, Context, Group, MenuEntry
from dsh_acp_commands.view.markdown import code, headline, inline


async def run(context: Context) -> str:
    lines: dict[Group, list[str]] = {group: [] for group in Group}
    for entry in context.menu:
        lines[entry.command.group if entry.command else Group.SKILLS].append(_line(entry))
    return "\n\n".join("\n".join([f"**{group}**\n", *found]) for group, found in lines.items() if found)


def _line(entry: MenuEntry) -> str:
    name, description, hint = entry.item
    return f"- {code(f'/{name} {hint}' if hint else f'/{name}')}: {inline(headline(description, 200))}"


COMMAND = Command("help", run, "List the commands", beats_skills=True)
