"""A key for a provider that dsh knows."""

import argparse
import os

from dsh_acp_commands.cli.flags import Failed
from dsh_acp_commands.cli.signin.saving import Changes, private_key_name, save
from dsh_acp_commands.cli.signin.terminal import read_key
from dsh_acp_commands.cli.with_dsh import with_dsh
from dsh_acp_commands.dsh.credentials import is_shared, survey
from dsh_acp_commands.dsh.providers import DEEPSEEK, ProviderFacts, Survey
from dsh_acp_commands.dsh.supervisor import Supervisor
from dsh_acp_commands.view.readiness import unknown_provider


def known(found: Survey, name: str) -> ProviderFacts:
    if (provider := found.find(name)) is None:
        raise Failed(unknown_provider(name, found).text)
    return provider


def sign_in(arguments: argparse.Namespace, name: str) -> None:
    if name == DEEPSEEK:
        key = read_key("DeepSeek API key, from platform.deepseek.com")
    else:
        provider = known(with_dsh(arguments, survey), name)
        key = read_key(f"API key for {name}" + (f", to be sent to {provider.address}" if provider.address else ""))

    async def store(supervisor: Supervisor) -> str:
        found = await survey(supervisor)
        provider = known(found, name)
        key_name = _key_name(found, provider)
        changes: Changes = (
            [] if provider.is_on and [key_name] == provider.key_names[:1] else [(["apiKeyEnv"], key_name)]
        )
        await save(supervisor, name, changes, key_name, key)
        return key_name

    key_name = with_dsh(arguments, store)
    print("The key is in dsh's credential store. Threads that are open use it from their next message.")
    if name != DEEPSEEK:
        print(f"The models of {name} are in the picker of your next thread.")
    if os.environ.get(key_name):
        print(f"It hides {key_name} in the environment, until you run the same command with `logout`.")


def _key_name(found: Survey, provider: ProviderFacts) -> str:
    """Never one whose key another provider gets."""
    usual = min(provider.key_names, key=lambda name: not name.endswith("_API_KEY"), default=None)
    if usual and (provider.id == DEEPSEEK or not is_shared(found, provider, usual)):
        return usual
    return private_key_name(provider.id, provider.address or "")
