"""What `login` sets for a server, around what the user wrote by hand. No I/O."""

from collections.abc import Iterator
from typing import Any

from dsh_acp_commands.dsh.values import ProviderFacts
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
    if "compat" in has:
        changes += [(["compat", name], value) for name, value in compat.items() if f"compat.{name}" not in has]
    elif "api" not in has or (existing and existing.api == usual["api"]):
        changes.append((["compat"], compat))
    return [*changes, *_model_changes(entries_for(server), existing.models if existing else [], written_before)]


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


def _model_changes(
    told: Entries, saved: list[dict[str, Any]], written_before: Entries
) -> Iterator[tuple[list[str | int | None], Any]]:
    places = {entry["id"]: index for index, entry in enumerate(saved)}
    only_ours = all(
        entry == {"id": entry["id"], **written_before.get(entry["id"], {"by hand": True})} for entry in saved
    )
    if not saved or (only_ours and next(iter(places)) not in told) or not places.keys() & told:
        yield ["models"], [{"id": name, **fields} for name, fields in told.items()]
        return
    for name, fields in told.items():
        if name not in places:
            yield ["models", None], {"id": name, **fields}
            continue
        entry, ours = saved[places[name]], written_before.get(name, {})
        for field, value in fields.items():
            if entry.get(field) != value and entry.get(field) in (None, ours.get(field)):
                yield ["models", places[name], field], value
