"""Pauses a goal that has spent its budget or gets nowhere, and tells both sides its terms.

The budget is judged before each step, a subagent's too, before each new try of a request, and while we wait.
"""

import asyncio
import contextlib
import time
from collections.abc import Callable, Coroutine

from dsh_acp_commands.access.store import AccessFile, RulesUnusable
from dsh_acp_commands.changes.recorder import Recorder
from dsh_acp_commands.dsh import events, tools
from dsh_acp_commands.dsh.asks import StepStarting
from dsh_acp_commands.dsh.calls import GoalCalls
from dsh_acp_commands.dsh.goal_values import GoalRun
from dsh_acp_commands.goals import budget
from dsh_acp_commands.goals.beginning import Beginning
from dsh_acp_commands.goals.waiting import JobWaiter
from dsh_acp_commands.view.for_model import notice
from dsh_acp_commands.view.markdown import fence, headline, inline
from dsh_acp_commands.view.notices import jobs_ended
from dsh_acp_commands.view.presentation import text_of
from dsh_acp_commands.view.thinking import without_thought

MOST_IDLE_ROUNDS = 4

_IDLE = notice(
    f"The goal pauses after {MOST_IDLE_ROUNDS} rounds in a row with no tool call. If you wait for a job, wait with "
    "job_output. If you need the user, use ask_user_question."
)


class GoalKeeper:
    def __init__(
        self,
        calls: GoalCalls,
        access: AccessFile,
        recorder: Recorder,
        beginning: Beginning,
        spawn: Callable[[Coroutine[None, None, None]], asyncio.Task[None]],
    ) -> None:
        self._calls = calls
        self._access = access
        self._beginning = beginning
        self._spawn = spawn
        self.waiter = JobWaiter(recorder, lambda text: calls.record_note(text=text))
        self.run_number: int | None = None
        self.paused_for = ""
        """Why we have paused this run, if we have."""
        self._pausing: asyncio.Task[None] | None = None
        self._pause_for: str | None = None
        self._told = ""
        """What the model last heard of the goal's terms, or of its pause."""
        self._idle_rounds = 0
        self._last_words = ""
        self._clock = 0.0, 0.0
        """The run's seconds at its last step, and our own clock then."""

    @property
    def seconds_spent(self) -> float:
        seconds, read_at = self._clock
        return seconds + time.monotonic() - read_at if read_at else 0

    def follow(self, event: events.Event) -> None:
        self.waiter.follow(event)
        match event:
            case events.GoalRound():
                self._idle_rounds += 1
            case events.UserMessage():
                self._idle_rounds = 0
            case events.Reply(failed=False):
                self._last_words = without_thought(text_of(event.blocks)).strip() or self._last_words
                if any(block.name not in (None, tools.GOAL_READER) for block in event.blocks):
                    self._idle_rounds = 0
            case events.CompactionSummary() | events.Undone():
                self._told = ""

    def must_pause(self, why: str) -> None:
        """It does so before its next step. `why` is in Markdown, and ends a sentence."""
        self._pause_for = why

    async def before_step(self, step: StepStarting, *, is_own: bool) -> list[str]:
        """Pauses the goal if it must not go on. Returns what the model should hear."""
        run = step.run
        if not run:
            return self._unless_told(_of_a_pause(self.paused_for)) if step.is_goal_paused else []
        self._clock = run.spent.seconds, time.monotonic()
        check = None
        with contextlib.suppress(RulesUnusable):  # The user has been told, and the goal cannot complete.
            check = (await asyncio.to_thread(self._access.read)).check
        is_first_step = run.number != self.run_number
        if is_first_step:
            await self._begin(run, check)
        self._beginning.hold_programs_to_the_goal()
        waits = is_own and step.starts_round and bool(step.jobs_of_the_goal) and not is_first_step
        if waits and self.waiter.has_patience_left:
            self._idle_rounds = 0
        if step.starts_round and self._idle_rounds >= MOST_IDLE_ROUNDS:
            self.must_pause(_of_idling(self._last_words))
        if await self.pause_if_due(run) or not is_own:
            return []
        told = await self.waiter.wait_for(step.jobs_of_the_goal) if waits else []
        if step.starts_round and self._idle_rounds == MOST_IDLE_ROUNDS // 2:
            told.append(_IDLE)
        return told + (self._unless_told(_of_the_check(check, step.blocks_from_round)) if check else [])

    async def _begin(self, run: GoalRun, check: str | None) -> None:
        self.run_number = run.number
        self.paused_for = self._told = self._last_words = ""
        self._pause_for = None
        self._idle_rounds = 0
        self.waiter.start_afresh()
        await self._beginning.begin_run(check, run.budget)

    async def pause_if_due(self, run: GoalRun) -> bool:
        if is_due := bool(self._pause_for or budget.why_spent(run)):
            # The pause withdraws the question that led to it, and so cancels whoever waits here.
            await asyncio.shield(self.pause(run))
        return is_due

    def pause(self, run: GoalRun) -> asyncio.Task[None]:
        if not self._pausing or self._pausing.done():
            self._pausing = self._spawn(self._pause(run))
        return self._pausing

    async def _pause(self, run: GoalRun) -> None:
        self.paused_for = self._pause_for or budget.why_spent(run)
        self._pause_for = None
        if not run.is_running:
            await self._calls.record_note(text=f"**The rest of the goal's work was stopped:** {self.paused_for}")
        if ended := await self._calls.stop_run():
            await self._calls.record_note(text=jobs_ended(ended, "when the goal was paused"))

    def _unless_told(self, text: str) -> list[str]:
        told, self._told = self._told, text
        return [] if told == text else [text]


def _of_idling(last_words: str) -> str:
    why = f"the model called no tool for {MOST_IDLE_ROUNDS} rounds."
    return f"{why} It last said: “{inline(headline(last_words[-1200:], 1200))}”" if last_words else why


def _of_the_check(check: str, blocks_from_round: int | None) -> str:
    return notice(
        "The goal completes only once the project's check passes. It runs by itself when you mark the goal complete:",
        fence(check),
        "Make it pass by doing the work, never by weakening what it tests. If you cannot, say what stands in the way. "
        f"You can mark the goal blocked from round {blocks_from_round or 1} on, and not before.",
    )


def _of_a_pause(why: str) -> str:
    return notice(
        f"The goal is paused, because {why}" if why else "The goal is paused.",
        "You cannot resume it. Only the user can, by typing /goal resume. "
        "Tell them so if they ask you to go on with it.",
    )
