"""/init"""

import functools

from dsh_acp_commands.commands.context import Command, Group, in_its_turn
from dsh_acp_commands.commands.instructions import send_with

COMMAND = Command(
    "init",
    functools.partial(send_with, "init"),
    "Have the model write or improve the project's AGENTS.md",
    None,
    in_its_turn,
    group=Group.WORK,
)
