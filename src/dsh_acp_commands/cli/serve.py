"""No subcommand: be an editor's agent."""

import argparse
import contextlib
import gc
import sys

from dsh_acp_commands.cli.flags import launch_of, open_log, own_command, route_of
from dsh_acp_commands.dsh.launch import DshUnavailable, start


def run(arguments: argparse.Namespace) -> int:
    log, launch, started = open_log(arguments, echo=True), launch_of(arguments), None
    with contextlib.suppress(DshUnavailable):  # The first session tries again, and tells the editor why it cannot.
        started = start(launch)
    if sys.stdin.isatty():
        print("Waiting for an ACP editor on stdin. To try it by hand, run `dsh-acp-commands probe`.", file=sys.stderr)

    # Only now, so that these imports and dsh's boot overlap. They make no garbage worth looking for.
    gc.disable()
    import asyncio

    from dsh_acp_commands.server.run import serve

    gc.freeze()
    gc.enable()
    route, command = route_of(arguments), own_command(arguments)
    asyncio.run(
        serve(
            launch,
            started,
            log,
            route=route,
            own_command=command,
            background_goals=arguments.background_goals,
            editor_files=arguments.editor_files or "auto",
        )
    )
    return 0
