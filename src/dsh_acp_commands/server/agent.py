"""The ACP methods. Each validates its request and hands it on."""

import asyncio
import os.path
import uuid
from collections.abc import Awaitable, Callable
from typing import Any

from dsh_acp_commands import __version__
from dsh_acp_commands.core import requests
from dsh_acp_commands.core.mcp_servers import read_servers
from dsh_acp_commands.core.updates import Client, Json
from dsh_acp_commands.dsh.account import remove_key
from dsh_acp_commands.dsh.supervisor import Supervisor
from dsh_acp_commands.dsh.thread import Opening, Thread
from dsh_acp_commands.server import auth, errors
from dsh_acp_commands.server.editor import Editor
from dsh_acp_commands.server.history import History
from dsh_acp_commands.server.inbox import Inbox
from dsh_acp_commands.server.session import Session
from dsh_acp_commands.wire.rpc import RequestError

_CAPABILITIES = {
    "loadSession": True,
    "promptCapabilities": {"image": True, "audio": False, "embeddedContext": True},
    "mcpCapabilities": {"http": True, "sse": False},
    "sessionCapabilities": {"list": {}, "resume": {}, "close": {}, "delete": {}, "fork": {}},
    "auth": {"logout": {}},
}


class Agent:
    def __init__(
        self, editor: Editor, supervisor: Supervisor, own_command: list[str], *, background_goals: bool
    ) -> None:
        self._editor, self._supervisor, self._own_command = editor, supervisor, own_command
        self._background_goals = background_goals
        self._history = History(supervisor)
        self._sessions: dict[str, Session] = {}
        self._initialized = False
        # Opening and closing take turns, so that a thread is never opened while it is still closing.
        self._lifecycle = asyncio.Lock()
        self._methods: dict[str, Callable[[Json], Awaitable[Json | None]]] = {
            "initialize": self._initialize,
            "authenticate": self._authenticate,
            "logout": self._logout,
            "session/new": self._new,
            "session/load": lambda params: self._reopen(params, replay=True),
            "session/resume": lambda params: self._reopen(params, replay=False),
            "session/fork": self._fork,
            "session/list": self._list,
            "session/close": self._close,
            "session/delete": self._delete,
            "session/prompt": self._prompt,
            "session/cancel": self._cancel,
            "session/set_mode": self._set_mode,
            "session/set_config_option": self._set_option,
            "_session/steering": self._steer,
        }

    async def handle(self, method: str, params: Any, is_notification: bool) -> Json | None:
        if is_notification and method != "session/cancel":
            return None
        try:
            if method not in self._methods:
                raise RequestError.method_not_found(method)
            if not self._initialized and method != "initialize":
                raise RequestError(errors.INVALID_REQUEST, "Send initialize first.")
            if not isinstance(params, dict | None):
                raise errors.invalid("The params must be an object.")
            result = await self._methods[method](params or {})
        except Exception as error:
            if is_notification:
                return None
            raise errors.as_request_error(error) from None
        return {} if result is None else result

    async def close(self) -> None:
        await asyncio.gather(*map(self._release, list(self._sessions)), return_exceptions=True)

    async def _initialize(self, params: Json) -> Json:
        request = requests.Initialize.model_validate(params)
        self._editor.client = Client.offering(request.client_capabilities, request.client_info)
        self._initialized = True
        return {
            "protocolVersion": 1,
            "agentInfo": {"name": "dsh-acp-commands", "title": "DeepSeek Harness", "version": __version__},
            "agentCapabilities": _CAPABILITIES,
            "authMethods": auth.methods(self._editor.client, self._own_command),
            "_meta": {"steering": {"supported": True}},
        }

    async def _authenticate(self, params: Json) -> None:
        await auth.authenticate(self._supervisor, requests.Authenticate.model_validate(params).method_id)

    async def _logout(self, params: Json) -> None:
        await remove_key(self._supervisor)

    async def _new(self, params: Json) -> Json:
        session = await self._open(str(uuid.uuid4()), "new", params)
        return session.introduce(sessionId=session.thread.id)

    async def _fork(self, params: Json) -> Json:
        session = await self._open(str(uuid.uuid4()), "fork", params, source=_session_id(params))
        return session.introduce(sessionId=session.thread.id)

    async def _reopen(self, params: Json, *, replay: bool) -> Json:
        session_id = _session_id(params)
        async with self._lifecycle:
            if already := self._sessions.get(session_id):
                if already.is_busy:
                    raise errors.invalid("This thread is open and working. Stop it before you open it again.")
                if os.path.realpath(requests.OpenSession.model_validate(params).cwd) != os.path.realpath(
                    already.thread.cwd
                ):
                    raise errors.other_folder(already.thread.cwd)
                await self._release(session_id)
            return (await self._open(session_id, "resume", params, replay=replay)).introduce()

    async def _open(
        self, session_id: str, how: Opening, params: Json, *, source: str | None = None, replay: bool = False
    ) -> Session:
        request = requests.OpenSession.model_validate(params)
        cwd = _absolute(request.cwd)
        if request.additional_directories:
            raise errors.invalid("dsh works in one folder. Leave additionalDirectories empty.")
        if how != "resume" and not os.path.isdir(cwd):  # noqa: PTH112
            raise errors.invalid(f"There is no folder {cwd}. Open a project that exists on this machine.")
        servers = read_servers(request.mcp_servers or [], cwd)
        self._supervisor.secrets.learn(servers.secrets)
        thread, inbox = Thread(self._supervisor, session_id, cwd, servers.configs), Inbox()
        try:
            await thread.open(how, inbox.put_nowait, source)
            session = Session(self._editor, thread, inbox, servers, background_goals=self._background_goals)
            if replay:
                await session.replay()
        except BaseException:
            await thread.close()  # Or it would stay locked, with nobody to close it.
            raise
        self._sessions[session_id] = session
        return session

    async def _list(self, params: Json) -> Json:
        request = requests.ListSessions.model_validate(params)
        return await self._history.page(request.cwd and _absolute(request.cwd), request.cursor)

    async def _close(self, params: Json) -> None:
        async with self._lifecycle:
            await self._release(self._session(params).thread.id)

    async def _delete(self, params: Json) -> None:
        async with self._lifecycle:
            await self._release(_session_id(params))
            await self._history.delete(_session_id(params))

    async def _release(self, session_id: str) -> None:
        if session := self._sessions.pop(session_id, None):
            await asyncio.shield(session.close())

    async def _prompt(self, params: Json) -> Json:
        blocks = requests.SendPrompt.model_validate(params).prompt
        return {"stopReason": await self._session(params).prompt(blocks)}

    async def _cancel(self, params: Json) -> None:
        self._session(params).cancel()

    async def _steer(self, params: Json) -> Json:
        blocks, session = requests.SendPrompt.model_validate(params).prompt, self._session(params)
        busy = session.is_busy
        match params:
            case {"_meta": {"steering": {"idleBehavior": "promptRequired"}}} if not busy:
                return {"outcome": "promptRequired"}
        await session.prompt(blocks, steers=True)
        return {"outcome": "injected" if busy else "startedNewTurn"}

    async def _set_mode(self, params: Json) -> None:
        mode = requests.SetMode.model_validate(params).mode_id
        await self._session(params).choose("mode", mode)

    async def _set_option(self, params: Json) -> Json:
        request = requests.SetOption.model_validate(params)
        return {"configOptions": await self._session(params).choose(request.config_id, request.value)}

    def _session(self, params: Json) -> Session:
        session_id = _session_id(params)
        if session_id not in self._sessions:
            raise errors.unknown_session(session_id)
        return self._sessions[session_id]


def _session_id(params: Json) -> str:
    return requests.AboutSession.model_validate(params).session_id


def _absolute(cwd: str) -> str:
    if not os.path.isabs(cwd):  # noqa: PTH117
        raise errors.invalid(f"cwd must be an absolute path, and {cwd!r} is not.")
    return cwd
