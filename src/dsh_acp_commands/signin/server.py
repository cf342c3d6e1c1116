"""An OpenAI-compatible server of the user's own, such as Ollama, llama.cpp, vLLM or a gateway."""

import contextlib
import json
import math
import re
from typing import Any
from urllib.parse import urlsplit

from dsh_acp_commands.dsh.link import DshRefused
from dsh_acp_commands.dsh.supervisor import Supervisor
from dsh_acp_commands.dsh.values import ModelFacts, ProviderFacts, Survey
from dsh_acp_commands.signin.credentials import SignInFailed, WithDsh, is_shared, survey
from dsh_acp_commands.signin.patch_file import Changes
from dsh_acp_commands.signin.saving import private_key_name, save
from dsh_acp_commands.signin.terminal import read_key
from dsh_acp_commands.view.failures import of_the_window
from dsh_acp_commands.view.markdown import headline

# dsh sends no request without a key, and a server that wants none takes any.
_NO_KEY = "none"
_FIELDS = {
    "contextWindow": ("n_ctx", "max_model_len", "context_length", "context_window"),
    "maxTokens": ("max_output_tokens",),
}

Listing = dict[str, dict[str, int]]
"""Each model, with the limits that the server tells."""


def sign_in(with_dsh: WithDsh, name: str, pasted: str) -> None:
    bases = candidates(pasted)
    key = read_key(f"API key for {urlsplit(bases[0]).netloc}, or Enter for none", optional=True)

    async def add(supervisor: Supervisor) -> Listing:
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
        base, models = await _discover(supervisor, bases, key)
        key_name = key_name_for(found, name, base)
        await save(
            supervisor, name, [(["apiKeyEnv"], key_name), *_changes(existing, base, models)], key_name, key or _NO_KEY
        )
        return models

    models = with_dsh(add)
    print(f"Its models are in the picker of your next thread: {headline(', '.join(models), 300)}")
    for model, limits in list(models.items())[:12]:
        if trouble := of_the_window(ModelFacts(context_window=limits.get("contextWindow"))):
            print(f"{model}: {trouble}")
    if not all("contextWindow" in limits for limits in models.values()):
        print("The server tells no context window, so dsh assumes 262,144. If it is smaller, set contextWindow there.")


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


def models_in(body: str) -> Listing:
    try:
        document = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    entries = document.get("data") if isinstance(document, dict) else document
    listed = (entry for entry in (entries if isinstance(entries, list) else []) if isinstance(entry, dict))
    return {entry["id"]: _limits(entry) for entry in listed if isinstance(entry.get("id"), str) and entry["id"]}


def _limits(entry: dict[str, Any]) -> dict[str, int]:
    fields = entry | (entry["meta"] if isinstance(entry.get("meta"), dict) else {})
    told = {limit: [n for n in map(fields.get, names) if type(n) is int and n > 0] for limit, names in _FIELDS.items()}
    limits = {limit: sizes[0] for limit, sizes in told.items() if sizes}
    if limits.get("maxTokens", 0) * 2 > limits.get("contextWindow", math.inf):
        del limits["maxTokens"]  # dsh would hold all of it back, and never compact.
    return limits


async def _discover(supervisor: Supervisor, bases: list[str], key: str) -> tuple[str, Listing]:
    faults: list[str] = []
    for base in bases:
        try:
            answer = await supervisor.calls.fetch_models(url=f"{base}/models", secret=key)
        except DshRefused as error:
            raise SignInFailed(
                f"Cannot reach {base}: {error}. Nothing was saved. Check the address, and that the server is running."
            ) from None
        if answer.status == 200 and (models := models_in(answer.body)):
            return base, models
        if answer.status in (401, 403):
            wrong = "refused the key" if key else "wants a key"
            faults.insert(
                0, f"{base} {wrong} ({answer.status}). Nothing was saved. Run login again with the right one."
            )
        else:
            what = "lists no model" if answer.status == 200 else f"answered {answer.status}"
            faults.append(
                f"{base}/models {what}. Nothing was saved. Check the address, and that the server has a model."
            )
    raise SignInFailed(faults[0])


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


def _changes(existing: ProviderFacts | None, base: str, models: Listing) -> Changes:
    """What the user wrote of a model stays, but for a limit that the server tells."""
    entries = {name: {"id": name} | limits for name, limits in models.items()}
    if existing is None or not existing.model_ids or not set(existing.model_ids) & set(models):
        return [(["api"], "openai-completions"), (["baseURL"], base), (["models"], list(entries.values()))]
    changes: Changes = [(["baseURL"], base)]
    for name, limits in models.items():
        if name not in existing.model_ids:
            changes.append((["models", None], entries[name]))
        else:
            changes += [(["models", existing.model_ids.index(name), limit], size) for limit, size in limits.items()]
    return changes
