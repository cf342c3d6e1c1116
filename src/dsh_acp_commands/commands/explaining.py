"""Words a command for /help."""

from dsh_acp_commands.commands.context import MenuEntry
from dsh_acp_commands.view.markdown import code, headline, inline


def summary(entry: MenuEntry) -> str:
    name, description, hint = entry.item
    return f"{code(f'/{name} {hint}' if hint else f'/{name}')}: {inline(headline(description, 200))}"


def explanation(entry: MenuEntry) -> str:
    return f"{summary(entry)}\n\n{entry.command.details if entry.command else ''}".rstrip()
