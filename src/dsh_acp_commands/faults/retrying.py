"""Decides whether a flawed reply or a failed request gets another try, and what each side hears of it."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from dsh_acp_commands import deadlines
from dsh_acp_commands.dsh import wording
from dsh_acp_commands.dsh.asks import Recovery, ReplyFlawed, RequestFailed, Trouble
from dsh_acp_commands.dsh.values import Failure
from dsh_acp_commands.view.for_model import notice, quoted
from dsh_acp_commands.view.markdown import duration, headline, inline

MOST_TRIES = 3
_CUT_STREAMS = ("STREAM_CLOSED", "MALFORMED_RESPONSE")
# An error inside a stream has no status, so dsh cannot tell its kind.
_UNCLASSIFIED = "PI_AI_ERROR"
_OUTAGES = ("RATE_LIMIT", "SERVER", "TIMEOUT", "TRANSPORT", "EMPTY_RESPONSE", _UNCLASSIFIED, *_CUT_STREAMS)
_STATUSES_THAT_PASS = (408, 425, 429)

# What the user reads of each flaw, and what the model does.
_FLAWS = {
    "broken-arguments": (
        "The model's tool call had broken arguments",
        "The arguments of your call of {tool} were not valid JSON, so no call of that reply ran. "
        "Call it again, with every quote and backslash inside a string escaped.",
    ),
    "call-as-text": (
        "The model wrote a tool call as text",
        "Your last reply had a tool call written as text, so nothing ran. Make the call through the tool interface.",
    ),
    "thought-alone": (
        "The model only thought, and gave no reply",
        "Your last reply held only reasoning. Now call a tool, or answer the user.",
    ),
    "loop": (
        "The model only repeated itself, and was cut short",
        "Your last reply only repeated itself, so it was cut off and dropped. Take the next step, or answer briefly.",
    ),
    "output-limit": (
        "The reply reached the model's output limit",
        "Your last reply was cut off at the output limit. Go on from there, and think and write less at a time.",
    ),
}
_CUT_CALL = (
    "Your call of {tool} was cut off at the output limit, so no call of that reply ran. "
    "Do the work in smaller calls. For a long file, write its start and add the rest with edits."
)
_FILTERED = (
    "The provider's content filter refused your last request, so nothing of that reply ran. "
    "Do not repeat what may have caused it, and tell the user if you cannot go on without it."
)
_CUT_STREAM = "The connection broke during your last reply, so it is lost and none of its calls ran. Give it again."


@dataclass
class _Streak:
    """An agent's troubles since its last good reply."""

    step: int
    tries: int = 0
    pauses: int = 0
    began: float = field(default_factory=time.monotonic)
    goes_on_in_next_step: bool = False


class Retrier:
    def __init__(self, thread_id: str, note: Callable[[str], Awaitable[None]]) -> None:
        self._thread_id, self._note = thread_id, note
        self._streaks: dict[str, _Streak] = {}
        self.open_pauses = 0

    async def after_flaw(self, flawed: ReplyFlawed) -> Recovery:
        streak, is_cut = self._streak_of(flawed), flawed.flaw == "output-limit"
        what, advice = _FLAWS[flawed.flaw]
        told = notice((_CUT_CALL if is_cut and flawed.tool else advice).format(tool=quoted(flawed.tool)))
        if is_cut and not flawed.run:
            return Recovery(notice=told if flawed.tool else None)
        if streak.tries >= MOST_TRIES:
            await self._say(flawed, f"**{what}**, also on {MOST_TRIES} more tries. Nothing of that reply ran.")
            return Recovery(notice=told)
        streak.goes_on_in_next_step = is_cut
        return await self._try_again(flawed, streak, what, told)

    async def after_failure(self, failed: RequestFailed) -> Recovery:
        streak, failure = self._streak_of(failed), failed.failure
        if wording.is_content_filter(failure):
            return Recovery(notice=notice(_FILTERED))
        if failed.has_own_policy or not _may_pass(failure):
            return Recovery()
        if failure.code in _CUT_STREAMS and streak.tries < MOST_TRIES:
            return await self._try_again(failed, streak, "The reply broke off", notice(_CUT_STREAM))
        return Recovery(tries_again=bool(failed.run) and await self._wait_out(failed, streak))

    async def _try_again(self, trouble: Trouble, streak: _Streak, what: str, told: str) -> Recovery:
        streak.tries += 1
        await self._say(trouble, f"**Retry {streak.tries} of {MOST_TRIES}.** {what}.")
        return Recovery(tries_again=True, notice=told)

    async def _wait_out(self, failed: RequestFailed, streak: _Streak) -> bool:
        """Returns whether there was time left for a pause. Stop withdraws the question, and so ends it."""
        left = deadlines.OUTAGE - (time.monotonic() - streak.began)
        asked = failed.retry_after_seconds or wording.seconds_asked_for(failed.failure)
        if left <= asked:
            return False
        pause = max(asked, min(deadlines.FIRST_PAUSE * 2**streak.pauses, deadlines.LONGEST_PAUSE, left))
        streak.pauses += 1
        reason = inline(headline(failed.failure.message, 160))
        await self._say(failed, f"**Retry in {duration(pause)}**, for up to {duration(left)} more: {reason}")
        self.open_pauses += 1
        try:
            await asyncio.sleep(pause)
        finally:
            self.open_pauses -= 1
        return True

    def _streak_of(self, trouble: Trouble) -> _Streak:
        streak = self._streaks.get(trouble.agent)
        if not streak or trouble.step > streak.step + streak.goes_on_in_next_step:
            streak = self._streaks[trouble.agent] = _Streak(trouble.step)
        streak.step, streak.goes_on_in_next_step = trouble.step, False
        return streak

    async def _say(self, trouble: Trouble, line: str) -> None:
        await self._note(line if trouble.agent == self._thread_id else f"In a subagent: {line}")


def _may_pass(failure: Failure) -> bool:
    """A refused key, request or balance would be refused again."""
    if wording.is_limit_for_a_minute(failure):
        return True
    status = wording.status_of(failure) if failure.code == _UNCLASSIFIED else failure.status or 0
    is_refusal = 400 <= status < 500 and status not in _STATUSES_THAT_PASS
    return failure.code in _OUTAGES and not is_refusal and not wording.is_window_exceeded(failure)
