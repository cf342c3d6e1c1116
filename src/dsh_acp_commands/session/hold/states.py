"""A session's hold on its thread in dsh, and every way in which that changes."""

from enum import Enum, auto


class Hold(Enum):
    WAITING = auto()
    """dsh has not opened it yet. A new thread is shown from memory meanwhile."""
    READING = auto()
    """Somebody else may hold it, and may have added to it."""
    OWNED = auto()
    """We have dsh's lock. Only now can anything be written."""
    LOST = auto()
    """dsh crashed while we had it."""
    ASLEEP = auto()
    """We closed it in dsh, so that dsh could end. Somebody else may have taken it since."""
    CLOSED = auto()


class Cause(Enum):
    TAKEN = auto()
    READ = auto()
    HANDED_OVER = auto()
    CRASHED = auto()
    SLEPT = auto()
    CLOSED = auto()


_NEXT = {
    Hold.WAITING: {Cause.TAKEN: Hold.OWNED, Cause.READ: Hold.READING, Cause.CRASHED: Hold.LOST},
    Hold.READING: {Cause.TAKEN: Hold.OWNED, Cause.CRASHED: Hold.READING},
    Hold.OWNED: {Cause.HANDED_OVER: Hold.READING, Cause.CRASHED: Hold.LOST, Cause.SLEPT: Hold.ASLEEP},
    Hold.ASLEEP: {Cause.TAKEN: Hold.OWNED, Cause.CRASHED: Hold.ASLEEP},
    Hold.LOST: {Cause.TAKEN: Hold.OWNED, Cause.CRASHED: Hold.LOST},
}


def after(hold: Hold, cause: Cause) -> Hold:
    """Raises KeyError for a change that cannot happen."""
    return Hold.CLOSED if hold is Hold.CLOSED or cause is Cause.CLOSED else _NEXT[hold][cause]
