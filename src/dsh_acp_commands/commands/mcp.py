"""/mcp"""

from dsh_acp_commands.commands.context import Context, OwnCommand
from dsh_acp_commands.core.markdown import code, headline, inline
from dsh_acp_commands.dsh.records import Command, McpStatus


async def run(context: Context) -> str:
    if not context.servers:
        return "This thread has no MCP servers. Add them in your editor's settings, then open a new thread."
    return "\n".join(map(_line, context.servers))


def _line(server: McpStatus) -> str:
    if server.error:
        return f"- {code(server.name)}: {server.state}. {inline(headline(server.error, 400))}"
    return f"- {code(server.name)}: {server.state}. Tools: {', '.join(map(code, server.tools)) or 'none'}"


COMMAND = OwnCommand(Command(name="mcp", description="Show each MCP server, its state and its tools"), run)
