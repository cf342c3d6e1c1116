"""Signing in. A key is typed in a terminal, and never passes through the editor."""

import asyncio
import os

from dsh_acp_commands.dsh.supervisor import Supervisor
from dsh_acp_commands.dsh.values import DEEPSEEK
from dsh_acp_commands.protocol.clients import Client
from dsh_acp_commands.protocol.updates import SignIn
from dsh_acp_commands.server import errors
from dsh_acp_commands.signin.credentials import sign_out, survey
from dsh_acp_commands.signin.default_model import default_route
from dsh_acp_commands.signin.readiness import ModelUnusable, judge

_KEY_METHOD = "deepseek-api-key"
_TERMINAL_METHOD = "deepseek-login"


def methods(client: Client, own_command: list[str]) -> list[SignIn]:
    """One, because Zed would show a button for each. CodeCompanion and older Zed need the one that has no type."""
    description = "Runs `dsh-acp-commands login`: a DeepSeek key or account, another provider, or a server of your own."
    env = {name: os.environ[name] for name in ["DSH_HOME"] if name in os.environ}
    method_id = _TERMINAL_METHOD if client.terminal_auth else _KEY_METHOD
    return [
        SignIn(method_id, "Sign in or add a model", description, [*own_command, "login"], env, client.terminal_auth)
    ]


async def authenticate(supervisor: Supervisor, method_id: str) -> None:
    if method_id not in (_KEY_METHOD, _TERMINAL_METHOD):
        raise errors.invalid(f"There is no sign-in method {method_id!r}. Use {_KEY_METHOD}.")
    # CodeCompanion asks at each launch, and a message that is sent meanwhile breaks its chat.
    if supervisor.is_starting and await asyncio.to_thread(supervisor.last_run.was_signed_in):
        return
    found = await survey(supervisor)
    route = default_route(supervisor.model_flags, found, supervisor.catalogue)
    if (verdict := judge(route, found, supervisor.catalogue)) and verdict.status != "doubtful":
        raise ModelUnusable(verdict)


async def log_out(supervisor: Supervisor) -> None:
    """Of the provider that new threads use. With none named, a stored DeepSeek key goes first."""
    found = await survey(supervisor)
    in_use = default_route(supervisor.model_flags, found, supervisor.catalogue).provider
    for name in [in_use] if "provider" in supervisor.model_flags else [DEEPSEEK, in_use]:
        if (provider := found.find(name)) and await sign_out(supervisor, found, provider):
            return
