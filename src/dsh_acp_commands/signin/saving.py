"""Saves a provider's settings and its key: both, or neither."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

from dsh_acp_commands.disk.atomic import write_atomically
from dsh_acp_commands.dsh.supervisor import Supervisor
from dsh_acp_commands.signin.credentials import SignInFailed, store_key, survey
from dsh_acp_commands.signin.patch_file import Changes, NotEditable, with_provider
from dsh_acp_commands.view.failures import login_command


def private_key_name(provider: str, address: str) -> str:
    """Bound to the address, so that no vendor's key, and no key for an earlier address, can go there."""
    stem = re.sub(r"[^A-Z0-9]+", "_", provider.upper())
    return f"ACP_{stem}_{hashlib.sha256(f'{provider} {address}'.encode()).hexdigest()[:6].upper()}_API_KEY"


async def save(supervisor: Supervisor, provider: str, changes: Changes, key_name: str, key: str) -> None:
    if changes:
        sources = await supervisor.calls.provider_sources()
        if sources.is_set_by_flag:
            raise SignInFailed(_by_hand(provider, changes, "a --patch file sets the providers"))
        path = Path(
            next((each for each in reversed(sources.files) if each.sets_providers), sources.files[0]).path
        ).resolve()
        try:
            before = path.read_bytes() if path.exists() else b"[]\n"
            write_atomically(path, with_provider(before, provider, changes, sources.config_at_start))
        except NotEditable as error:
            raise SignInFailed(_by_hand(provider, changes, f"{path} cannot be changed safely ({error})")) from None
        except OSError as error:
            raise SignInFailed(_by_hand(provider, changes, f"{path} cannot be written ({error.strerror})")) from None
    try:
        saved = (await survey(supervisor)).find(provider)
        if not (saved and saved.is_on and key_name in saved.key_names):
            raise SignInFailed(_by_hand(provider, changes, "dsh did not take the settings"))
        await store_key(supervisor, key_name, key)
    except BaseException:
        if changes:
            write_atomically(path, before)
        raise
    if changes:
        print(f"{provider} is set up in {path}.")


def _by_hand(provider: str, changes: Changes, reason: str) -> str:
    entry: dict[str, Any] = {}
    for (field, *within), value in changes:
        if not within:
            entry[str(field)] = value
        elif within == [None]:
            entry.setdefault(str(field), []).append(value)
    return (
        f"Nothing was changed, because {reason}. Add this under config.providers of the row llm-pi-ai yourself, "
        f"then run {login_command(provider)}:\n"
        f"  {json.dumps({provider: entry}, ensure_ascii=False)[1:-1]}"
    )
