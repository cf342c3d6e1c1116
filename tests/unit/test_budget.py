import pytest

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


@pytest.mark.parametrize("typed", ["0", "-5k", "$5", "1e9", "1,5M", "lots", "9" * 400])
def test_anything_else_is_refused(typed):
    with pytest.raises(BadLimit, match="not a limit"):
        parse(typed)


def test_30m_is_refused_with_both_spellings():
    with pytest.raises(BadLimit, match=r"`30min`.*`30M`"):
        parse("30m")


def test_a_small_number_asks_for_its_unit():
    with pytest.raises(BadLimit, match=r"needs a unit.*`30min`.*`30k`"):
        parse("30")
