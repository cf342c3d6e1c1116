"""/permission"""

from dsh_acp_commands.commands.context import Command, Group, pass_on

_DETAILS = (
    "`read-only` lets the agent read, `workspace-write` lets it also write in the project, and `danger-full-access` "
    "turns the sandbox off."
)

COMMAND = Command("permission", pass_on, group=Group.SETTINGS, details=_DETAILS, is_setting=True)
