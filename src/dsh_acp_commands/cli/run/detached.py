"""The process of a goal that /away has started. session/away/ says how that works."""

import argparse
import subprocess
import sys

from dsh_acp_commands.cli.flags import own_command
from dsh_acp_commands.session.away.order import Order


def start_and_leave(arguments: argparse.Namespace) -> int:
    """The run gets our standard streams. Once we have exited, it is no descendant of the editor's."""
    argv = [*own_command(arguments), "run", "--thread", arguments.thread, "--json", "--away", "-"]
    flags = getattr(subprocess, "CREATE_NO_WINDOW", 0)
    subprocess.Popen(argv, stdin=0, stdout=1, stderr=2, start_new_session=True, creationflags=flags)
    return 0


def read_order() -> Order | None:
    """Returns None if the window has thought better of it."""
    try:
        return Order.model_validate_json(sys.stdin.buffer.read())
    except ValueError:
        return None
