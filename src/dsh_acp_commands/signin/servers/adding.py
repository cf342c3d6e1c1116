"""`login --base-url`, from the pasted address to what the user is told."""

import contextlib
import os
import re
from collections.abc import Iterator
from urllib.parse import urlsplit

from dsh_acp_commands.dsh.providers import ProviderFacts, Survey
from dsh_acp_commands.dsh.proxies import proxy_trouble
from dsh_acp_commands.dsh.supervisor import Supervisor
from dsh_acp_commands.dsh.values import ModelFacts
from dsh_acp_commands.signin.credentials import SignInFailed, WithDsh, is_shared, survey
from dsh_acp_commands.signin.saving import private_key_name, save
from dsh_acp_commands.signin.servers import record, settings
from dsh_acp_commands.signin.servers.asking import Asker, Server
from dsh_acp_commands.signin.terminal import read_key
from dsh_acp_commands.view.failures import of_the_window
from dsh_acp_commands.view.markdown import headline

# dsh sends no request without a key, and a server that wants none takes any.
_NO_KEY = "none"
_MOST_MODELS_NAMED = 5


def sign_in(with_dsh: WithDsh, name: str, pasted: str) -> None:
    bases = candidates(pasted)
    if trouble := proxy_trouble(os.environ):
        print(trouble)
    key = read_key(f"API key for {urlsplit(bases[0]).netloc}, or Enter for none", optional=True)
    print(*with_dsh(lambda supervisor: _add(supervisor, name, bases, key)), sep="\n")


async def _add(supervisor: Supervisor, name: str, bases: list[str], key: str) -> list[str]:
    supervisor.secrets.learn([key])
    found = await survey(supervisor)
    existing = found.find(name)
    if existing and existing.is_built_in:
        raise SignInFailed(
            f"{name} is a built-in provider, whose key must go to no other server. Use a name such as my-{name}."
        )
    if not existing and not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name):
        raise SignInFailed(
            f"{name!r} cannot name a provider. Use lower-case letters, digits and hyphens, as in my-server."
        )
    server = await Asker(supervisor.calls, key).discover(bases, supervisor.model_flags.get("model"))
    key_name = key_name_for(found, name, server.base)
    changes = settings.changes_for(server, existing, _written_before(existing) if existing else {})
    await save(supervisor, name, [(["apiKeyEnv"], key_name), *changes], key_name, key or _NO_KEY)
    record.write(name, settings.entries_for(server))
    return list(_report(server, (await survey(supervisor)).find(name)))


def _written_before(existing: ProviderFacts) -> settings.Entries:
    if (recorded := record.read(existing.id)) is not None:
        return recorded
    is_from_login = private_key_name(existing.id, existing.address or "") in existing.key_names
    return settings.as_0_2_0_wrote(existing) if is_from_login else {}


def _report(server: Server, saved: ProviderFacts | None) -> Iterator[str]:
    yield from server.notes
    names = ", ".join(model.id for model in server.models)
    yield f"Its models are in the picker of your next thread: {headline(names, 300)}"
    windows = {each["id"]: each.get("contextWindow") for each in (saved.models if saved else [])}
    troubles: dict[str, list[str]] = {}
    for model in server.models:
        if trouble := of_the_window(ModelFacts(context_window=model.window)):
            troubles.setdefault(trouble, []).append(model.id)
        if model.window and windows.get(model.id) != model.window:
            differs = f"The server has a window of {model.window:,} tokens, but your own contextWindow was kept."
            troubles.setdefault(differs, []).append(model.id)
        if not model.can_use_tools:
            troubles.setdefault("It cannot call tools, which dsh needs.", []).append(model.id)
        if not windows.get(model.id):
            unknown = (
                "The server tells no context window, so dsh assumes 262,144. If it is smaller, "
                "set contextWindow. LM Studio tells it once the model is loaded."
            )
            troubles.setdefault(unknown, []).append(model.id)
    for trouble, models in troubles.items():
        yield f"{', '.join(models[:_MOST_MODELS_NAMED])}{', …' * (len(models) > _MOST_MODELS_NAMED)}: {trouble}"


def candidates(pasted: str) -> list[str]:
    """The base URLs that this could mean, the likeliest first."""
    text = pasted.strip().strip("\"'")
    if "://" not in text:
        text = ("http://" if re.match(r"(localhost|[\d.]+|\[.*\])(:|/|$)", text) else "https://") + text
    with contextlib.suppress(ValueError):
        url = urlsplit(text)
        if url.username or url.password or url.query:
            raise SignInFailed("Give the URL without a user, password or query. The key is asked for separately.")
        if url.scheme in ("http", "https") and url.hostname and url.port != 0 and not re.search(r"\s", text):
            path, is_endpoint = re.subn(r"/((chat/)?completions|models)$", "", url.path.rstrip("/"))
            base = f"{url.scheme}://{url.netloc}{path}"
            if re.search(r"/v\d+\w*$", path):
                return [base]
            return [base, f"{base}/v1"] if is_endpoint else [f"{base}/v1", base]
    raise SignInFailed(f"{pasted!r} is not an HTTP address. Give one such as http://localhost:11434.")


def key_name_for(found: Survey, name: str, base: str) -> str:
    """The user's own name for it holds only while the key goes where it went before."""
    existing = found.find(name)
    if (
        existing
        and existing.address == base
        and existing.key_names
        and not is_shared(found, existing, existing.key_names[0])
    ):
        return existing.key_names[0]
    return private_key_name(name, base)
