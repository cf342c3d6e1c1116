"""Runs a subcommand's work against a dsh of its own."""

import argparse
import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from dsh_acp_commands import invocation
from dsh_acp_commands.cli.flags import Failed, launch_of, model_flags, open_log
from dsh_acp_commands.dsh.launch import DshUnavailable
from dsh_acp_commands.dsh.link import DshRefused
from dsh_acp_commands.dsh.supervisor import Supervisor
from dsh_acp_commands.signin.credentials import SignInFailed

T = TypeVar("T")


def with_dsh(arguments: argparse.Namespace, work: Callable[[Supervisor], Awaitable[T]]) -> T:
    async def supervised() -> T:
        supervisor = Supervisor(launch_of(arguments), open_log(arguments), model_flags=model_flags(arguments))
        try:
            return await work(supervisor)
        finally:
            await supervisor.close()

    try:
        return asyncio.run(supervised())
    except (DshUnavailable, SignInFailed) as error:
        raise Failed(str(error)) from None
    except DshRefused as error:
        raise Failed(f"dsh failed: {error}. Run {invocation.command('doctor')}.") from None
