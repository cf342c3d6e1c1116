"""logout"""

import argparse

from dsh_acp_commands.cli.login import chosen_provider
from dsh_acp_commands.cli.with_dsh import with_dsh
from dsh_acp_commands.dsh.supervisor import Supervisor
from dsh_acp_commands.dsh.values import ACCOUNT, DEEPSEEK
from dsh_acp_commands.signin.credentials import sign_out, survey
from dsh_acp_commands.signin.key import known


def run(arguments: argparse.Namespace) -> int:
    name = chosen_provider(arguments) or DEEPSEEK

    async def leave(supervisor: Supervisor) -> None:
        found = await survey(supervisor)
        removed = await sign_out(supervisor, found, known(found, name))
        if name == ACCOUNT:
            print("You are signed out of the DeepSeek account." if removed else "No account was signed in.")
        else:
            print("The stored key is removed." if removed else "No key was stored.")
        for key_name, source in known(await survey(supervisor), name).key_sources.items():
            where = "its store, as another provider's key" if source == "file" else "the environment or a .env file"
            print(f"dsh still finds {key_name} in {where}, and will use it.")

    with_dsh(arguments, leave)
    return 0
