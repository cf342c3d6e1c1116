"""The record of both links that `--log-file` asks for."""

import contextlib
import json
import os
import threading
from datetime import UTC, datetime
from typing import Any

from dsh_acp_commands.wire.secrets import MASK, Secrets

# Any of these parts of an MCP server's settings can hold a token.
_SERVER_LISTS = ("mcpServers", "servers")
_PRIVATE_PARTS = ("args", "env", "headers", "url")


class WireLog:
    """One JSON object a line. Without a path it records nothing."""

    def __init__(self, path: str | None = None, *, echo: bool = False) -> None:
        self.secrets = Secrets()
        self._echo = echo
        self._lock = threading.Lock()
        self._file = None
        if path:
            self._file = open(path, "ab", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115

    def record(self, link: str, message: Any) -> None:
        if self._file is None:
            return
        time = datetime.now(UTC).isoformat(timespec="milliseconds")
        line = json.dumps({"time": time, "link": link, "message": self._clean(message)}, ensure_ascii=False)
        with self._lock:
            try:
                self._file.write(f"{line}\n".encode(errors="replace"))
            except OSError:  # A full disk ends the log, not the user's work.
                self._file = None

    def record_stderr(self, line: str) -> None:
        """With `echo` it goes to our stderr too, which an editor keeps in its own log."""
        self.record("dsh stderr", line)
        if self._echo:
            with contextlib.suppress(OSError):
                os.write(2, f"{line}\n".encode())

    def _clean(self, value: Any, *, in_server: bool = False) -> Any:
        if isinstance(value, str):
            return self.secrets.scrub(value)
        if isinstance(value, list):
            return [self._clean(item, in_server=in_server) for item in value]
        if isinstance(value, dict):
            return {
                key: MASK
                if key == "secret" or (in_server and key in _PRIVATE_PARTS)
                else self._clean(item, in_server=in_server or key in _SERVER_LISTS)
                for key, item in value.items()
            }
        return value
