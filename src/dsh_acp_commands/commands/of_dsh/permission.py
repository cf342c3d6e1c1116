"""/permission"""

from dsh_acp_commands.commands.context import Command, Group, pass_on

COMMAND = Command("permission", pass_on, group=Group.SETTINGS)
