"""/help"""

from dsh_acp_commands.commands.context import Command, Context
from dsh_acp_commands.protocol.updates import MenuItem
from dsh_acp_commands.view.markdown import code, headline, inline


async def run(context: Context) -> str:
    return "\n".join(_line(entry.item) for entry in context.menu)


def _line(command: MenuItem) -> str:
    usage = f"/{command.name} {command.hint}" if command.hint else f"/{command.name}"
    return f"- {code(usage)}: {inline(headline(command.description, 200))}"


COMMAND = Command("help", run, "List the commands", beats_skills=True)
