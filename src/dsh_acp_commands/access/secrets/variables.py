"""Which of the editor's variables reach a command. dsh removes each one whose name holds a word such as KEY."""

import functools
import os
import re
from collections.abc import Iterable, Mapping

from dsh_acp_commands.access.secrets import shapes, values
from dsh_acp_commands.dsh.providers import Survey

_REMOVED_BY_DSH = re.compile(r"KEY|PASSWORD|SECRET|TOKEN", re.IGNORECASE)
_MOST_NAMED = 40


def let_through(allowed: Iterable[str]) -> list[str]:
    allowed = set(allowed) - {"DEEPSEEK_API_KEY"}  # The file can be edited by hand.
    return [name for name in _removed_by_dsh() if name in allowed or _is_harmless(name, os.environ[name])]


def briefing(allowed: Iterable[str]) -> str:
    removed = sorted(set(_removed_by_dsh()) - set(let_through(allowed)))[:_MOST_NAMED]
    if not removed:
        return ""
    return (
        f"Commands do not get these variables of the user's: {', '.join(removed)}. "
        "If one needs any but a model provider's key, ask the user to type `/access env NAME`."
    )


def is_a_providers_key(name: str, found: Survey) -> bool:
    """A token such as GH_TOKEN also serves a provider. It counts only where that provider is in use."""
    names = {each for provider in found.providers if provider.is_on for each in provider.key_names}
    names |= {each for provider in found.providers for each in provider.vendor_key_names if each.endswith("API_KEY")}
    keys = {os.environ.get(each) for each in names} - {None, ""}
    return name.upper() in names or os.environ.get(name) in keys


def secrets_among(settings: Mapping[str, str]) -> set[values.Value]:
    """A variable that names a file or a program is no secret itself."""
    return {
        each
        for name, value in settings.items()
        if not (os.path.isabs(value) and os.path.lexists(value))  # noqa: PTH117
        for each in values.in_variable(name, value)
    }


@functools.cache
def _removed_by_dsh() -> list[str]:
    return [name for name in os.environ if _REMOVED_BY_DSH.search(name) and not re.match("DSH_|GIT_CONFIG_KEY", name)]


def _is_harmless(name: str, value: str) -> bool:
    if shapes.is_secret_name(name):
        return bool(value) and shapes.is_never_secret(value) and not re.search("PASS|SECRET", name.upper())
    return not any(values.in_setting(name, value))
