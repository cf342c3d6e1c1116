"""Tells a word that controls a command from an objective, a message or a command line. No I/O.

People type the word that they know from other tools, and `/goal status` must not become a goal.
"""

import re
import unicodedata
from enum import Enum


class Intent(Enum):
    HELP = "help --help -h ? usage 帮助 用法 怎么用"
    SHOW = "status show list info state progress current 状态 查看 查询 进度 进展 显示 看看 看"
    STOP = "pause stop halt suspend 暂停 停止 停下 停掉 停 中止 中断"
    CLEAR = (
        "clear off none no cancel abort end exit quit leave done complete delete remove reset drop unset disable "
        "取消 清除 关闭 退出 删除 结束 清空 清掉 关掉 删掉 去掉 移除 终止 放弃 禁用 停用 重置 离开 完成 撤销 "
        "关 无 不要 不用 不限 不限制 无限制 算了"
    )
    START = (
        "resume continue on start run again retry restart enable "
        "继续 恢复 开始 重试 重新 重启 启用 启动 开启 打开 开 进入 运行"
    )


_INTENTS = {word: intent for intent in Intent for word in intent.value.split()}
_FILLERS = {"it", "the", "this", "all", "now", "please", "goal", "check", "linter", "budget", "plan", "mode"}

# Chinese has no spaces, and its fillers stand before the word too.
_CHINESE_WORD = "|".join(word for word in _INTENTS if not word.isascii())
_CHINESE_FILLER = "|".join(
    [
        "请|帮我|先|再|现在|暂时|把|当前|目前|这个|该|所有|全部|的|一下|一次|下|吧|了",
        "目标|任务|计划|规划|模式|检查|命令|预算|限制|设置|执行|工作",
        *sorted(_FILLERS),
    ]
)
_CHINESE_PHRASE = re.compile(rf"(?:{_CHINESE_FILLER})*({_CHINESE_WORD})(?:{_CHINESE_FILLER}|状态|进度|开始|运行)*")
# These are the letters of the words above that Taiwan and Hong Kong write otherwise.
_SIMPLIFIED = str.maketrans(
    "幫麼狀態詢進顯暫斷關閉刪結終棄離銷無繼續復開試啟運請現時當這個該標務計劃畫規檢預設執",
    "帮么状态询进显暂断关闭删结终弃离销无继续复开试启运请现时当这个该标务计划划规检预设执",
)


def intent_of(argument: str) -> Intent | None:
    if word := chinese_word_of_control(argument):
        return _INTENTS[word]
    words = _words_in(argument)
    if not words or not _FILLERS.issuperset(words[1:]):
        return None
    word = words[0]
    return _INTENTS.get(word) or _INTENTS.get(word.lstrip("-").rstrip("?")) or _mistyped(word)


def chinese_word_of_control(argument: str) -> str | None:
    """Returns it in simplified letters, if all the rest is filler."""
    text = "".join(_words_in(argument)).rstrip("?").translate(_SIMPLIFIED)
    phrase = _CHINESE_PHRASE.fullmatch(text)
    return phrase[1] if phrase else None


def _words_in(argument: str) -> list[str]:
    return unicodedata.normalize("NFKC", argument[:100]).lower().rstrip(".!。").split()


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
