"""Decides what becomes of a change to git's hooks or settings, from what ran when it was written. No I/O."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from dsh_acp_commands.changes.authorship import likeliest
from dsh_acp_commands.changes.record import Author
from dsh_acp_commands.changes.running.spans import Span


class Fate(StrEnum):
    GOES_BACK = "goes back"
    """It surely was the agent's."""
    GOES_BACK_UNLESS_CLAIMED = "goes back unless claimed"
    """It may be the user's, and a call was running."""
    STAYS_UNLESS_DISOWNED = "stays unless disowned"
    """It may be the user's, and only a job can have written it."""
    STAYS_AND_IS_NAMED = "stays and is named"
    STAYS = "stays"


class Writing(NamedTuple):
    time_ns: int
    may_be_earlier: bool
    """The time is that of a whole file or folder, which somebody else may have written afterwards."""
    was_moved_in: bool
    """It is older than our last look, which did not see it, so its time tells nothing."""


class Judgement(NamedTuple):
    fate: Fate
    suspect: Span | None = None


def judge(writing: Writing, spans: Sequence[Span], now_ns: int, quick_ns: float, tick_ns: int) -> Judgement:
    """`spans` are those that can write the file, and have been open since we last looked."""
    begun = [span for span in spans if writing.was_moved_in or span.started_ns - tick_ns <= writing.time_ns]
    running = [span for span in begun if writing.was_moved_in or span.had_not_ended(writing.time_ns)]
    suspects, author = likeliest(running, now_ns, quick_ns)
    confined = [span for span in running if not span.is_approved]
    if not confined:
        earlier = [span for span in begun if not span.is_approved and writing.may_be_earlier]
        return Judgement(Fate.STAYS_AND_IS_NAMED, earlier[0]) if earlier else Judgement(Fate.STAYS)

    approved_calls = [span for span in running if span.is_approved and not span.is_job]
    if approved_calls and all(span.is_job for span in confined):
        # A file tool's write names its file. What a command wrote cannot be told from what the job beside it did.
        is_known = any(not span.command for span in approved_calls)
        return Judgement(Fate.STAYS if is_known else Fate.STAYS_AND_IS_NAMED, confined[0])
    if author is Author.THREAD and not approved_calls and not writing.was_moved_in:
        return Judgement(Fate.GOES_BACK, suspects[0])
    suspect = min(confined, key=lambda span: (span.is_job, not span.counts_as_a_call))
    return Judgement(Fate.GOES_BACK_UNLESS_CLAIMED if suspect.counts_as_a_call else Fate.STAYS_UNLESS_DISOWNED, suspect)
