"""Amounts of money, in words."""

import math
from collections.abc import Sequence

from dsh_acp_commands.view.markdown import code


def money(dollars: float) -> str:
    """In a code span, because some editors take the text between two dollar signs for a formula."""
    places = max(2, 1 - math.floor(math.log10(dollars))) if dollars > 0 else 2
    whole, _, fraction = f"{dollars:,.{places}f}".partition(".")
    return code(f"${whole}.{fraction.rstrip('0').ljust(2, '0')}")


def estimate(dollars: float | None, unpriced: Sequence[str], prices_date: str | None) -> str:
    """A sentence on what some work cost, or nothing if that was not recorded."""
    models = ", ".join(map(code, unpriced))
    if not dollars:
        return f"Its cost is not known, because dsh has no price for {models}." if models else ""
    without = f" That leaves out {models}, for which dsh has no price." if models else ""
    return f"It cost about {money(dollars)}, an estimate at the list prices of {prices_date}.{without}"
