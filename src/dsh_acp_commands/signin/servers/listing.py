"""What a server's list of models tells of each. No I/O."""

import math
from typing import Any, NamedTuple

_WINDOW_FIELDS = (
    "loaded_context_length",
    "n_ctx",
    "max_model_len",
    "context_length",
    "context_window",
    "max_input_tokens",
)
_NOT_FOR_CHAT = ("embedding", "embeddings", "rerank", "image_generation", "audio_speech", "audio_transcription")


class Served(NamedTuple):
    id: str
    window: int | None = None
    """As it is served, which can be far less than the model was trained for."""
    max_tokens: int | None = None
    can_chat: bool = True
    can_use_tools: bool = True
    sees_images: bool = False
    thinks: bool = False


def entries_in(document: object, field: str = "data") -> list[dict[str, Any]]:
    entries = document.get(field) if isinstance(document, dict) else document
    return [entry for entry in (entries if isinstance(entries, list) else []) if isinstance(entry, dict)]


def models_in(document: object) -> list[Served]:
    named = (entry for entry in entries_in(document) if isinstance(entry.get("id"), str) and entry["id"])
    return list({entry["id"]: _served(entry) for entry in named}.values())


def best_first(models: list[Served]) -> list[Served]:
    """The first becomes the default. Where a server does not say what a model is for, its name is the only sign."""
    usable = (model for model in models if model.can_chat)
    return sorted(
        usable, key=lambda model: ("embed" in model.id.lower(), "rerank" in model.id.lower(), not model.can_use_tools)
    )


def size(*candidates: object) -> int | None:
    return next((each for each in candidates if type(each) is int and each > 0), None)


def _served(entry: dict[str, Any]) -> Served:
    fields = dict(entry)
    for nested in (entry.get("meta"), entry.get("architecture"), entry.get("model_info")):
        fields |= nested if isinstance(nested, dict) else {}
    window, most = size(*map(fields.get, _WINDOW_FIELDS)), size(fields.get("max_output_tokens"))
    inputs = fields.get("input_modalities")
    return Served(
        entry["id"],
        window,
        # dsh would hold all of a larger figure back, and never compact.
        max_tokens=most if most and most * 2 <= (window or math.inf) else None,
        can_chat=fields.get("type") not in _NOT_FOR_CHAT and fields.get("mode") not in _NOT_FOR_CHAT,
        sees_images=fields.get("type") == "vlm"
        or fields.get("supports_vision") is True
        or (isinstance(inputs, list) and "image" in inputs),
    )
