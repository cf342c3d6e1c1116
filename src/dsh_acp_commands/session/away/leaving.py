"""Hands a thread's goal to a process of its own, after saying all that the user should know before they go."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import Any

from dsh_acp_commands import invocation
from dsh_acp_commands.dsh import tools
from dsh_acp_commands.dsh.launch import DshUnavailable
from dsh_acp_commands.dsh.link import DshRefused
from dsh_acp_commands.session.away.order import Order, blocks_of
from dsh_acp_commands.session.away.process import GoalProcess, TiedToTheEditor
from dsh_acp_commands.session.away.watching import Watcher
from dsh_acp_commands.session.hold.handover import HeldElsewhere
from dsh_acp_commands.session.hold.holder import Holder
from dsh_acp_commands.session.hold.letting_go import LettingGo
from dsh_acp_commands.session.hold.taking import Taker
from dsh_acp_commands.session.parts import Parts
from dsh_acp_commands.view.markdown import code, fence, first_of, headline, inline
from dsh_acp_commands.view.notices import job_names, running_jobs
from dsh_acp_commands.view.prompt import Prompt
from dsh_acp_commands.view.replies import Refused

_LOOK_SECONDS = 0.05
_MOST_NAMED = 5


class Away:
    def __init__(self, holder: Holder, taker: Taker, letting_go: LettingGo, parts: Parts, servers: list[Any]) -> None:
        self._holder = holder
        self._taker = taker
        self._letting_go = letting_go
        self._parts = parts
        self._thread = parts.thread
        self._servers = servers

    async def leave(self, objective: str | None, prompt: Prompt, reply: Callable[[str], Awaitable[None]]) -> str | None:
        """Returns a refusal, or else nothing once the goal has ended."""
        features = await self._parts.features()
        if not await features.may_start_sandbox(self._thread.state.level):
            return Refused("The goal was not started, because its commands could not run.")
        line = f"/goal {objective or 'resume'}"
        cautions = await self._cautions()
        command = [word for word in self._parts.options.own_command if word != "--background-goals"]
        try:
            process = GoalProcess(command, self._thread.id, self._thread.cwd)
        except TiedToTheEditor:
            return Refused(self._way_by_a_terminal(command, line))
        except OSError as error:
            return Refused(f"The goal was not started, because its process could not be: {inline(str(error))}.")
        order = None
        try:
            await reply("\n".join(f"- {each}" for each in cautions))
            await self._letting_go.leave()
            order = Order(folders=self._parts.folders, servers=self._servers, prompt=blocks_of(line, prompt))
        finally:
            process.send(order)
        await self.watch(process)
        return None

    async def watch(self, starting: GoalProcess | None = None) -> None:
        watcher = Watcher(self._holder, self._taker, self._parts)
        try:
            await self._until_started(starting, watcher)
            await watcher.until_the_end()
        except asyncio.CancelledError:
            if not self._parts.is_closing:
                await self._stop(starting, watcher)
            raise
        if starting and not watcher.has_shown_anything:
            await starting.ended.wait()
            self._parts.tally.error = f"The goal was not started: {starting.error}"
            self._parts.inbox.note(f"**The goal was not started:** {inline(starting.error)}")

    async def _until_started(self, process: GoalProcess | None, watcher: Watcher) -> None:
        while process and not process.ended.is_set() and not await watcher.is_running():
            await asyncio.sleep(_LOOK_SECONDS)

    async def _stop(self, starting: GoalProcess | None, watcher: Watcher) -> None:
        await self._until_started(starting, watcher)
        try:
            if await watcher.is_running():
                await self._holder.handover.stop_elsewhere(self._thread.id)
        except HeldElsewhere as error:
            self._parts.inbox.note(f"**The goal may still be running.** {error}")
        with contextlib.suppress(DshRefused, DshUnavailable):
            await watcher.show_news()

    async def _cautions(self) -> list[str]:
        features = await self._parts.features()
        check = (await features.rules()).check
        budget = await self._thread.calls.budget()
        cautions = []
        if not check:
            cautions.append("There is **no check**, so the model alone decides that it is done. `/check` sets one.")
        if not any(dict(budget).values()):
            cautions.append("There is **no budget**. `/budget` sets one.")
        if self._thread.state.level in (tools.NO_SANDBOX, None):
            cautions.append("There is **no sandbox**, so the model can change any file that you can.")
        if unsaved := await features.checks.unsaved(check or "", is_thorough=True):
            cautions.append(f"It sees only the disk, and so not the **unsaved text** in {unsaved}.")
        if jobs := running_jobs(await self._thread.calls.jobs()):
            cautions.append(f"These jobs end now: {job_names(jobs)}.")
        if grants := features.gatekeeper.answers_for_this_thread:
            names = first_of([code(headline(each)) for each in grants], _MOST_NAMED)
            cautions.append(f"What you allowed “for this thread” lapses, and is refused from now on: {names}.")
        return cautions

    def _way_by_a_terminal(self, command: list[str], line: str) -> str:
        to_paste = invocation.to_paste([*command, "run", "--thread", self._thread.id, line])
        return (
            "**The goal was not started**, because the system would end its process with this editor. "
            f"Run this in a terminal of its own, in {code(self._thread.cwd)}:\n\n{fence(to_paste)}"
        )
