"""Pauses a goal that has spent its budget or gets nowhere, and tells both sides its terms.

The budget is judged before each step, a subagent's too, before each new try of a request, and while we wait.
"""

import asyncio
import contextlib
from collections.abc import Callable, Coroutine

from dsh_acp_commands.access.store import AccessFile, RulesUnusable
from dsh_acp_commands.dsh import events, tools
from dsh_acp_commands.dsh.asks import StepStarting
from dsh_acp_commands.dsh.calls import GoalCalls
from dsh_acp_commands.dsh.goal_values import Budget, GoalFacts, GoalRun
from dsh_acp_commands.goals import budget
from dsh_acp_commands.view.for_model import notice
from dsh_acp_commands.view.markdown import code, fence, headline, inline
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
        spawn: Callable[[Coroutine[None, None, None]], asyncio.Task[None]],
    ) -> None:
        self._calls, self._access, self._spawn = calls, access, spawn
        self.run_number: int | None = None
        self._pausing: asyncio.Task[None] | None = None
        self._pause_for: str | None = None
        self._paused_for = ""
        self._told = ""
        """What the model last heard of the goal's terms, or of its pause."""
        self._idle_rounds, self._last_words = 0, ""

    def follow(self, event: events.Event) -> None:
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
        if not (run := step.run):
            return self._unless_told(_of_a_pause(self._paused_for)) if step.is_goal_paused else []
        check = None
        with contextlib.suppress(RulesUnusable):  # The user has been told, and the goal cannot complete.
            check = (await asyncio.to_thread(self._access.read)).check
        if run.number != self.run_number:
            self.run_number, self._idle_rounds = run.number, 0
            self._pause_for, self._paused_for, self._told, self._last_words = None, "", "", ""
            await self._calls.record_note(text=_terms(check, run.budget))
        if step.starts_round and self._idle_rounds >= MOST_IDLE_ROUNDS:
            waiting = f"It last said: “{inline(headline(self._last_words[-1200:], 1200))}”" * bool(self._last_words)
            self.must_pause(f"the model called no tool for {MOST_IDLE_ROUNDS} rounds. {waiting}".strip())
        if await self.pause_if_due(run) or not is_own:
            return []
        of_idling = [_IDLE] if step.starts_round and self._idle_rounds == MOST_IDLE_ROUNDS // 2 else []
        return of_idling + (self._unless_told(_of_the_check(check, step.blocks_from_round)) if check else [])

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
        why = self._paused_for = self._pause_for or budget.why_spent(run)
        self._pause_for = None
        if run.is_running:
            await self._calls.record_goal(facts=GoalFacts(paused_for=why, **dict(run.spent)))
        else:
            await self._calls.record_note(text=f"**The goal's subagents were stopped:** {why}")
        if ended := await self._calls.stop_run():
            await self._calls.record_note(text=jobs_ended(ended, "when the goal was paused"))

    def _unless_told(self, text: str) -> list[str]:
        told, self._told = self._told, text
        return [] if told == text else [text]


def _terms(check: str | None, limit: Budget) -> str:
    done = f"when {code(headline(check, 200))} passes" if check else "when the model says so (`/check` sets a check)"
    bound = f"Its budget is {words}." if (words := budget.in_words(limit)) else "It has no budget (`/budget` sets one)."
    return f"The goal is done {done}. {bound}"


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
