"""Runs subcommands in the test's own process, all on one real dsh. Each would otherwise start one."""

import asyncio
import contextlib
import io
import os
import re
import subprocess
import sys
from types import SimpleNamespace
from unittest import mock

from dsh_acp_commands.cli import with_dsh
from dsh_acp_commands.cli.main import main
from dsh_acp_commands.dsh.launch import Launch
from dsh_acp_commands.dsh.supervisor import Supervisor
from dsh_acp_commands.wire.log import WireLog


class _Lasting(Supervisor):
    async def close(self):
        pass


class Terminal:
    def __init__(self, world):
        self._world, self._runner = world, asyncio.Runner()
        self._supervisor = _Lasting(Launch(), WireLog(), model_flags={})

    def run(self, *arguments, stdin=""):
        """As `World.run`, without the flags that change how dsh starts."""
        streams = {
            "stdin": io.TextIOWrapper(io.BytesIO(stdin.encode())),
            "stdout": io.StringIO(),
            "stderr": io.StringIO(),
        }
        with (
            self._in_the_world(),
            mock.patch.multiple(sys, argv=["dsh-acp-commands", *arguments], **streams),
            mock.patch.multiple(with_dsh, Supervisor=self._lend, asyncio=SimpleNamespace(run=self._runner.run)),
        ):
            status = main()
        return subprocess.CompletedProcess(
            arguments, status, streams["stdout"].getvalue(), streams["stderr"].getvalue()
        )

    def stored(self):
        path = self._world.dsh_home / ".credentials.yaml"
        return path.read_text() if path.exists() else ""

    def forget_all(self):
        for profile in (None, "acp", "web"):
            self._world.patch_file(profile).write_text("[]\n")
        with self._in_the_world():
            for name in re.findall(r"\b([A-Z][A-Z0-9_]+):", self.stored()):
                self._runner.run(self._supervisor.calls.store_key(name=name))
        for record in self._world.dsh_home.glob("dsh-acp-commands/servers/*"):
            record.unlink()

    def close(self):
        self._runner.run(Supervisor.close(self._supervisor))
        self._runner.close()

    def _lend(self, launch, log, model_flags):
        assert launch == Launch()
        self._supervisor.model_flags = model_flags
        return self._supervisor

    @contextlib.contextmanager
    def _in_the_world(self):
        with mock.patch.dict(os.environ, self._world.env, clear=True), contextlib.chdir(self._world.work):
            yield
