"""A budget as the user types it, and whether a run has spent it. No I/O."""

import re
import unicodedata

from dsh_acp_commands.dsh.goal_values import Budget, GoalRun
from dsh_acp_commands.goals.chinese_amounts import in_digits
from dsh_acp_commands.view.costs import money
from dsh_acp_commands.view.markdown import code, duration

USAGE = (
    "`/budget $2` limits a goal's cost, `/budget 500k` or `/budget 2M` its tokens, and `/budget 30min` or "
    "`/budget 2h` its time. They can be mixed, as in `/budget $2 1h`."
)
_LONGEST = 200
_FEWEST_BARE_TOKENS = 1000
_TOKENS = {"": 1, "k": 1000, "K": 1000, "M": 10**6, "万": 10**4}
_SECONDS = {"s|secs?|seconds?|秒": 1, "mins?|minutes?|分钟?": 60, "h|hrs?|hours?|小时": 3600}
_DOLLARS = r"(us)?\$|usd|dollars?|美元|美金"
_NUMBER = r"(?:\d{1,3}(?:[,_]\d{3}){1,3}|\d{1,12})(?:\.\d{1,6})?|\.\d{1,6}"
_LIMIT = re.compile(
    rf"(?P<sign>(?i:us)?\$|[¥€£])?\s*(?P<number>{_NUMBER})(?![.,]?\d)"
    r"(?:\s*(?!(?i:tokens?|and|or)\b)(?P<unit>[^\W\d]+|\$(?!\s*[\d.])))?(?P<tokens>\s*(?i:tokens?))?"
    r"(?:[\s,+、]|and\b|or\b)*"
)


class BadLimit(Exception):
    """The message is in Markdown, and gives the right spelling."""


def parse(typed: str) -> Budget:
    text = in_digits(unicodedata.normalize("NFKC", typed)).strip()
    parts = list(_LIMIT.finditer(text[:_LONGEST]))
    if not parts or "".join(part[0] for part in parts) != text:
        raise BadLimit(f"{code(typed[:40])} is not a limit. {USAGE}")
    limits: dict[str, float] = {}
    for part in parts:
        kind, amount = _limit_in(part)
        if kind in limits and kind != "seconds":
            raise BadLimit(f"{code(text)} limits the {kind} twice. {USAGE}")
        limits[kind] = limits.get(kind, 0) + amount
    return Budget.model_validate(limits)


def _limit_in(part: re.Match[str]) -> tuple[str, float]:
    digits, unit, sign = part["number"], part["unit"] or "", part["sign"] or ""
    number, text = float(re.sub("[,_]", "", digits)), part[0].strip()
    if re.fullmatch(r"[¥€£]|元|块|rmb|cny|yuan|eur(os?)?", (sign or unit).lower()):
        raise BadLimit("The prices are in US dollars, so a budget in money must be too, as in `/budget $2`.")
    if number and re.fullmatch(f"({_DOLLARS}){{1,2}}", (sign + unit).lower()):
        return "dollars", number
    if unit == "m" and not sign:
        raise BadLimit(
            f"{code(text)} can mean two things. Write {code(digits + 'min')} for minutes, "
            f"or {code(digits + 'M')} for million tokens."
        )
    if 0 < number < _FEWEST_BARE_TOKENS and not (sign or unit or part["tokens"]):
        raise BadLimit(
            f"{code(digits)} needs a unit: {code(digits + 'min')} is minutes, {code(digits + 'k')} is thousand "
            f"tokens, and {code('$' + digits)} is US dollars."
        )
    if not sign and unit in _TOKENS and (tokens := round(number * _TOKENS[unit])):
        return "tokens", tokens
    for names, seconds in _SECONDS.items():
        if number and not sign and re.fullmatch(names, unit.lower()):
            return "seconds", number * seconds
    raise BadLimit(f"{code(text[:40])} is not a limit. {USAGE}")


def in_words(budget: Budget) -> str:
    return " or ".join(_limits(budget).values())


def why_spent(run: GoalRun) -> str:
    """Returns why the run cannot go on under its budget, or nothing."""
    if run.budget.dollars and run.unpriced:
        return f"{no_price(run.unpriced)} Set a budget of tokens or time with `/budget`, or pick another model."
    reached = (
        words
        for kind, words in _limits(run.budget).items()
        if (getattr(run.spent, kind) or 0) >= getattr(run.budget, kind)
    )
    return f"it has spent its budget of {words}." if (words := next(reached, None)) else ""


def no_price(model: str) -> str:
    return f"dsh has no price for {code(model)}, so a budget in money cannot be kept."


def _limits(budget: Budget) -> dict[str, str]:
    words = {
        "dollars": budget.dollars and money(budget.dollars),
        "tokens": budget.tokens and f"{budget.tokens:,} tokens",
        "seconds": budget.seconds and duration(budget.seconds),
    }
    return {kind: str(each) for kind, each in words.items() if each}
