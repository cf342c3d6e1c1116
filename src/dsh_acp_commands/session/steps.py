"""Answers for all features at once when an agent is about to ask the model, or has had trouble with it."""

from collections.abc import Awaitable, Callable

from dsh_acp_commands.dsh import events
from dsh_acp_commands.dsh.asks import Recovery, ReplyFlawed, RequestFailed, StepAnswer, StepStarting
from dsh_acp_commands.dsh.thread import Thread
from dsh_acp_commands.faults.reminders import after_summary
from dsh_acp_commands.faults.repeats import Repeats
from dsh_acp_commands.faults.retrying import Retrier
from dsh_acp_commands.goals.keeper import GoalKeeper
from dsh_acp_commands.session.questions import Questioner
from dsh_acp_commands.view.for_model import notice
from dsh_acp_commands.view.markdown import code


class Steps:
    def __init__(
        self, thread: Thread, goals: GoalKeeper, news_for: Callable[[str], Awaitable[list[str]]], user: Questioner
    ) -> None:
        """`news_for` gives what an agent should hear of its files."""
        self._thread, self._goals, self._news_for, self._user = thread, goals, news_for, user
        self._repeats, self._retrier = Repeats(thread.id), Retrier(thread.id, self._note)

    def follow(self, event: events.Event) -> None:
        self._repeats.follow(event)
        if not isinstance(event, events.TimeSpent):
            return
        is_waiting = self._user.open_questions or self._retrier.open_pauses or self._goals.waiter.is_waiting
        if is_waiting or not event.run.is_running:
            self._goals.pause(event.run)

    async def before(self, step: StepStarting) -> StepAnswer:
        is_own = step.agent == self._thread.id
        if stuck := self._repeats.stuck_on(step):
            what = f"kept repeating {', '.join(map(code, stuck))}, with the same results"
            if not (is_own and step.run and step.run.is_running):
                who, way_on = ("The model", " Send a message to go on.") if is_own else ("A subagent", "")
                await self._note(f"**{who} was stopped**, because it {what}.{way_on}")
                return StepAnswer(
                    notices=[notice(f"You were stopped, because you {what}. Try another way.")], stops=True
                )
            self._goals.must_pause(f"the model {what}.")
        of_goal = await self._goals.before_step(step, is_own=is_own)
        window = self._thread.state.model.context_window
        reminders = after_summary(step.summarised, window) if step.summarised else []
        return StepAnswer(notices=[*reminders, *await self._news_for(step.agent), *of_goal])

    async def after_trouble(self, trouble: ReplyFlawed | RequestFailed) -> Recovery:
        if trouble.run and await self._goals.pause_if_due(trouble.run):
            return Recovery()
        if isinstance(trouble, ReplyFlawed):
            return await self._retrier.after_flaw(trouble)
        return await self._retrier.after_failure(trouble)

    async def _note(self, markdown: str) -> None:
        await self._thread.calls.record_note(text=markdown)
