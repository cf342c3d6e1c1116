"""Looks at, stores and removes what signs the user in."""

from collections.abc import Awaitable, Callable
from typing import Protocol, TypeVar

from dsh_acp_commands.dsh.providers import ProviderFacts, Survey
from dsh_acp_commands.dsh.supervisor import Supervisor
from dsh_acp_commands.dsh.values import ACCOUNT

T = TypeVar("T")


class SignInFailed(Exception):
    """The message names the cause and the next step."""


class WithDsh(Protocol):
    def __call__(self, work: Callable[[Supervisor], Awaitable[T]], /) -> T:
        """Runs `work` against a dsh of its own. None runs while the user types."""


async def survey(supervisor: Supervisor) -> Survey:
    return await supervisor.calls.survey(only_on=False)


async def store_key(supervisor: Supervisor, name: str, key: str) -> None:
    supervisor.secrets.learn([key])
    await supervisor.calls.store_key(name=name, secret=key)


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
    if provider.id == ACCOUNT and provider.is_signed_in:
        await supervisor.calls.sign_out()
        return True
    for name in (names := stored_keys(found, provider)):
        await supervisor.calls.store_key(name=name)
    return bool(names)
