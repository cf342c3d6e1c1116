"""A budget as the user types it. No I/O."""

import re
import unicodedata

from dsh_acp_commands.dsh.values import Budget, Spent
from dsh_acp_commands.view.markdown import code, duration

USAGE = "`/budget 500k` or `/budget 2M` limits the tokens, and `/budget 30min` or `/budget 2h` the time."

_FEWEST_BARE_TOKENS = 1000
_TOKENS = {"": 1, "k": 1000, "K": 1000, "M": 10**6, "万": 10**4}
_SECONDS = {"s|secs?|seconds?|秒": 1, "mins?|minutes?|分钟?": 60, "h|hrs?|hours?|小时": 3600}


class BadLimit(Exception):
    """The message is in Markdown, and gives the right spelling."""


def parse(typed: str) -> Budget:
    text = unicodedata.normalize("NFKC", typed)
    found = re.fullmatch(r"((?:\d{1,3}(?:[,_]\d{3}){1,3}|\d{1,12})(?:\.\d{1,6})?)\s*(\D*?)\s*(?i:tokens?)?", text)
    number, unit = (float(re.sub("[,_]", "", found[1])), found[2]) if found else (0, "")
    if found and unit == "m":
        raise BadLimit(
            f"{code(text)} can mean two things. Write {code(found[1] + 'min')} for minutes, "
            f"or {code(found[1] + 'M')} for million tokens."
        )
    if found and 0 < number < _FEWEST_BARE_TOKENS and text == found[1]:
        raise BadLimit(
            f"{code(text)} needs a unit: {code(text + 'min')} is minutes, and {code(text + 'k')} is thousand tokens."
        )
    if unit in _TOKENS and (tokens := round(number * _TOKENS[unit])):
        return Budget(tokens=tokens)
    for names, seconds in _SECONDS.items():
        if number and re.fullmatch(names, unit.lower()):
            return Budget(seconds=number * seconds)
    raise BadLimit(f"{code(typed[:40])} is not a limit. {USAGE}")


def in_words(budget: Budget) -> str | None:
    return f"{budget.tokens:,} tokens" if budget.tokens else duration(budget.seconds) if budget.seconds else None


def is_spent(budget: Budget, cost: Spent) -> bool:
    return bool((budget.tokens and cost.tokens >= budget.tokens) or (budget.seconds and cost.seconds >= budget.seconds))
