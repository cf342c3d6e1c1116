"""Carries out what the turn state machine decides. Each slow step is a task that reports back through the inbox."""

import asyncio
import contextlib
import itertools
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import assert_never

from dsh_acp_commands import deadlines
from dsh_acp_commands.dsh.launch import DshUnavailable
from dsh_acp_commands.dsh.link import DshRefused
from dsh_acp_commands.dsh.thread import NOT_STORED
from dsh_acp_commands.dsh.values import Job
from dsh_acp_commands.protocol.updates import StopReason
from dsh_acp_commands.session import turns
from dsh_acp_commands.session.admission import Admission, Request
from dsh_acp_commands.session.hold.holder import Holder
from dsh_acp_commands.session.hold.states import Hold
from dsh_acp_commands.session.parts import Parts
from dsh_acp_commands.session.reviving import Reviver
from dsh_acp_commands.session.tasks import Tasks
from dsh_acp_commands.view.markdown import inline
from dsh_acp_commands.view.notices import jobs_ended, not_stored


class NotStopped(Exception):
    def __init__(self, refusal: DshRefused) -> None:
        super().__init__(
            f"dsh could not stop: {str(refusal).rstrip('.')}. It may still be working. "
            "Close the thread or restart the agent to end that."
        )


@dataclass
class _Ticket:
    request: Request
    outcome: asyncio.Future[turns.Outcome]
    admission: asyncio.Task[None] | None = None


class Conductor:
    def __init__(self, holder: Holder, parts: Parts, tasks: Tasks, admission: Admission, reviver: Reviver) -> None:
        self._calls = holder.thread.calls
        self._holder = holder
        self._parts = parts
        self._inbox = parts.inbox
        self._tasks = tasks
        self._admission = admission
        self._reviver = reviver
        self._is_taken_over = False
        self._tickets: dict[int, _Ticket] = {}
        self._numbers = itertools.count()
        self._stopping: asyncio.Task[None] | None = None

    @property
    def has_prompts(self) -> bool:
        return bool(self._tickets)

    async def serve(self, request: Request) -> StopReason:
        """Returns the stop reason. Being cancelled, as by `$/cancel_request`, stops the work first."""
        number = next(self._numbers)
        ticket = self._tickets[number] = _Ticket(request, asyncio.get_running_loop().create_future())
        self._inbox.put(turns.Submitted(number, request.waits))
        if self._parts.loaded and (request.steers or not request.waits):
            self._parts.loaded.goals.waiter.wake()
        try:
            await asyncio.shield(ticket.outcome)
        except asyncio.CancelledError:
            self._inbox.put(turns.Cancelled(number))
            await asyncio.shield(ticket.outcome)
        outcome = ticket.outcome.result()
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    async def stop_all(self, *, is_taken_over: bool = False) -> None:
        """Also work that no prompt is open for. Returns once that has ended."""
        self._is_taken_over = is_taken_over
        self._inbox.put(turns.Cancelled())
        await self._inbox.caught_up()
        if self._stopping:
            await asyncio.wait([self._stopping])
        await self._inbox.caught_up()
        self._is_taken_over = False

    def carry_out(self, effect: turns.Admit | turns.Abort | turns.Watch | turns.Stop | turns.Answer) -> None:
        match effect:
            case turns.Admit(number):
                self._tickets[number].admission = self._tasks.spawn(self._admit(number))
            case turns.Abort(number):
                self._tasks.spawn(self._abort(number, self._cancel_admissions([number])))
            case turns.Watch():
                self._tasks.spawn(self._watch(effect))
            case turns.Stop(epoch):
                self._stopping = self._tasks.spawn(self._stop(epoch, self._cancel_admissions(list(self._tickets))))
            case turns.Answer(number, outcome):
                self._tickets.pop(number).outcome.set_result(outcome)
            case _:
                assert_never(effect)

    def _cancel_admissions(self, numbers: list[int]) -> list[asyncio.Task[None]]:
        admissions = (self._tickets[number].admission for number in numbers)
        return [task for task in admissions if task and task.cancel()]

    async def _admit(self, number: int) -> None:
        request = self._tickets[number].request
        outcome: turns.Outcome | None
        try:
            working = await self._admission.admit(number, request)
            outcome = None if working and not request.steers else "end_turn"
        except Exception as error:
            outcome = error
        self._inbox.put(turns.Admitted(number, outcome))

    async def _abort(self, number: int, admissions: list[asyncio.Task[None]]) -> None:
        await asyncio.gather(*admissions, return_exceptions=True)
        failure = await self._have_dsh_stop(lambda: self._calls.abort(ticket=number))
        self._inbox.put(turns.Admitted(number, failure or "cancelled"))

    async def _watch(self, watch: turns.Watch) -> None:
        await_goal = not (watch.attended and self._parts.options.background_goals)
        settled = None
        while not settled:
            try:
                settled = turns.Settled(watch.epoch, await self._until_settled(await_goal=await_goal))
            except (DshUnavailable, DshRefused) as error:
                if not await self._reviver.goes_on():
                    settled = turns.Settled(watch.epoch, failure=error)
        self._inbox.put(settled)

    async def _until_settled(self, *, await_goal: bool) -> bool:
        """Returns whether a goal goes on in the background."""
        goes_on = await self._calls.settle(await_goal=await_goal)
        # A job that ends while the user is asked something can begin another turn, so dsh has the last word.
        while not goes_on and await self._end_prompt():
            goes_on = await self._calls.settle(await_goal=await_goal)
        if not goes_on and not self._is_stopping():
            await self._report()
        return goes_on

    def _is_stopping(self) -> bool:
        return self._stopping is not None and not self._stopping.done()

    async def _report(self, stopped_because: str = "") -> None:
        if self._holder.state.is_report_due:
            await self._inbox.caught_up()  # The turn's end, which may be the cause, is known only then.
        if self._parts.loaded and self._holder.hold is Hold.OWNED:
            await self._parts.loaded.endings.after_work(stopped_because)

    async def _stop(self, epoch: int, admissions: list[asyncio.Task[None]]) -> None:
        if self._parts.loaded:
            self._parts.loaded.stop_asking()
        await self._reviver.give_up()
        await asyncio.gather(*admissions, return_exceptions=True)
        failure = await self._have_dsh_stop(self._calls.stop)
        await self._end_prompt()
        with contextlib.suppress(DshUnavailable, DshRefused):  # The next holder of the thread writes the report.
            await self._report(self._cause_of_the_stop())
        if failure:
            self._inbox.note(f"**Error:** {inline(str(failure))}")  # No prompt may be open to carry it.
        self._inbox.put(turns.Settled(epoch, goes_on=failure is not None, failure=failure))

    def _cause_of_the_stop(self) -> str:
        if self._parts.is_closing:
            return "the thread was closed."
        if self._is_taken_over and not self._parts.editor.client.carries_an_away_goal:
            return "another window took the thread over."
        return "you stopped it."

    async def _end_prompt(self) -> bool:
        """Returns whether there was anything to do."""
        return bool(self._parts.loaded and await self._parts.loaded.end_prompt())

    async def _have_dsh_stop(self, stop: Callable[[], Awaitable[list[Job] | None]]) -> NotStopped | None:
        try:
            if self._holder.hold is Hold.OWNED and (ended := await asyncio.wait_for(stop(), deadlines.STOP)):
                self._inbox.note(jobs_ended(ended, "when you pressed Stop"))
        except TimeoutError:
            self._inbox.note(
                f"dsh has not finished stopping after {deadlines.STOP:g} seconds. If it stays busy, restart the agent."
            )
        except DshRefused as error:
            if error.kind != NOT_STORED:
                return NotStopped(error)
            self._inbox.note(inline(not_stored(str(error))))
        except DshUnavailable:
            pass  # A thread that has gone has stopped.
        return None
