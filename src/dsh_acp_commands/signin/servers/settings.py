"""What `login` sets for a server, around what the user wrote by hand. No I/O."""

from collections.abc import Iterator
from typing import Any

from dsh_acp_commands.dsh.providers import ProviderFacts
from dsh_acp_commands.signin.patch_file import Changes
from dsh_acp_commands.signin.servers.asking import Server
from dsh_acp_commands.signin.servers.listing import Served

# A local model can take far longer than dsh's five minutes to read a prompt. Stop ends the wait.
_PATIENCE_MS = 3_600_000
# With a level for "off", a thread that has picked none would turn thinking off.
_EFFORTS = ("low", "medium", "high")

Entries = dict[str, dict[str, Any]]
"""The fields of each model, by its id."""


def entries_for(server: Server) -> Entries:
    return {model.id: _fields(model) for model in server.models}


def changes_for(server: Server, existing: ProviderFacts | None, written_before: Entries) -> Changes:
    """A value is replaced only if it is still the one that `login` wrote."""
    has = existing.setting_names if existing else []
    # Few servers but OpenAI's know `store` or the role `developer`, and Ollama ignores `max_completion_tokens`.
    compat: dict[str, object] = {"supportsStore": False, "supportsDeveloperRole": False}
    compat |= {"maxTokensField": "max_tokens"} if server.is_ollama else {}
    usual = {"api": "openai-completions", "streamIdleTimeoutMs": _PATIENCE_MS, "timeoutMs": _PATIENCE_MS}
    changes: Changes = [(["baseURL"], server.base)]
    changes += [([name], value) for name, value in usual.items() if name not in has]
    if existing is None or existing.api in (None, usual["api"]):
        missing: Changes = [(["compat", name], value) for name, value in compat.items() if f"compat.{name}" not in has]
        changes += missing if "compat" in has else [(["compat"], compat)]
    told = entries_for(server)
    if existing is None or _is_outdated(existing, server, written_before):
        return [*changes, (["models"], [{"id": name, **fields} for name, fields in told.items()])]
    return [*changes, *_model_changes(told, existing.models, written_before)]


def as_0_2_0_wrote(existing: ProviderFacts) -> Entries:
    """That release kept no record, and renewed these two limits at each login."""
    limits = ("contextWindow", "maxTokens")
    return {each["id"]: {name: each[name] for name in limits if name in each} for each in existing.models}


def _fields(model: Served) -> dict[str, Any]:
    fields = {
        "contextWindow": model.window,
        "maxTokens": model.max_tokens,
        "input": model.sees_images and ["text", "image"],
        "reasoningEfforts": model.thinks and {level: level for level in _EFFORTS},
    }
    return {name: value for name, value in fields.items() if value}


def _is_outdated(existing: ProviderFacts, server: Server, written_before: Entries) -> bool:
    """Whether the whole list gives way: it is another server's, or it is all ours and its default cannot be used."""
    served = {model.id for model in server.models}
    if not existing.models or (existing.address != server.base and served.isdisjoint(existing.model_ids)):
        return True
    ours = [{"id": name, **fields} for name, fields in written_before.items()]
    return server.has_list and existing.model_ids[0] not in served and all(each in ours for each in existing.models)


def _model_changes(
    told: Entries, saved: list[dict[str, Any]], written_before: Entries
) -> Iterator[tuple[list[str | int | None], Any]]:
    places = {entry["id"]: index for index, entry in enumerate(saved)}
    for name, fields in told.items():
        if name not in places:
            yield ["models", None], {"id": name, **fields}
            continue
        entry, ours = saved[places[name]], written_before.get(name, {})
        for field, value in fields.items():
            if entry.get(field) != value and entry.get(field) in (None, ours.get(field)):
                yield ["models", places[name], field], value
