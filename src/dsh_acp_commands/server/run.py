"""Serves one editor on stdio, from the first line to the last process."""

import asyncio
import contextlib
import os
import signal
import sys

from dsh_acp_commands.disk import scratch
from dsh_acp_commands.dsh.launch import Launch, Process
from dsh_acp_commands.dsh.sleep import sleep_when_idle
from dsh_acp_commands.dsh.supervisor import Supervisor
from dsh_acp_commands.server.agent import Agent
from dsh_acp_commands.server.transport import EditorLink
from dsh_acp_commands.session.hold.handover import Handover
from dsh_acp_commands.session.options import Options
from dsh_acp_commands.session.session import Window
from dsh_acp_commands.wire.log import WireLog
from dsh_acp_commands.wire.pipe import LinePipe

_CLOSE_SESSIONS_SECONDS = 4
_LAST_ANSWERS_SECONDS = 2


async def serve(launch: Launch, started: Process | None, log: WireLog, options: Options) -> None:
    pipe = _take_stdio()
    editor = EditorLink(pipe, log)
    supervisor = Supervisor(launch, log, model_flags=options.model_flags, gate=editor.room, started=started)
    handover = Handover()
    agent = Agent(Window(editor, supervisor, handover, options))
    sleeping = (
        asyncio.create_task(sleep_when_idle(supervisor, options.sleep_after, agent.sleepers))
        if options.sleep_after
        else None
    )
    if sys.platform != "win32":
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, pipe.end_input)
    asyncio.get_running_loop().run_in_executor(None, scratch.sweep)
    try:
        await editor.listen(agent.handle)
    finally:
        if sleeping:
            sleeping.cancel()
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
