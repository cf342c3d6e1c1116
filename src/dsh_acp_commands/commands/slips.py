"""Tells a word that controls a command from an objective, a message or a command line. No I/O.

People type the word that they know from other tools, and `/goal status` must not become a goal.
"""

import re
import unicodedata
from enum import Enum


class Intent(Enum):
    HELP = "help --help -h ? usage 帮助"
    SHOW = "status show list info state progress current 状态 查看 进度 显示 看看"
    STOP = "pause stop halt suspend 暂停 停止 停下 中止"
    CLEAR = (
        "clear off none no cancel abort end exit quit leave done complete delete remove reset drop unset "
        "disable "
        "取消 清除 关闭 退出 删除 结束 清空 清掉 关掉 移除 终止 放弃 禁用 重置 离开 完成"
    )
    START = "resume continue on start run again retry restart enable 继续 恢复 开始 重试 重新 启用 开启 进入 运行"


_INTENTS = {word: intent for intent in Intent for word in intent.value.split()}
_FILLERS = {
    "it",
    "the",
    "this",
    "all",
    "now",
    "please",
    "goal",
    "check",
    "linter",
    "budget",
    "plan",
    "mode",
}  # Chinese has no spaces, and its fillers stand before the word too.
_CHINESE_WORD = "|".join(word for word in _INTENTS if not word.isascii())
_CHINESE_FILLER = (
    "请|帮我|先|现在|把|当前|目前|这个|该|所有|全部|的|一下|下|吧|了|目标|任务|计划|模式|检查|命令|预算|执行|工作"
)
_CHINESE_PHRASE = re.compile(
    rf"(?:{_CHINESE_FILLER})*({_CHINESE_WORD})(?:{_CHINESE_FILLER}|状态|进度|开始|运行|{'|'.join(sorted(_FILLERS))})*"
)


def intent_of(argument: str) -> Intent | None:
    words = unicodedata.normalize("NFKC", argument[:100]).lower().rstrip(".!。").split()
    if phrase := _CHINESE_PHRASE.fullmatch("".join(words)):
        return _INTENTS[phrase[1]]
    if not words or not _FILLERS.issuperset(words[1:]):
        return None
    word = words[0]
    return _INTENTS.get(word) or _INTENTS.get(word.lstrip("-").rstrip("?")) or _mistyped(word)


def command_line_in(argument: str) -> str:
    """Returns nothing for a word of control. People paste a command with its backticks."""
    typed = "" if intent_of(argument) else argument
    typed = typed[1:-1] if typed.count("`") == 2 and typed[0] == typed[-1] == "`" else typed
    # A shell takes a full-width space for a letter.
    return re.sub(r"""('[^']*'|"(?:\\.|[^"\\])*"|\\.)|\u3000""", lambda found: found[1] or " ", typed)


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
