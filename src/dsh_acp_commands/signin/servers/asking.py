"""Finds a server's base URL and its models, and whether it takes the key."""

import contextlib
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from dsh_acp_commands.dsh.calls import ProcessCalls
from dsh_acp_commands.dsh.link import DshRefused
from dsh_acp_commands.dsh.wording import connection_cause
from dsh_acp_commands.signin.credentials import SignInFailed
from dsh_acp_commands.signin.servers.listing import Served, best_first, models_in
from dsh_acp_commands.signin.servers.ollama import LOAD_SECONDS, Ollama
from dsh_acp_commands.view.failures import of_the_connection

_ANSWER_SECONDS = 15
_REFUSALS = (401, 403)


class Server(NamedTuple):
    base: str
    models: list[Served]
    is_ollama: bool = False
    has_list: bool = True
    notes: Sequence[str] = ()


class Asker:
    """It asks through dsh, whose proxy and certificates are the ones that a thread will use."""

    def __init__(self, calls: ProcessCalls, key: str) -> None:
        self._calls, self._key = calls, key

    async def discover(self, bases: list[str], named_model: str | None) -> Server:
        faults: list[str] = []
        for base in bases:
            status, document = await self._must_ask(base, "models")
            if status == 200 and (models := models_in(document)):
                server = await self._with_details(Server(base, models), named_model)
                if not server.is_ollama:
                    await self.check_key(base, server.models[0].id)
                return server
            what = "lists no model" if status == 200 else f"answered {status}"
            self._note_fault(faults, base, status, f"{base}/models {what}")
        for base in bases if named_model else []:
            status, _ = await self._must_ask(base, "chat/completions", _greeting(named_model))
            # Any other refusal comes from the right place, and a thread names the setting that it needs.
            if named_model and status in (200, 400, 422):
                return Server(base, [Served(named_model)], has_list=False)
            self._note_fault(faults, base, status, f"{base}/chat/completions answered {status}")
        raise SignInFailed(faults[0])

    async def check_key(self, base: str, model: str) -> None:
        """Many servers list their models for anybody. Only a clear refusal counts, so a slow one passes."""
        with contextlib.suppress(DshRefused):
            status, _ = await self._ask(f"{base}/models", None, _ANSWER_SECONDS)
            if status == 200 and self._key:
                without_key = await self._calls.ask_server(
                    url=f"{base}/models", secret="", body=None, seconds=_ANSWER_SECONDS
                )
                if without_key.status in _REFUSALS:
                    return
            status, _ = await self._ask(f"{base}/chat/completions", _greeting(model), _ANSWER_SECONDS)
            if status in _REFUSALS:
                raise SignInFailed(self._refusal(base, status))

    def _refusal(self, base: str, status: int) -> str:
        wrong = "refused the key" if self._key else "wants a key"
        return f"{base} {wrong} ({status}). Nothing was saved. Run login again with the right one."

    def _note_fault(self, faults: list[str], base: str, status: int, what: str) -> None:
        if status in _REFUSALS:
            faults.insert(0, self._refusal(base, status))
        else:
            advice = "Check the address, and that the server has a model. If it has no list, name one with --model."
            faults.append(f"{what}. Nothing was saved. {advice}")

    async def _with_details(self, server: Server, named_model: str | None) -> Server:
        """Ollama and LM Studio tell next to nothing in the list, and the rest outside /v1."""
        root = server.base.removesuffix("/v1")
        if root != server.base:
            if found := await Ollama(root, self._may_ask).describe(server.models, named_model):
                server = Server(server.base, found.models, is_ollama=True, notes=found.notes)
            else:
                server = await self._as_lm_studio(root, server)
        if not (models := best_first(server.models)):
            raise SignInFailed(f"{server.base} has no model that can chat. Nothing was saved. Add one, then try again.")
        return server._replace(models=models)

    async def _as_lm_studio(self, root: str, server: Server) -> Server:
        details = {model.id: model for model in models_in(await self._may_ask(f"{root}/api/v0/models"))}
        return server._replace(models=[details.get(model.id, model) for model in server.models])

    async def _must_ask(self, base: str, path: str, body: object = None) -> tuple[int, object]:
        try:
            return await self._ask(f"{base}/{path}", body, LOAD_SECONDS if body else _ANSWER_SECONDS)
        except DshRefused as error:
            cause = connection_cause(str(error))
            raise SignInFailed(f"Cannot reach {base}: {cause}. Nothing was saved. {of_the_connection(cause)}") from None

    async def _may_ask(self, url: str, body: object = None, seconds: float = _ANSWER_SECONDS) -> dict[str, Any]:
        with contextlib.suppress(DshRefused):
            status, document = await self._ask(url, body, seconds)
            if status == 200 and isinstance(document, dict):
                return document
        return {}

    async def _ask(self, url: str, body: object, seconds: float) -> tuple[int, object]:
        sent = json.dumps(body) if body else None
        answer = await self._calls.ask_server(url=url, secret=self._key, body=sent, seconds=seconds)
        try:
            return answer.status, json.loads(answer.body)
        except (ValueError, RecursionError):
            return answer.status, None


def _greeting(model: str | None) -> dict[str, object]:
    return {"model": model, "messages": [{"role": "user", "content": "Hi"}], "stream": True, "max_tokens": 1}
