"""Runs a command in a scratch copy of the project, and removes the copy whatever happens."""

import asyncio
import re
from collections.abc import Callable
from pathlib import Path

from dsh_acp_commands.changes.journal import Journal
from dsh_acp_commands.changes.recorder import Recorder
from dsh_acp_commands.disk import scratch
from dsh_acp_commands.disk.trees import remove
from dsh_acp_commands.dsh.goal_values import CheckResult, CheckRun
from dsh_acp_commands.dsh.thread import Thread


async def run_in_a_copy(
    thread: Thread, recorder: Recorder, lay_out: Callable[[Journal, Path], None], run: CheckRun
) -> CheckResult | None:
    """Returns None if the copy could not be made. The output names files as the project has them."""
    project, holder = thread.project.folders[0], scratch.new_folder()
    copy = holder / Path(project).name

    def make(journal: Journal) -> bool:
        holder.mkdir(mode=0o700, parents=True)
        copy.mkdir()
        lay_out(journal, copy)
        return True

    try:
        await thread.calls.hold_scratch(folder=str(holder))
        if not await recorder.consult(make):
            return None
        # A command that names the project by its full path would run on the real files.
        command = re.sub(rf"{re.escape(project)}(?![\w.-])", lambda _: str(copy), run.command)
        result = await thread.calls.run_check(run=run.replacing(command=command, scratch=str(copy)))
        return result.replacing(output=result.output.replace(str(copy), project))
    finally:
        await asyncio.shield(asyncio.to_thread(remove, holder))
