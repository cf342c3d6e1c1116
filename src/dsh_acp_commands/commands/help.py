"""/help"""

from dsh_acp_commands.commands.context import Context, OwnCommand
from dsh_acp_commands.core.markdown import code, headline, inline
from dsh_acp_commands.dsh.records import Command


async def run(context: Context) -> str:
    return "\n".join(map(_line, context.menu))


def _line(command: Command) -> str:
    usage = f"/{command.name} {command.input.hint}" if command.input else f"/{command.name}"
    return f"- {code(usage)}: {inline(headline(command.description, 200))}"


COMMAND = OwnCommand(Command(name="help", description="List the commands"), run)
