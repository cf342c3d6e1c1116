"""Ends a dsh that has had nothing to do for a while. The next prompt or pick starts another.

It takes three steps, and any of them can call the sleep off: every thread agrees that it would lose nothing, every
thread closes in dsh, and only a dsh that is then still unused is ended. A prompt that comes in between finds its thread
closed, and opens it as it would after the sleep, so there is no race to lose.
"""

import asyncio
import contextlib
import time
from collections.abc import Callable, Sequence
from typing import Protocol

from dsh_acp_commands.dsh import tools
from dsh_acp_commands.dsh.launch import DshUnavailable
from dsh_acp_commands.dsh.link import DshRefused, Link
from dsh_acp_commands.dsh.supervisor import Supervisor
from dsh_acp_commands.dsh.values import Activity

_PERSISTENT_SHELLS = {"@deepseek-ai/dsh-tool-bash-persistent", "@deepseek-ai/dsh-tool-pwsh-persistent"}


class Sleeper(Protocol):
    async def can_sleep(self) -> bool: ...

    async def fall_asleep(self) -> None:
        """Closes the thread in dsh, unless it has got work since it was asked."""


def would_lose_something(activity: Activity, packages: Sequence[str]) -> bool:
    """A tool that we do not know, as an MCP server's is, may keep a browser, a transaction or a timer."""
    forgetful = tools.HARMLESS | {*tools.FILE_WRITERS, *tools.JOB_READERS, tools.PROGRAM}
    if not _PERSISTENT_SHELLS.intersection(packages):
        forgetful |= set(tools.SHELLS)
    return activity.occupation is not None or not forgetful.issuperset(activity.tools_called)


async def sleep_when_idle(supervisor: Supervisor, seconds: float, sleepers: Callable[[], Sequence[Sleeper]]) -> None:
    while True:
        link = await supervisor.running_link()
        while (left := link.last_used + seconds - time.monotonic()) > 0:
            await asyncio.sleep(left)
        with contextlib.suppress(DshUnavailable, DshRefused):  # The thread's next prompt meets the same fault.
            if await _close_all(supervisor, link, sleepers):
                await supervisor.put_to_sleep()
                continue
        await asyncio.sleep(seconds)


async def _close_all(supervisor: Supervisor, link: Link, sleepers: Callable[[], Sequence[Sleeper]]) -> bool:
    def is_unused() -> bool:
        return not (link.open_calls or link.ended.done() or supervisor.is_starting)

    if not is_unused() or not all([await each.can_sleep() for each in sleepers()]):
        return False
    for each in sleepers():
        await each.fall_asleep()
    return is_unused() and not link.feeds
