"""Tells a word that controls a command from an objective, a message or a command line. No I/O.

People type the word that they know from other tools, and `/goal status` must not become a goal.
"""

import unicodedata
from enum import Enum


class Intent(Enum):
    HELP = "help --help -h ? usage 帮助"
    SHOW = "status show list info state progress current 状态 查看 进度"
    STOP = "pause stop halt suspend 暂停 停止"
    CLEAR = (
        "clear off none no cancel abort end exit quit leave done complete delete remove reset drop unset "
        "disable "
        "取消 清除 关闭 退出 删除 结束"
    )
    START = "resume continue on start run again retry restart enable 继续 恢复 开始"


_INTENTS = {word: intent for intent in Intent for word in intent.value.split()}
_FILLERS = {"it", "the", "this", "all", "now", "please", "goal", "check", "linter", "budget", "plan", "mode"}


def intent_of(argument: str) -> Intent | None:
    words = unicodedata.normalize("NFKC", argument[:100]).lower().rstrip(".!。").split()
    if not words or not _FILLERS.issuperset(words[1:]):
        return None
    word = words[0]
    return _INTENTS.get(word) or _INTENTS.get(word.lstrip("-").rstrip("?")) or _mistyped(word)


def command_line_in(argument: str) -> str:
    """Returns nothing for a word of control. People paste a command with its backticks."""
    typed = "" if intent_of(argument) else argument
    return typed[1:-1] if typed.count("`") == 2 and typed[0] == typed[-1] == "`" else typed


def _mistyped(word: str) -> Intent | None:
    """Finds a control word with two letters swapped, or with one left out or doubled."""
    for known in ("status", "pause", "resume", "clear"):
        variants = (
            variant
            for at in range(len(known))
            for variant in (
                known[:at] + known[at + 1 :],
                known[: at + 1] + known[at:],
                known[:at] + known[at : at + 2][::-1] + known[at + 2 :],
            )
        )
        if word in variants:
            return _INTENTS[known]
    return None
