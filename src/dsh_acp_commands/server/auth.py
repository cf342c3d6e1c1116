"""Signing in. A key is typed in a terminal, and never passes through the editor."""

import os

from dsh_acp_commands.dsh.account import key_status
from dsh_acp_commands.dsh.supervisor import Supervisor
from dsh_acp_commands.protocol.clients import Client
from dsh_acp_commands.protocol.updates import SignIn
from dsh_acp_commands.server import errors

_KEY_METHOD = "deepseek-api-key"
_TERMINAL_METHOD = "deepseek-login"


def methods(client: Client, own_command: list[str]) -> list[SignIn]:
    """The first has no type: CodeCompanion calls `authenticate` with it, and older Zed runs its `_meta`."""
    description = "Stores a key with `dsh-acp-commands login`. DEEPSEEK_API_KEY in the environment works too."
    env = {name: os.environ[name] for name in ["DSH_HOME"] if name in os.environ}
    untyped = SignIn(_KEY_METHOD, "Sign in with a DeepSeek API key", description, [*own_command, "login"], env, False)
    typed = untyped._replace(id=_TERMINAL_METHOD, name="Enter a key in a terminal", typed=True)
    return [untyped, typed] if client.terminal_auth else [untyped]


async def authenticate(supervisor: Supervisor, method_id: str) -> None:
    if method_id not in (_KEY_METHOD, _TERMINAL_METHOD):
        raise errors.invalid(f"There is no sign-in method {method_id!r}. Use {_KEY_METHOD}.")
    key = await key_status(supervisor)
    if key.needed and key.source is None:
        raise errors.sign_in_needed(f"No DeepSeek API key is stored, and {key.name} is not set")
