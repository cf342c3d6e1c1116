"""logout"""

import argparse

from dsh_acp_commands.cli.with_dsh import with_dsh
from dsh_acp_commands.dsh.account import key_status, remove_key
from dsh_acp_commands.dsh.supervisor import Supervisor


def run(arguments: argparse.Namespace) -> int:
    with_dsh(arguments, _sign_out)
    return 0


async def _sign_out(supervisor: Supervisor) -> None:
    print("The stored key is removed." if await remove_key(supervisor) else "No key was stored.")
    left = await key_status(supervisor)
    if left.source:
        print(f"dsh still finds {left.name} in the environment or a .env file, and will use it.")
