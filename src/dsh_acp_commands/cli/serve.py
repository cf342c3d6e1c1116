"""No subcommand: be an editor's agent."""

import argparse
import contextlib
import gc
import sys

from dsh_acp_commands import invocation
from dsh_acp_commands.cli.flags import SLEEP_AFTER, launch_of, model_flags, open_log, own_command
from dsh_acp_commands.dsh.launch import DshUnavailable, start


def run(arguments: argparse.Namespace) -> int:
    log, launch, started = open_log(arguments, echo=True), launch_of(arguments), None
    with contextlib.suppress(DshUnavailable):  # The first session tries again, and tells the editor why it cannot.
        started = start(launch)
    if sys.stdin.isatty():
        print(
            f"Waiting for an ACP editor on stdin. To try it by hand, run {invocation.command('probe')}.",
            file=sys.stderr,
        )

    # Only now, so that these imports and dsh's boot overlap. They make no garbage worth looking for.
    gc.disable()
    import asyncio

    from dsh_acp_commands.server.run import serve
    from dsh_acp_commands.session.options import Options

    gc.freeze()
    gc.enable()
    options = Options(
        model_flags(arguments),
        own_command(arguments),
        arguments.background_goals,
        arguments.editor_files or "auto",
        float(arguments.sleep_after or SLEEP_AFTER),
        arguments.notify,
    )
    asyncio.run(serve(launch, started, log, options))
    return 0
