"""Notes in a thread's log what waits for the user, so that a report can list it even after a kill."""

import contextlib
import uuid

from dsh_acp_commands.dsh.calls import GoalCalls
from dsh_acp_commands.dsh.launch import DshUnavailable
from dsh_acp_commands.dsh.link import DshRefused
from dsh_acp_commands.dsh.report_values import Need


class Needs:
    def __init__(self, calls: GoalCalls) -> None:
        self._calls = calls

    async def open(self, markdown: str, *, is_met_by_a_message: bool = False) -> Need:
        need = Need(id=uuid.uuid4().hex[:12], text=markdown, is_met_by_a_message=is_met_by_a_message)
        await self._record(need)
        return need

    async def reword(self, need: Need, markdown: str) -> None:
        await self._record(need.replacing(text=markdown))

    async def close(self, need: Need) -> None:
        await self.reword(need, "")

    async def _record(self, need: Need) -> None:
        with contextlib.suppress(DshRefused, DshUnavailable):  # The thread has closed, and its question with it.
            await self._calls.record_need(need=need)
