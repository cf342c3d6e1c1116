"""JSON-RPC messages on a pipe, in the shape that the SDK's `Connection` takes."""

import json
from typing import Any

from dsh_acp_commands.wire.log import WireLog
from dsh_acp_commands.wire.pipe import LinePipe, LineTooLong

Json = dict[str, Any]


class JsonTransport:
    """Skips every line that is not a JSON-RPC message."""

    def __init__(self, pipe: LinePipe, log: WireLog, peer: str) -> None:
        self.pipe, self._log, self._peer = pipe, log, peer

    def post(self, message: Json) -> None:
        """Messages leave in the order of these calls."""
        self._log.record(f"to {self._peer}", message)
        line = json.dumps(message, ensure_ascii=False, separators=(",", ":"))
        self.pipe.write(f"{line}\n".encode(errors="replace"))

    async def send(self, message: Json) -> None:
        self.post(message)

    async def receive(self) -> Json | None:
        while True:
            try:
                line = await self.pipe.read()
                if not line:
                    return None
                if line.isspace():
                    continue
                message = json.loads(line)
            except LineTooLong as skipped:
                self.on_too_long(skipped.head)
            except MemoryError:
                self.on_too_long(line[:1024])
            except (ValueError, RecursionError):
                self.on_junk(line, is_json=False)
            else:
                if isinstance(message, dict) and self._is_well_formed(message):
                    self._log.record(f"from {self._peer}", message)
                    return message
                self.on_junk(line, is_json=True)

    async def close(self) -> None:
        """The pipe's owner closes it."""

    def on_junk(self, line: bytes, *, is_json: bool) -> None:
        self._log.record(f"from {self._peer}", f"skipped {len(line)} bytes that are not JSON-RPC")

    def on_too_long(self, head: bytes) -> None:
        self._log.record(f"from {self._peer}", "skipped a line past the limit")

    def _is_well_formed(self, message: Json) -> bool:
        if "method" in message:
            return isinstance(message["method"], str)
        return "id" in message and ("result" in message or isinstance(message.get("error"), dict))
