"""The few facts that dsh gives only in English. The tests meet each pattern in the real dsh."""

import re
from typing import NamedTuple

_ESCALATION = re.compile(r"escalate sandbox to (\S+): (.*)", re.DOTALL)
_SHELL_NOTE = re.compile(r"^\[(?:sandbox|timed out|stopped|killed by|still running)\b.*$", re.MULTILINE)


class Escalation(NamedTuple):
    level: str
    justification: str


def escalation_in(reason: str) -> Escalation | None:
    found = _ESCALATION.fullmatch(reason)
    return Escalation(found[1], found[2]) if found else None


def shell_notes(output: str) -> list[str]:
    """What dsh adds to a command's result, and so is missing from the output that streamed."""
    return _SHELL_NOTE.findall(output[-2000:])
