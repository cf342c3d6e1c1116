"""What the user types or pipes in."""

import getpass
import re
import sys

from dsh_acp_commands.signin.credentials import SignInFailed

_LONGEST_INPUT = 4096


def read_key(question: str, *, optional: bool = False) -> str:
    try:
        if sys.stdin.isatty():
            text = getpass.getpass(f"{question} (it is not shown): ")
        else:
            text = sys.stdin.buffer.read(_LONGEST_INPUT).decode("utf-8-sig", errors="replace")
    except EOFError:
        text = ""
    key = text.strip().strip("\"'")
    if not key and not optional:
        raise SignInFailed("No key was given, and nothing was changed. Run login again and paste the key.")
    if not re.fullmatch(r"[!-~]{0,1024}", key):
        raise SignInFailed("That is not a key: a key is one word of ASCII. Nothing was changed. Paste the key alone.")
    return key


def read_line(question: str) -> str:
    try:
        return input(f"{question}: ").strip()
    except EOFError:
        raise SignInFailed("No answer was given, and nothing was changed.") from None
