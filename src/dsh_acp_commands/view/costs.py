"""Amounts of money, in words."""

import math

from dsh_acp_commands.dsh.goal_values import Cost
from dsh_acp_commands.view.markdown import code


def money(dollars: float) -> str:
    """In a code span, because some editors take the text between two dollar signs for a formula."""
    places = max(2, 1 - math.floor(math.log10(dollars))) if dollars > 0 else 2
    whole, _, fraction = f"{dollars:,.{places}f}".partition(".")
    return code(f"${whole}.{fraction.rstrip('0').ljust(2, '0')}")


def roughly(dollars: float, *, is_at_peak_prices: bool) -> str:
    return f"at most about {money(dollars)}" if is_at_peak_prices else f"about {money(dollars)}"


def estimate(cost: Cost) -> str:
    """Returns a sentence on what a thread has cost, or nothing if that was not recorded."""
    dollars, unpriced = cost.dollars, cost.unpriced
    models = ", ".join(map(code, unpriced))
    if not dollars:
        return f"Its cost is not known, because dsh has no price for {models}." if models else ""
    without = f" That leaves out {models}, for which dsh has no price." if models else ""
    basis = "an upper bound at DeepSeek's peak prices" if cost.is_at_peak_prices else "an estimate at the list prices"
    return (
        f"It cost {roughly(dollars, is_at_peak_prices=cost.is_at_peak_prices)}, {basis} of {cost.prices_date}.{without}"
    )
