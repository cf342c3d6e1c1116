"""Serves one editor on stdio, from the first line to the last process."""

import asyncio
import contextlib
import os
import signal
import sys

from dsh_acp_commands.dsh.launch import Launch, Process
from dsh_acp_commands.dsh.supervisor import Supervisor
from dsh_acp_commands.server.agent import Agent
from dsh_acp_commands.server.transport import EditorLink
from dsh_acp_commands.session.handover import Handover
from dsh_acp_commands.session.session import Shared
from dsh_acp_commands.wire.log import WireLog
from dsh_acp_commands.wire.pipe import LinePipe

_CLOSE_SESSIONS_SECONDS = 4
_LAST_ANSWERS_SECONDS = 2


async def serve(
    launch: Launch,
    started: Process | None,
    log: WireLog,
    *,
    route: dict[str, str],
    own_command: list[str],
    background_goals: bool,
    editor_files: str,
) -> None:
    pipe = _take_stdio()
    editor = EditorLink(pipe, log)
    supervisor = Supervisor(launch, log, route=route, gate=editor.room, started=started)
    handover = Handover()
    agent = Agent(Shared(editor, supervisor, handover, background_goals, editor_files), own_command)
    if sys.platform != "win32":
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, pipe.end_input)
    try:
        await editor.listen(agent.handle)
    finally:
        pipe.stop_holding_back()
        # Sessions first: a turn that dsh's exit cuts off is stored as a crash.
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(agent.close(), _CLOSE_SESSIONS_SECONDS)
        handover.close()
        await supervisor.close()
        await editor.close(_LAST_ANSWERS_SECONDS)


def _take_stdio() -> LinePipe:
    """Bytes, whatever the locale. From here on a stray `print` goes to stderr."""
    source, sink = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    return LinePipe(source, sink)
