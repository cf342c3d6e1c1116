"""Shows a compaction: as one where the client knows them, as a card elsewhere."""

from dsh_acp_commands.core.markdown import clip, literal
from dsh_acp_commands.core.updates import Client, Json, card_text, card_update, new_card, text_block


class Compactions:
    def __init__(self, client: Client) -> None:
        self._native = client.compaction
        self._running: str | None = None
        self.summary = ""

    def start(self, compaction_id: str) -> list[Json]:
        self._running, self.summary = compaction_id, ""
        if self._native:
            return [_native(compaction_id, "in_progress")]
        return [new_card(compaction_id, title="Compacting the conversation", kind="think", status="in_progress")]

    def end(self, error: str | None) -> list[Json]:
        compaction_id, self._running = self._running, None
        if compaction_id is None:
            return []
        summary = clip(self.summary)
        if not self._native:
            text = literal(error) if error else summary
            return [card_update(compaction_id, status="failed" if error else "completed", content=[card_text(text)])]
        if error is None:
            return [_native(compaction_id, "completed") | {"summary": [text_block(summary)]}]
        # dsh logs a cancelled compaction as one that failed with the abort's message.
        if "abort" in error.lower() or "cancel" in error.lower():
            return [_native(compaction_id, "cancelled")]
        return [_native(compaction_id, "failed") | {"error": error}]


def _native(compaction_id: str, status: str) -> Json:
    return {"sessionUpdate": "compaction_update", "compactionId": compaction_id, "status": status}
