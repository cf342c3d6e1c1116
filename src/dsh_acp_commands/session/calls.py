"""Leads the recorder and the git guard through the start and the end of each call, in the order that both need."""

import asyncio
import collections
from pathlib import Path

from dsh_acp_commands.access.git_guard.guard import GitGuard
from dsh_acp_commands.changes.recorder import Recorder
from dsh_acp_commands.dsh import tools
from dsh_acp_commands.dsh.asks import CallEnded, CallStarting, FileChanging, Start
from dsh_acp_commands.session.tasks import Tasks


class CallSequence:
    def __init__(self, thread_id: str, recorder: Recorder, guard: GitGuard) -> None:
        self._thread_id = thread_id
        self._recorder = recorder
        self._guard = guard
        self._agents: dict[int, str] = {}
        """Whose each call is that has started."""
        self._endings = Tasks()
        """dsh does not wait for the end of a job, or of a call that was stopped. The prompt's end does."""
        # The end of a call that is stopped at once must not overtake its start.
        self._in_order: dict[int, asyncio.Lock] = collections.defaultdict(asyncio.Lock)

    async def begin_prompt(self) -> None:
        self._guard.begin_prompt()
        await self._guard.look_if_anything_ran()
        await self._guard.deal_with_cases(self._thread_id)
        await self._recorder.begin_prompt()

    async def starting(self, call: CallStarting) -> Start:
        if call.name in tools.HARMLESS:
            return Start(awaits_end=False)
        async with self._in_order[call.call]:
            refusal = await self._look_before(call)
            if not refusal and await self._recorder.starting(call):
                self._agents[call.call] = call.agent
                return Start(awaits_end=True)
        del self._in_order[call.call]
        return Start(awaits_end=False, refusal=refusal)

    async def writing_a_guarded_file(self, change: FileChanging) -> None:
        """The user has agreed to it, so no job that runs meanwhile is to be suspected."""
        await self._guard.look()
        self._recorder.approve_write(change.call, Path(change.path))

    async def ended(self, call: CallEnded) -> None:
        await self._endings.spawn(self._end(call))

    async def _end(self, call: CallEnded) -> None:
        async with self._in_order[call.call]:
            span = self._recorder.end_span(call)
        agent = self._agents.get(call.call, self._thread_id)
        if not call.goes_on:
            self._in_order.pop(call.call, None)
            self._agents.pop(call.call, None)
        # The guard comes first, so that the scan does not record a tracked hook that has been put back.
        if span and span.folders:
            await self._guard.look()
        await self._recorder.record_end(call, span)
        await self._guard.deal_with_cases(agent, may_ask=not call.was_stopped)

    async def news_for(self, agent: str) -> list[str]:
        """A job that runs on is looked after before each step."""
        if self._recorder.spans.has_any:
            await self._guard.look()
            await self._guard.deal_with_cases(agent)
        return self._guard.take_news(agent)

    async def end_prompt(self) -> bool:
        """Returns whether there was anything to do."""
        endings = list(self._endings)
        if endings:
            await asyncio.wait(endings)
        has_jobs = self._recorder.spans.end_prompt()
        if has_jobs:
            await self._guard.look()
        await self._guard.deal_with_cases(self._thread_id)
        return has_jobs or bool(endings)

    async def end_all(self) -> None:
        """For when the thread has closed, or dsh has gone."""
        spans = self._recorder.spans.cut_all_short()
        self._in_order.clear()
        self._agents.clear()
        await self._guard.leave(must_look=bool(spans))
        self._recorder.record_all_ends(spans)

    async def _look_before(self, call: CallStarting) -> str | None:
        only_reads = call.name in tools.JOB_READERS or (call.name in tools.SHELLS and call.level == tools.READ_ONLY)
        if only_reads:
            return None
        if call.level == tools.NO_SANDBOX:
            await self._guard.look_if_anything_ran()
            await self._guard.deal_with_cases(call.agent)
            return None
        return await self._guard.refusal_of(call.command or call.name, call.agent)
