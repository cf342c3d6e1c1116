"""Finds what would keep a rule from ever matching, and the words that were meant. No I/O.

A rule is the first words of a command, taken literally. People write it as other tools do, with patterns.
"""

import re
import shlex
from collections.abc import Sequence

from dsh_acp_commands.access.rules import Rule
from dsh_acp_commands.view.markdown import code

_WRAPPED = re.compile(r"(?:Bash|PowerShell|Shell)\((.*)\)", re.IGNORECASE)
_ENDING = re.compile(r"(?:(?<=\w):?\*+|(?<=\w)(?:\.\.\.|…)|\s+(?:\*+|\.\.\.|…|\.\*))$")
_VARIABLE = re.compile(r"[A-Za-z_]\w*=.*")
_PROGRAM = re.compile(r"""[^*?()\[\]{}"'“”‘’「」,，;；$`&|<>]*[^\s*?()\[\]{}"'“”‘’「」,，;；$`&|<>:：。]""")


def objection_to(rule: Rule) -> str | None:
    """Returns why the rule could never match, with the form that would work. In Markdown."""
    if _can_match(rule.words):
        return None
    meant = _meant(rule.words)
    example = shlex.join(meant) if _can_match(meant) else "git push"
    return (
        f"The rule {code(' '.join([rule.kind, *rule.words]))} can match no command. A rule is the first words of one, "
        f"with no pattern or quotes, as in {code(f'/access {rule.kind} {example}')}."
    )


def _can_match(words: Sequence[str]) -> bool:
    if not words or not _PROGRAM.fullmatch(words[0]) or _VARIABLE.fullmatch(words[0]):
        return False
    is_a_path = "/" in words[0] or "\\" in words[0]
    if " " in words[0] and not is_a_path:
        return False
    line = " ".join(words)
    return not (_ENDING.search(line) or "*" in words or re.search(r"\w\*(\s|$)|[“”‘’「」]", line))


def _meant(words: Sequence[str]) -> list[str]:
    line = re.sub(r"""["'“”‘’「」]""", "", " ".join(words)).strip(" ,，。")
    if wrapped := _WRAPPED.fullmatch(line):
        line = wrapped[1]
    meant = [word for word in _ENDING.sub("", line).lstrip("*").split() if not _VARIABLE.fullmatch(word)]
    return meant[: meant.index("*")] if "*" in meant else meant
