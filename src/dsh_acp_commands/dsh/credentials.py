"""Looks at, stores and removes what signs the user in."""

from dsh_acp_commands.dsh.providers import ACCOUNT, ProviderFacts, Survey, Wallet
from dsh_acp_commands.dsh.supervisor import Supervisor


async def survey(supervisor: Supervisor) -> Survey:
    return await (await supervisor.link()).fetch(Survey, "providers", route=supervisor.route)


async def store_key(supervisor: Supervisor, name: str, key: str) -> None:
    supervisor.secrets.learn([key])
    await (await supervisor.link()).call("storeKey", name=name, secret=key)


def stored_keys(found: Survey, provider: ProviderFacts) -> list[str]:
    """A key in the environment is not ours to remove, and nor is one that the provider borrows from another."""
    names = (name for name, source in provider.key_sources.items() if source == "file")
    return [name for name in names if (provider.is_built_in and provider.is_on) or not is_shared(found, provider, name)]


def is_shared(found: Survey, provider: ProviderFacts, name: str) -> bool:
    """Whether a key of this name goes, or would go, to another provider too."""
    others = [each for each in found.providers if each.id != provider.id]
    in_use = any(name in each.key_names for each in others if each.is_on)
    return in_use or (not provider.is_built_in and any(name in each.vendor_key_names for each in others))


async def sign_out(supervisor: Supervisor, found: Survey, provider: ProviderFacts) -> bool:
    """Returns whether anything was stored."""
    link = await supervisor.link()
    if provider.id == ACCOUNT and provider.is_signed_in:
        await link.call("signOut")
        return True
    for name in (names := stored_keys(found, provider)):
        await link.call("storeKey", name=name)
    return bool(names)


async def balance(supervisor: Supervisor) -> list[Wallet]:
    return await (await supervisor.link()).fetch(list[Wallet], "balance")
