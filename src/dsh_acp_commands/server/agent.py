"""The ACP methods. Each validates its request and hands it on."""

import asyncio
import collections
import os.path
import uuid
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from dsh_acp_commands.disk.checkouts import checkout_of
from dsh_acp_commands.disk.paths import as_typed
from dsh_acp_commands.dsh.calls import Opening
from dsh_acp_commands.dsh.link import DshRefused
from dsh_acp_commands.dsh.sleep import Sleeper
from dsh_acp_commands.goals.report.result import result_of
from dsh_acp_commands.protocol import requests, v1
from dsh_acp_commands.protocol.v1 import Json
from dsh_acp_commands.server import auth, errors
from dsh_acp_commands.server.history import History
from dsh_acp_commands.server.transport import Followed
from dsh_acp_commands.session.mcp_servers import read_servers
from dsh_acp_commands.session.session import Session, Window
from dsh_acp_commands.wire.rpc import RequestError


class Agent:
    def __init__(self, window: Window) -> None:
        self._window = window
        self._supervisor = window.supervisor
        self._history = History(window.supervisor)
        self._sessions: dict[str, Session] = {}
        self._initialized = False
        # Opening and closing take turns, so that a thread is never opened while it is still closing.
        self._lifecycles: collections.defaultdict[str, asyncio.Lock] = collections.defaultdict(asyncio.Lock)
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
            "session/set_title": self._set_title,
            "_session/steering": self._steer,
            "_dsh-acp-commands/outcome": self._outcome,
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
            raise errors.for_client(errors.as_request_error(error), self._window.peer.client) from None
        return {} if result is None else result

    def sleepers(self) -> list[Sleeper]:
        return [session.letting_go for session in self._sessions.values()]

    async def close(self) -> None:
        await asyncio.gather(*map(self._release, list(self._sessions)), return_exceptions=True)

    async def _initialize(self, params: Json) -> Json:
        request = requests.Initialize.model_validate(params)
        client = self._window.peer.client = v1.client_offering(request.client_capabilities, request.client_info)
        self._initialized = True
        return v1.initialized(auth.methods(client, self._window.options.own_command))

    async def _authenticate(self, params: Json) -> None:
        await auth.authenticate(self._supervisor, requests.Authenticate.model_validate(params).method_id)

    async def _logout(self, params: Json) -> None:
        await auth.log_out(self._supervisor)

    async def _new(self, params: Json) -> Json:
        return await self._open(str(uuid.uuid4()), "new", _project(params))

    async def _fork(self, params: Json) -> Json:
        return await self._open(str(uuid.uuid4()), "fork", _project(params), source=_session_id(params))

    async def _reopen(self, params: Json, *, replay: bool) -> Json:
        session_id, project = _session_id(params), _project(params, must_exist=False)
        async with self._lifecycles[session_id]:
            # Every check that can refuse comes before the open thread is closed.
            if already := self._sessions.get(session_id):
                if already.is_busy:
                    raise errors.invalid("This thread is open and working. Stop it before you open it again.")
                held, asked = Path(already.thread.cwd), Path(project.cwd)
                if asked.resolve() != held.resolve() and (held.exists() or not asked.exists()):
                    project = await _in_its_worktree(project, already.thread.cwd)
                await self._release(session_id)
            try:
                return await self._open(session_id, "resume", project, replay=replay)
            except DshRefused as error:
                if error.kind != "OtherFolder":
                    raise
                return await self._open(
                    session_id, "resume", await _in_its_worktree(project, str(error)), replay=replay
                )

    async def _open(
        self,
        session_id: str,
        how: Opening,
        project: requests.OpenSession,
        *,
        source: str | None = None,
        replay: bool = False,
    ) -> Json:
        servers = read_servers(project.mcp_servers or [], project.cwd)
        self._supervisor.secrets.learn(servers.secrets)
        session = Session(self._window, session_id, [project.cwd, *(project.additional_directories or [])], servers)
        try:
            pickers = await session.open(how, source=source, replay=replay)
        except BaseException:
            await session.close()  # Or it would stay locked, with nobody to close it.
            raise
        self._sessions[session_id] = session
        return Followed(v1.opened(None if how == "resume" else session_id, pickers), session.start)

    async def _list(self, params: Json) -> Json:
        request = requests.ListSessions.model_validate(params)
        return v1.listed(*await self._history.page(request.cwd and _absolute(as_typed(request.cwd)), request.cursor))

    async def _close(self, params: Json) -> None:
        async with self._lifecycles[_session_id(params)]:
            await self._release(self._session(params).thread.id)

    async def _delete(self, params: Json) -> None:
        async with self._lifecycles[session_id := _session_id(params)]:
            # One that another window holds may be refused, and then stays open here.
            if (session := self._sessions.get(session_id)) and not session.only_reads:
                await self._release(session_id)
            await self._window.handover.take(session_id, lambda: self._history.delete(session_id))
            await self._release(session_id)

    async def _release(self, session_id: str) -> None:
        if session := self._sessions.pop(session_id, None):
            await asyncio.shield(session.close())

    async def _prompt(self, params: Json) -> Json:
        request = requests.SendPrompt.model_validate(params)
        session = self._session(params)
        try:
            reason = await session.prompt(
                request.prompt, is_message=request.is_marked("message"), is_last=request.is_marked("last")
            )
        except Exception as error:
            refusal = errors.as_request_error(error)
            session.tally.error = errors.details_of(refusal)
            raise refusal from None
        is_over = self._window.peer.client.is_run and bool(session.tally.error or session.tally.was_stopped)
        return v1.answered(reason, ends_the_run=is_over)

    async def _cancel(self, params: Json) -> None:
        self._session(params).cancel(is_closing=requests.Marked.model_validate(params).is_marked("closing"))

    async def _steer(self, params: Json) -> Json:
        request, session = requests.Steer.model_validate(params), self._session(params)
        busy = session.is_busy
        if sent := busy or not request.needs_running_turn:
            await session.prompt(request.prompt, steers=True)
        return v1.steered(was_busy=busy, sent=sent)

    async def _outcome(self, params: Json) -> Json:
        session = self._session(params)
        figures = await session.end_the_run()
        tally = session.tally
        can_resume = bool(tally.reports and tally.reports[-1].can_resume)
        result = result_of(session.thread.id, tally, figures)
        return {"result": result, "hasAskedTheModel": tally.turns > 0, "canResume": can_resume}

    async def _set_title(self, params: Json) -> Json:
        return v1.titled(await self._session(params).set_title(requests.SetTitle.model_validate(params).title))

    async def _set_mode(self, params: Json) -> None:
        mode = requests.SetMode.model_validate(params).mode_id
        await self._session(params).choose("mode", mode)

    async def _set_option(self, params: Json) -> Json:
        request = requests.SetOption.model_validate(params)
        return v1.picked(await self._session(params).choose(request.config_id, request.value))

    def _session(self, params: Json) -> Session:
        session_id = _session_id(params)
        if session_id not in self._sessions:
            raise errors.unknown_session(session_id)
        return self._sessions[session_id]


async def _in_its_worktree(project: requests.OpenSession, own_folder: str) -> requests.OpenSession:
    """Zed lists the threads of all of a repository's worktrees in each of them."""
    own = await asyncio.to_thread(checkout_of, Path(own_folder).resolve())
    asked = await asyncio.to_thread(checkout_of, Path(project.cwd).resolve())
    if not (own and asked and own.common == asked.common and own.top != asked.top):
        raise errors.other_folder(own_folder)
    return project.replacing(cwd=own_folder)


def _session_id(params: Json) -> str:
    return requests.AboutSession.model_validate(params).session_id


def _project(params: Json, *, must_exist: bool = True) -> requests.OpenSession:
    request = requests.OpenSession.model_validate(params)
    request.cwd = as_typed(request.cwd)
    request.additional_directories = list(map(as_typed, request.additional_directories or []))
    for folder in request.additional_directories:
        if not os.path.isabs(folder) or not os.path.isdir(folder):  # noqa: PTH112, PTH117
            raise errors.invalid(f"{folder!r} is not the absolute path of a folder. Take it out of the project.")
    if not os.path.isdir(_absolute(request.cwd)) and must_exist:  # noqa: PTH112
        raise errors.invalid(f"There is no folder {request.cwd}. Open a project that exists on this machine.")
    return request


def _absolute(cwd: str) -> str:
    if not os.path.isabs(cwd):  # noqa: PTH117
        raise errors.invalid(f"cwd must be an absolute path, and {cwd!r} is not.")
    return cwd
