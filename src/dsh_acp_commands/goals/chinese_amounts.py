"""Respells amounts such as 一个半小时 or 两美元 with digits, so that one parser reads every budget. No I/O."""

import re

_SPELLINGS = str.maketrans("個時鐘頭兩萬", "个时钟头两万")
_DIGITS = {digit: value for value, digit in enumerate("一二三四五六七八九", 1)} | {"两": 2}
_IN_WORDS = "[二三四五六七八九]?十[一二三四五六七八九]?|[一二两三四五六七八九]"
# Digits that stand right before their unit need no respelling.
_IN_DIGITS = r"\d{1,6}(?:\.\d{1,6})?(?= ?个)"
# Only 个 joins a half to the number before it. In "50000 半小时" those are two limits.
_NUMBER = rf"(?P<count>{_IN_DIGITS}|{_IN_WORDS}) ?(?:个半?)?|半个?"
_AMOUNT = re.compile(rf"(?<![\d.$百千十点])(?:{_NUMBER})(?P<unit>小时|分钟|秒|美元|美金|万)")


def in_digits(text: str) -> str:
    """What it does not understand stays, and is then refused as no limit."""
    plain = text.translate(_SPELLINGS).replace("钟头", "小时").replace("秒钟", "秒")
    parted = re.sub("和|或者?", " ", plain)
    respelled = _AMOUNT.sub(_respelled, parted)
    return re.sub("万 ?个?(?= ?[Tt]oken)", "万 ", respelled)


def _respelled(amount: re.Match[str]) -> str:
    number = _value_of(amount["count"] or "0")
    if "半" in amount[0]:
        number += 0.5
    return f" {number:.12g}{amount['unit']} "


def _value_of(count: str) -> float:
    if count[0].isdigit():
        return float(count)
    if "十" not in count:
        return _DIGITS[count]
    tens, ones = count.split("十")
    return 10 * _DIGITS.get(tens, 1) + _DIGITS.get(ones, 0)
