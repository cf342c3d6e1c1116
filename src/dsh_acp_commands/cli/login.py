"""login"""

import argparse
import getpass
import os
import re
import sys

from dsh_acp_commands.cli.flags import Failed
from dsh_acp_commands.cli.with_dsh import with_dsh
from dsh_acp_commands.dsh.account import key_status, store_key
from dsh_acp_commands.dsh.records import KeyStatus
from dsh_acp_commands.dsh.supervisor import Supervisor

_LONGEST_INPUT = 4096


def run(arguments: argparse.Namespace) -> int:
    key = _read_key()

    async def store(supervisor: Supervisor) -> KeyStatus:
        await store_key(supervisor, key)
        return await key_status(supervisor)

    name = with_dsh(arguments, store).name
    print("The key is in dsh's credential store. Threads that are open use it from their next message.")
    if os.environ.get(name):
        print(f"It hides {name} in the environment, until you run `dsh-acp-commands logout`.")
    return 0


def _read_key() -> str:
    try:
        if sys.stdin.isatty():
            text = getpass.getpass("DeepSeek API key, from platform.deepseek.com (it is not shown): ")
        else:
            text = sys.stdin.buffer.read(_LONGEST_INPUT).decode("utf-8-sig", errors="replace")
    except EOFError:
        text = ""
    key = text.strip().strip("\"'")
    if not key:
        raise Failed("No key was given, and nothing was changed. Run login again and paste the key.")
    if not re.fullmatch(r"[!-~]{1,1024}", key):
        raise Failed("That is not a key: a key is one word of ASCII. Nothing was changed. Paste the key alone.")
    return key
