"""The stdio layer and the launcher, on a dsh that only fails. These run where dsh itself cannot, as under Wine."""

import asyncio
import io
import json
import os
import subprocess
import sys

import pytest

from dsh_acp_commands.wire.pipe import LinePipe, LineTooLong

from rig.client import Client, RpcError

MODULE = [sys.executable, "-m", "dsh_acp_commands"]
SHOW_ARGUMENTS = "import json, sys; sys.exit(json.dumps(sys.argv[1:]))"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "R&D (中文)").mkdir()
    return tmp_path / "R&D (中文)"


@pytest.fixture
def shim(folder):
    """What npm installs: a POSIX script and a .cmd file, both passing their arguments on."""
    (folder / "dsh.cmd").write_text(f'@"{sys.executable}" -c "{SHOW_ARGUMENTS}" %*\n')
    (folder / "dsh").write_text(f"#!/bin/sh\nexec '{sys.executable}' -c '{SHOW_ARGUMENTS}' \"$@\"\n")
    (folder / "dsh").chmod(0o755)
    return folder / "dsh"


def test_arguments_pass_through_a_shim_as_text(shim, folder):
    patch = str(folder / "a&b.yml")
    client = Client([*MODULE, "--dsh", str(shim), "--patch", patch], os.environ, folder).initialize()
    with pytest.raises(RpcError) as refused:
        client.new()
    assert json.dumps(["--profile", "acp", "--patch", patch])[:-1] in refused.value.message
    assert client.close() == 0


def test_the_wire_is_utf8_lines_whatever_the_code_page(shim):
    request = {"jsonrpc": "2.0", "id": "编号🎉\x1a", "method": "initialize", "params": {"protocolVersion": 1}}
    sent = b"\xef\xbb\xbf" + json.dumps(request, ensure_ascii=False).encode() + b"\r\n"
    env = os.environ | {"PYTHONIOENCODING": "gbk", "PYTHONUTF8": "0"}
    done = subprocess.run([*MODULE, "--dsh", str(shim)], input=sent, env=env, capture_output=True, timeout=60)
    assert done.returncode == 0 and done.stdout.endswith(b"}\n") and b"\r" not in done.stdout
    assert json.loads(done.stdout)["id"] == request["id"]


def test_a_line_that_memory_cannot_hold_is_skipped_as_one_past_the_limit_is():
    class Tight(io.BytesIO):
        failed = False

        def readline(self, size):
            if self.tell() and not self.failed:
                self.failed = True
                raise MemoryError
            return super().readline(size)

    async def read():
        pipe = LinePipe(Tight(b'{"id": 7, "x": "' + b"x" * 3 * 2**20 + b'"}\nnext\n'), io.BytesIO())
        with pytest.raises(LineTooLong) as skipped:
            await pipe.read()
        return skipped.value.head[:8], await pipe.read()

    assert asyncio.run(read()) == (b'{"id": 7', b"next\n")
