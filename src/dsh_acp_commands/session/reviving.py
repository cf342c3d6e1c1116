"""Goes on with a goal after a crash of dsh, or reports that it cannot."""

import asyncio
import collections
import contextlib

from dsh_acp_commands.dsh.launch import DshUnavailable
from dsh_acp_commands.dsh.link import DshRefused
from dsh_acp_commands.session.hold.handover import HeldElsewhere
from dsh_acp_commands.session.hold.holder import Holder
from dsh_acp_commands.session.hold.states import Hold
from dsh_acp_commands.session.hold.taking import Taker
from dsh_acp_commands.session.model_gate import ModelGate
from dsh_acp_commands.session.parts import Parts
from dsh_acp_commands.session.tasks import Tasks
from dsh_acp_commands.signin.readiness import ModelUnusable
from dsh_acp_commands.view.for_model import notice
from dsh_acp_commands.view.projection import Projection
from dsh_acp_commands.view.prompt import BadPrompt, Prompt

MOST_REVIVALS = 3

_TOLD = notice(
    "The agent crashed and has been started again. Your last tool call may not have finished, and your background "
    "jobs have ended. Look at what is done before you repeat anything."
)


class Reviver:
    def __init__(self, holder: Holder, taker: Taker, gate: ModelGate, parts: Parts, tasks: Tasks) -> None:
        self._holder = holder
        self._taker = taker
        self._gate = gate
        self._parts = parts
        self._tasks = tasks
        self._crashes: collections.Counter[int | None] = collections.Counter()
        """By the number of the goal's run."""
        self._attempt: asyncio.Task[bool] | None = None

    async def goes_on(self) -> bool:
        """All who have met the same crash share one attempt."""
        if not self._attempt or self._attempt.done():
            self._attempt = self._tasks.spawn(self._try())
        attempt = self._attempt
        await asyncio.wait([attempt])
        return not attempt.cancelled() and attempt.result()

    async def give_up(self) -> None:
        if self._attempt and self._attempt.cancel():
            await asyncio.wait([self._attempt])

    async def _try(self) -> bool:
        await self._parts.inbox.caught_up()
        if self._holder.hold is Hold.LOST and self._holder.state.is_report_due:
            with contextlib.suppress(DshUnavailable, DshRefused, HeldElsewhere, BadPrompt, ModelUnusable):
                return await self._revive()
        return False

    async def _revive(self) -> bool:
        thread = self._parts.thread
        features = await self._parts.features()
        goal = self._holder.state.goal
        seconds = features.goals.seconds_spent
        run = features.goals.run_number
        self._crashes[run] += 1
        may_go_on = bool(goal and goal.activation == "armed") and self._crashes[run] <= MOST_REVIVALS
        self._parts.inbox.show(Projection.wrap_up)
        thread.supervisor.forget_crashes()
        async with self._taker.turn_to_write():
            await features.after_taking(self._holder.times_taken, is_reviving=True)
            if may_go_on:
                await thread.lost_jobs()
                await thread.fit_compaction()
                await self._gate.prepare_turn(Prompt())
                await thread.calls.record_note(text="**dsh crashed, and was started again.** The goal goes on.")
                if await thread.calls.resume_after_crash(seconds=seconds, told=_TOLD):
                    return True
            how_often = f" {self._crashes[run]} times" if self._crashes[run] > 1 else ""
            await features.endings.after_work(f"dsh crashed{how_often}.")
        return False
