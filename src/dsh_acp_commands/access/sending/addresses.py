"""Reads the machine out of an address, and parts a command's options from its other words. No I/O."""

import re
from collections.abc import Sequence

UNKNOWN = ""
"""For a machine that a variable or a substitution names."""

_LOCAL = re.compile(r"(.+\.)?localhost|127(\.\d+){1,3}|0\.0\.0\.0|\[?::1\]?|host\.docker\.internal")


def host_in(address: str) -> str:
    authority = re.split(r"[/?#\\]", re.sub(r"^[A-Za-z][\w+.-]*://", "", address))[0].rpartition("@")[2]
    host = re.match(r"\[.*\]|[^:]*", authority)
    name = host[0].lower() if host else ""
    return name if re.fullmatch(r"[\w.\[\]:-]+", name) else UNKNOWN


def is_local(host: str) -> bool:
    return bool(_LOCAL.fullmatch(host))


def parted(arguments: Sequence[str], letters: str, long: str = "") -> tuple[list[tuple[str, str]], list[str]]:
    """Returns each option with its value, and the other words.

    `letters` are the short options that take a value, and `long` is a pattern for the long ones that do.
    """
    options: list[tuple[str, str]] = []
    others = []
    words = iter(arguments)
    for word in words:
        if word.startswith("--"):
            name, has_value, value = word.partition("=")
            options.append((name, next(words, "") if not has_value and re.fullmatch(long, name[2:]) else value))
        elif re.match(r"-\w", word):
            at = next((at for at, letter in enumerate(word) if letter in letters), len(word))
            options += [(f"-{letter}", "") for letter in word[1:at]]
            options += [(f"-{word[at]}", word[at + 1 :] or next(words, ""))] if at < len(word) else []
        else:
            others.append(word)
    return options, others
