"""Asks Ollama what its list of models leaves out, and has it serve a window that is large enough.

Ollama cuts a request that does not fit its window, without a word, and its usual window is smaller than dsh's prompt.
A variant of a model can have a window of its own, and shares the model's weights.
"""

import re
from typing import Any, NamedTuple, Protocol

from dsh_acp_commands.signin.servers.listing import Served, best_first, entries_in, size
from dsh_acp_commands.view.failures import SMALLEST_WINDOW

LOAD_SECONDS = 280
_SMALLEST_USEFUL_WINDOW, _WANTED_WINDOW = 16_384, 32_768
_VARIANT = "-for-dsh"


class Ask(Protocol):
    async def __call__(self, url: str, body: object = None, seconds: float = ...) -> dict[str, Any]:
        """Returns nothing if the request fails."""


class Described(NamedTuple):
    models: list[Served]
    notes: list[str]


def variant_of(model: str) -> str:
    return (model if ":" in model.rpartition("/")[2] else f"{model}:latest") + _VARIANT


class Ollama:
    def __init__(self, root: str, ask: Ask) -> None:
        self._api, self._ask = f"{root}/api", ask

    async def describe(self, listed: list[Served], named_model: str | None) -> Described | None:
        """Returns None for any other server."""
        if "version" not in await self._ask(f"{self._api}/version"):
            return None
        shown = {model.id: await self._ask(f"{self._api}/show", {"model": model.id}) for model in listed}
        if not any("capabilities" in each or "model_info" in each for each in shown.values()):
            return None
        models = await self._with_windows(
            best_first([_with_abilities(each, shown[each.id]) for each in listed]), shown, named_model
        )
        named = (each for each in models if named_model and variant_of(each.id) == variant_of(named_model))
        wanted, notes = next(named, models[0] if models else None), []
        if wanted and _is_too_small(wanted) and variant_of(wanted.id) not in shown:
            window = min(_WANTED_WINDOW, _trained_window(shown[wanted.id]) or _WANTED_WINDOW)
            if variant := await self._make_variant(wanted, window):
                models.insert(0, variant)
                notes.append(
                    f"Ollama serves {wanted.id} with a context window of {wanted.window:,} tokens, which would cut the "
                    f"prompt. So {variant.id} was made, with {window:,}, and is used in its place. It takes no disk "
                    f"space, and `ollama rm {variant.id}` removes it."
                )
        names = {each.id for each in models}
        return Described([each for each in models if not (_is_too_small(each) and variant_of(each.id) in names)], notes)

    async def _make_variant(self, model: Served, window: int) -> Served | None:
        if window <= max(model.window or 0, SMALLEST_WINDOW):
            return None
        request = {"model": variant_of(model.id), "from": model.id, "parameters": {"num_ctx": window}, "stream": False}
        is_made = (await self._ask(f"{self._api}/create", request, LOAD_SECONDS)).get("status") == "success"
        return model._replace(id=variant_of(model.id), window=window) if is_made else None

    async def _with_windows(
        self, models: list[Served], shown: dict[str, dict[str, Any]], named_model: str | None
    ) -> list[Served]:
        # These get the server's own window, which it tells only of a model that it has loaded.
        usual = [model.id for model in models if not _own_window(model.id, shown[model.id])]
        loaded = await self._loaded_windows()
        if usual and not loaded.keys() & usual:
            first = named_model if named_model in usual else usual[0]
            print(f"Ollama is loading {first}, to tell its context window.", flush=True)
            await self._ask(f"{self._api}/generate", {"model": first}, LOAD_SECONDS)
            loaded = await self._loaded_windows()
        served = max((loaded[name] for name in usual if name in loaded), default=None)

        def window(name: str) -> int | None:
            wanted = _own_window(name, shown[name]) or served
            return loaded.get(name) or (wanted and min(wanted, _trained_window(shown[name]) or wanted))

        return [model._replace(window=window(model.id)) for model in models]

    async def _loaded_windows(self) -> dict[str, int]:
        running = entries_in(await self._ask(f"{self._api}/ps"), "models")
        return {str(each.get("name")): window for each in running if (window := size(each.get("context_length")))}


def _is_too_small(model: Served) -> bool:
    return model.window is not None and model.window < _SMALLEST_USEFUL_WINDOW


def _with_abilities(model: Served, shown: dict[str, Any]) -> Served:
    if not isinstance(can := shown.get("capabilities"), list):
        return model
    return model._replace(
        can_chat="completion" in can,
        can_use_tools="tools" in can,
        sees_images="vision" in can,
        thinks="thinking" in can,
    )


def _own_window(name: str, shown: dict[str, Any]) -> int | None:
    """That of its Modelfile. A model that runs in Ollama's cloud has its whole one."""
    if found := re.search(r"^num_ctx\s+(\d{1,9})\b", str(shown.get("parameters")), re.MULTILINE):
        return int(found[1])
    return _WANTED_WINDOW if name.endswith(_VARIANT) else _trained_window(shown) if shown.get("remote_host") else None


def _trained_window(shown: dict[str, Any]) -> int | None:
    about = shown.get("model_info")
    return size(about.get(f"{about.get('general.architecture')}.context_length")) if isinstance(about, dict) else None
