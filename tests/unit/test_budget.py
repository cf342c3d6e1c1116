import pytest

from dsh_acp_commands.dsh.goal_values import Budget
from dsh_acp_commands.goals.budget import BadLimit, parse


@pytest.mark.parametrize(
    ("typed", "tokens", "seconds"),
    [
        *[
            ("500k", 500_000, None),
            ("2M", 2_000_000, None),
            ("1.5 M tokens", 1_500_000, None),
            ("５０万", 500_000, None),
        ],
        *[("20,000", 20_000, None), ("30min", None, 1800), ("2h", None, 7200), ("30 分钟", None, 1800)],
    ],
)
def test_a_limit_is_read_as_it_is_typed(typed, tokens, seconds):
    assert (parse(typed).tokens, parse(typed).seconds) == (tokens, seconds)


@pytest.mark.parametrize("typed", ["0", "-5k", "$0", "$5h", "1e9", "1,5M", "lots", "9" * 400])
def test_anything_else_is_refused(typed):
    with pytest.raises(BadLimit, match="not a limit"):
        parse(typed)


def test_30m_is_refused_with_both_spellings():
    with pytest.raises(BadLimit, match=r"`30min`.*`30M`"):
        parse("30m")


def test_a_small_number_asks_for_its_unit():
    with pytest.raises(BadLimit, match=r"needs a unit.*`30min`.*`30k`"):
        parse("30")


@pytest.mark.parametrize(
    "typed",
    [
        "$2 1.5h 500k",
        "1h 30min, 2$ and 500k tokens",
        "＄２　９０分钟　５０万",
        "500k 1h30min 2 USD",
        "500,000 $2.00 90 min",
    ],
)
def test_limits_can_be_mixed(typed):
    assert parse(typed) == Budget(dollars=2, seconds=5400, tokens=500_000)


@pytest.mark.parametrize(("typed", "why"), [("¥10", "US dollars"), ("10元", "US dollars"), ("$1 $2", "twice")])
def test_money_that_is_ambiguous_is_refused(typed, why):
    with pytest.raises(BadLimit, match=why):
        parse(typed)
