"""Our end of the link to the editor."""

import asyncio
import contextlib
import json
import re
from collections.abc import Callable
from typing import Any

from dsh_acp_commands.protocol.clients import Client
from dsh_acp_commands.server.errors import INVALID_REQUEST
from dsh_acp_commands.wire.log import WireLog
from dsh_acp_commands.wire.pipe import MAX_LINE_BYTES, LinePipe
from dsh_acp_commands.wire.rpc import Connection, MethodHandler
from dsh_acp_commands.wire.transport import Json, JsonTransport

_PARSE_ERROR = -32700
_REQUEST_ID = re.compile(rb'"id"\s*:\s*(\d{1,18}|"[\w.:-]*")')


class Followed(Json):
    """A result whose `then` runs once it is on its way. Zed drops updates for a session that it has not heard of."""

    def __init__(self, result: Json, then: Callable[[], None]) -> None:
        super().__init__(result)
        self.then = then


class _EditorTransport(JsonTransport):
    def __init__(self, pipe: LinePipe, log: WireLog) -> None:
        super().__init__(pipe, log, "editor")
        self._unanswered = 0
        self.all_answered = asyncio.Event()
        self.all_answered.set()

    async def receive(self) -> Json | None:
        message = await super().receive()
        if message and "method" in message and "id" in message:
            self._unanswered += 1
            self.all_answered.clear()
        return message

    async def send(self, message: Json) -> None:
        if isinstance(result := message.get("result"), Followed):
            # A client that prompts at once would otherwise take a new thread's warning for a part of the reply.
            with self.pipe.in_one_write():
                self.post(message)
                result.then()
        else:
            self.post(message)
        if "method" not in message:
            self._unanswered -= 1
            if self._unanswered == 0:
                self.all_answered.set()

    def on_junk(self, line: bytes, *, is_json: bool) -> None:
        if is_json:
            self._refuse(None, INVALID_REQUEST, "Not a JSON-RPC message. Send one object a line, with a method.")
        else:
            self._refuse(None, _PARSE_ERROR, "Not JSON. Send one UTF-8 JSON-RPC message a line.")

    def on_too_long(self, head: bytes) -> None:
        request_id = _REQUEST_ID.search(head)
        text = (
            f"The message is over the limit of {MAX_LINE_BYTES >> 20} MiB, or over what memory can hold. Attach less."
        )
        self._refuse(request_id and json.loads(request_id[1]), INVALID_REQUEST, text)

    def _refuse(self, request_id: object, code: int, text: str) -> None:
        self.post({"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": text}})


class EditorLink:
    def __init__(self, pipe: LinePipe, log: WireLog) -> None:
        self.client = Client()
        self._transport = _EditorTransport(pipe, log)

    async def listen(self, handler: MethodHandler) -> None:
        """Returns at the end of input."""
        self._connection = Connection(handler, self._transport, listening=False)
        await self._connection.main_loop()

    async def close(self, timeout: float) -> None:
        """Let the last answers out, unless the editor has stopped reading."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await self._transport.all_answered.wait()
                await self._transport.pipe.close_output()

    async def room(self) -> None:
        await self._transport.pipe.room()

    def notify(self, method: str, params: Json) -> None:
        self._transport.post({"jsonrpc": "2.0", "method": method, "params": params})

    async def request(self, method: str, params: Json) -> Any:
        return await self._connection.send_request(method, params)
