"""What happens when a goal's run begins: the user reads its terms, and we note how the project then is."""

import asyncio

from dsh_acp_commands.access.project_programs import KnownPrograms
from dsh_acp_commands.changes.recorder import Recorder
from dsh_acp_commands.dsh.calls import GoalCalls
from dsh_acp_commands.dsh.goal_values import Budget, GoalStart
from dsh_acp_commands.goals import budget
from dsh_acp_commands.goals.proof import from_git
from dsh_acp_commands.protocol.clients import Client
from dsh_acp_commands.view.markdown import code, headline


class Beginning:
    def __init__(
        self, calls: GoalCalls, recorder: Recorder, programs: KnownPrograms, client: Client, is_in_background: bool
    ) -> None:
        self._calls = calls
        self._recorder = recorder
        self._programs = programs
        self._how_to_stop = _how_to_stop(client, is_in_background=is_in_background)
        self._may_mention_away = not client.is_run
        self._start: GoalStart | None = None

    async def begin_run(self, check: str | None, limit: Budget) -> None:
        total = await self._calls.goal_total()
        mentions_away = self._may_mention_away and not total.has_run_before
        await self._calls.record_note(text=self._first_line(check, limit, mentions_away=mentions_away))
        self._start = total.start
        if not self._start:
            self._start = await self._as_it_is(check, total.created_ms)
            await self._calls.record_start(start=self._start)

    def hold_programs_to_the_goal(self) -> None:
        """A message in the middle of a goal must not make the goal's own programs known."""
        if self._start:
            self._programs.known = self._start.programs

    async def _as_it_is(self, check: str | None, since_ms: float) -> GoalStart:
        start = await self._recorder.consult(lambda journal: from_git.start_of(journal, since_ms)) if check else None
        return (start or GoalStart()).replacing(programs=await asyncio.to_thread(self._programs.as_last_noted, check))

    def _first_line(self, check: str | None, limit: Budget, *, mentions_away: bool) -> str:
        until = f"{code(headline(check, 200))} passes" if check else "the model says that it is done"
        words = budget.in_words(limit)
        within = f"for at most {words}" if words else "with no budget"
        away = " `/away` runs a goal that outlives the editor." if mentions_away else ""
        return f"The goal runs until {until}, {within}. {self._how_to_stop}{away}"


def _how_to_stop(client: Client, *, is_in_background: bool) -> str:
    if client.carries_an_away_goal:
        return "It goes on if you close the editor. Stop or `/goal pause` pauses it."
    if client.is_run:
        return "Ctrl-C pauses it."
    return "`/goal pause` pauses it." if is_in_background else "Stop pauses it."
