"""/mcp"""

from dsh_acp_commands.commands.context import Command, Context, Group
from dsh_acp_commands.dsh.values import McpStatus
from dsh_acp_commands.view.markdown import code
from dsh_acp_commands.view.notices import mcp_error


async def run(context: Context) -> str:
    if not (servers := await context.servers()):
        return "This thread has no MCP servers. Add them in your editor's settings, then open a new thread."
    return "\n".join(map(_line, servers))


def _line(server: McpStatus) -> str:
    if server.error:
        return f"- {code(server.label)}: {server.state}. {mcp_error(server)}"
    return f"- {code(server.label)}: {server.state}. Tools: {', '.join(map(code, server.tools)) or 'none'}"


COMMAND = Command("mcp", run, "Show each MCP server, its state and its tools", beats_skills=True, group=Group.THREAD)
