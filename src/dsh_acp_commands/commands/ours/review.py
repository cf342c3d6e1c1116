"""/review"""

import functools

from dsh_acp_commands.commands.context import Command, Group, in_its_turn
from dsh_acp_commands.commands.instructions import send_with

COMMAND = Command(
    "review",
    functools.partial(send_with, "review"),
    "Have the model review the uncommitted changes, or what you name",
    "[focus]",
    in_its_turn,
    group=Group.WORK,
)
