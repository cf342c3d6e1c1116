"""How much of a small context window dsh should keep free. Its own figure would leave such a model no room at all."""

import math
from typing import NamedTuple

from dsh_acp_commands.dsh.values import ModelFacts

# This is what an adapter holds back, and room for a reply.
_LEAST_HEADROOM = 6144
# Below the size of dsh's own prompt, compacting gains nothing.
_BARE_PROMPT = 8192


class Reserve(NamedTuple):
    headroom_tokens: int
    max_tokens: int


def reserve_for(model: ModelFacts, usual_headroom: int | None) -> Reserve | None:
    """None where dsh's own figure, or the user's, will do."""
    reply = model.max_tokens or 0
    if not usual_headroom or not model.context_window or (room := model.context_window - reply) >= 2 * usual_headroom:
        return None
    headroom = math.ceil(max(room / 4, min(_LEAST_HEADROOM - reply, room - _BARE_PROMPT), 1))
    return Reserve(headroom, reply or headroom)
