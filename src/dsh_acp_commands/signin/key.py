"""A key for a provider that dsh knows."""

import os

from dsh_acp_commands.dsh.providers import ProviderFacts, Survey
from dsh_acp_commands.dsh.supervisor import Supervisor
from dsh_acp_commands.dsh.values import DEEPSEEK
from dsh_acp_commands.signin.credentials import SignInFailed, WithDsh, is_shared, survey
from dsh_acp_commands.signin.patch_file import Changes
from dsh_acp_commands.signin.readiness import unknown_provider
from dsh_acp_commands.signin.saving import private_key_name, save
from dsh_acp_commands.signin.servers.asking import Asker
from dsh_acp_commands.signin.terminal import read_key


def known(found: Survey, name: str) -> ProviderFacts:
    if (provider := found.find(name)) is None:
        raise SignInFailed(unknown_provider(name, found).text)
    return provider


def sign_in(with_dsh: WithDsh, name: str) -> None:
    if name == DEEPSEEK:
        key = read_key("DeepSeek API key, from platform.deepseek.com")
    else:
        provider = known(with_dsh(survey), name)
        key = read_key(f"API key for {name}" + (f", to be sent to {provider.address}" if provider.address else ""))

    async def store(supervisor: Supervisor) -> str:
        found = await survey(supervisor)
        provider = known(found, name)
        if not provider.is_built_in and provider.api == "openai-completions" and provider.address and provider.models:
            await Asker(supervisor.calls, key).check_key(provider.address, provider.model_ids[0])
        key_name = _key_name(found, provider)
        changes: Changes = (
            [] if provider.is_on and [key_name] == provider.key_names[:1] else [(["apiKeyEnv"], key_name)]
        )
        await save(supervisor, name, changes, key_name, key)
        return key_name

    key_name = with_dsh(store)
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
