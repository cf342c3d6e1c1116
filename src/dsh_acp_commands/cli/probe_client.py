"""A small ACP client for any agent on stdio."""

import asyncio
import collections
import contextlib
import os
import shutil
import threading
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from dsh_acp_commands.cli.flags import Failed
from dsh_acp_commands.dsh.launch import end, spawn
from dsh_acp_commands.wire.log import WireLog
from dsh_acp_commands.wire.pipe import LinePipe
from dsh_acp_commands.wire.rpc import Connection, RequestError
from dsh_acp_commands.wire.transport import Json, JsonTransport

_EXIT_SECONDS = 3


class ProbeClient:
    def __init__(
        self,
        argv: list[str],
        timeout: float | None,
        on_update: Callable[[Json], None],
        ask_user: Callable[[Json], Awaitable[str | None]] | None = None,
    ) -> None:
        """`ask_user` gives the id of an option. Without it, or without an answer, every request is refused."""
        self._ask_user = ask_user
        self._questions: set[asyncio.Task[str | None]] = set()
        try:
            self._process = spawn([shutil.which(argv[0]) or argv[0], *argv[1:]], dict(os.environ))
        except OSError as error:
            raise Failed(f"Cannot start {argv[0]}: {error.strerror}. Check the --agent command.") from None
        assert self._process.stdout and self._process.stdin
        self._timeout, self._on_update, self._log = timeout, on_update, WireLog()
        self._pipe = LinePipe(self._process.stdout, self._process.stdin)
        self._connection = Connection(self._handle, JsonTransport(self._pipe, self._log, "agent"))
        self._stderr: collections.deque[bytes] = collections.deque(maxlen=20)
        self._stderr_reader = threading.Thread(target=self._read_stderr, daemon=True)
        self._stderr_reader.start()

    async def request(self, method: str, *, timeout: float | None = None, **params: Any) -> Json:
        seconds = timeout or self._timeout
        try:
            result = await asyncio.wait_for(self._connection.send_request(method, params), seconds)
        except TimeoutError:
            raise Failed(f"{method} timed out after {seconds:g} seconds. --timeout allows more.") from None
        except RequestError as error:
            details = error.data.get("details") if isinstance(error.data, dict) else None
            raise Failed(self._log.secrets.scrub(f"{method} failed: {details or error}")) from None
        except ConnectionError:
            await asyncio.to_thread(self._stderr_reader.join, 1)
            said = self._log.secrets.scrub(b"".join(self._stderr.copy()).decode(errors="replace"))
            raise Failed(f"The agent exited before it answered {method}.\n{said}".rstrip()) from None
        return result if isinstance(result, dict) else {}

    async def open_thread(self) -> tuple[Json, str | None]:
        """Returns what the agent says of itself, and the id of a new thread in the current folder."""
        hello = await self.request("initialize", protocolVersion=1, clientCapabilities={})
        opened = await self.request("session/new", cwd=str(Path.cwd()), mcpServers=[])
        return hello.get("agentInfo") or {}, opened.get("sessionId")

    async def prompt(self, session: str | None, text: str) -> object:
        """Returns the stop reason."""
        return (await self.send(session, [{"type": "text", "text": text}])).get("stopReason")

    async def send(self, session: str | None, blocks: list[Json], **more: Any) -> Json:
        try:
            return await self.request("session/prompt", sessionId=session, prompt=blocks, **more)
        finally:
            self._withdraw_questions()

    async def cancel(self, session: str | None, **more: Any) -> None:
        with contextlib.suppress(ConnectionError):
            await self._connection.send_notification("session/cancel", {"sessionId": session, **more})

    async def close(self) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_EXIT_SECONDS):
                await self._pipe.close_output()
                await asyncio.to_thread(self._process.wait)
        end(self._process, gently=False)
        await self._connection.close()

    async def _handle(self, method: str, params: Any, is_notification: bool) -> Json | None:
        if method == "session/request_permission":
            choice = await self._choice(params)
            return {"outcome": {"outcome": "selected", "optionId": choice} if choice else {"outcome": "cancelled"}}
        if method == "$/cancel_request":
            self._withdraw_questions()
        if method == "session/update":
            self._on_update(params["update"])
        elif not is_notification:
            raise RequestError.method_not_found(method)
        return None

    async def _choice(self, request: Json) -> str | None:
        if self._ask_user:
            self._questions.add(question := asyncio.ensure_future(self._ask_user(request)))
            await asyncio.wait([question])
            self._questions.discard(question)
            if question.cancelled() or question.result():
                return None if question.cancelled() else question.result()
        self._on_update({"sessionUpdate": "refused", "title": request["toolCall"].get("title")})
        if self._ask_user:
            return None  # A button that refuses could be taken for the user's choice.
        return next((option["optionId"] for option in request["options"] if option["kind"] == "reject_once"), None)

    def _withdraw_questions(self) -> None:
        for question in self._questions:
            question.cancel()

    def _read_stderr(self) -> None:
        assert self._process.stderr
        while line := self._process.stderr.readline(2000):
            self._stderr.append(line)
