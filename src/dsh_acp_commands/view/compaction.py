"""Shows a compaction: as one where the client knows them, as a card elsewhere."""

from dsh_acp_commands.protocol.clients import Client
from dsh_acp_commands.protocol.updates import Card, CardChange, Compaction, Heading, Text, Update
from dsh_acp_commands.view.markdown import clip, literal


class Compactions:
    def __init__(self, client: Client) -> None:
        self._native = client.compaction
        self._running: str | None = None
        self.summary = ""

    def start(self, compaction_id: str) -> list[Update]:
        # The log has no end for one that a crash cut short.
        earlier = self.end("Cancelled.", was_stopped=True)
        self._running, self.summary = compaction_id, ""
        if self._native:
            return [*earlier, Compaction(compaction_id, "in_progress")]
        return [*earlier, Card(compaction_id, Heading("Compacting the conversation", "think"), "in_progress")]

    def end(self, error: str | None, *, was_stopped: bool) -> list[Update]:
        compaction_id, self._running = self._running, None
        if compaction_id is None:
            return []
        summary = clip(self.summary)
        if not self._native:
            text = summary if error is None else "Cancelled." if was_stopped else literal(error)
            return [CardChange(compaction_id, status="failed" if error else "completed", content=[Text(text)])]
        if error is None:
            return [Compaction(compaction_id, "completed", summary)]
        if was_stopped:
            return [Compaction(compaction_id, "cancelled")]
        return [Compaction(compaction_id, "failed", error=error)]
