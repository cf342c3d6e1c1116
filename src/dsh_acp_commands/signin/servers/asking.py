"""Finds a server's base URL and its models. What is peculiar to Ollama and to LM Studio is here."""

import contextlib
import json
import re
from typing import Any, NamedTuple

from dsh_acp_commands.dsh.calls import ProcessCalls
from dsh_acp_commands.dsh.link import DshRefused
from dsh_acp_commands.dsh.wording import connection_cause
from dsh_acp_commands.signin.credentials import SignInFailed
from dsh_acp_commands.signin.servers.listing import Served, best_first, entries_in, models_in, size
from dsh_acp_commands.view.failures import of_the_connection

_ANSWER_SECONDS = 15
_LOAD_SECONDS = 280


class Server(NamedTuple):
    base: str
    models: list[Served]
    is_ollama: bool = False
    has_list: bool = True


class Asker:
    """It asks through dsh, whose proxy and certificates are the ones that a thread will use."""

    def __init__(self, calls: ProcessCalls, key: str) -> None:
        self._calls, self._key = calls, key

    async def discover(self, bases: list[str], named_model: str | None) -> Server:
        faults: list[str] = []
        for base in bases:
            status, document = await self._must_ask(base, "models")
            if status == 200 and (models := models_in(document)):
                return await self._with_details(Server(base, models), named_model)
            what = "lists no model" if status == 200 else f"answered {status}"
            self._note_fault(faults, base, status, f"{base}/models {what}")
        for base in bases if named_model else []:
            greeting = {"model": named_model, "messages": [{"role": "user", "content": "Hi"}], "stream": True}
            status, _ = await self._must_ask(base, "chat/completions", greeting | {"max_tokens": 1})
            # Any other refusal comes from the right place, and a thread names the setting that it needs.
            if named_model and status in (200, 400, 422):
                return Server(base, [Served(named_model)], has_list=False)
            self._note_fault(faults, base, status, f"{base}/chat/completions answered {status}")
        raise SignInFailed(faults[0])

    def _note_fault(self, faults: list[str], base: str, status: int, what: str) -> None:
        if status in (401, 403):
            wrong = "refused the key" if self._key else "wants a key"
            faults.insert(0, f"{base} {wrong} ({status}). Nothing was saved. Run login again with the right one.")
        else:
            advice = "Check the address, and that the server has a model. If it has no list, name one with --model."
            faults.append(f"{what}. Nothing was saved. {advice}")

    async def _with_details(self, server: Server, named_model: str | None) -> Server:
        """Ollama and LM Studio tell next to nothing in the list, and the rest outside /v1."""
        root = server.base.removesuffix("/v1")
        if root != server.base:
            server = await self._as_ollama(root, server, named_model) or await self._as_lm_studio(root, server)
        if not (models := best_first(server.models)):
            raise SignInFailed(f"{server.base} has no model that can chat. Nothing was saved. Add one, then try again.")
        return server._replace(models=models)

    async def _as_lm_studio(self, root: str, server: Server) -> Server:
        details = {model.id: model for model in models_in(await self._may_ask(f"{root}/api/v0/models"))}
        return server._replace(models=[details.get(model.id, model) for model in server.models])

    async def _as_ollama(self, root: str, server: Server, named_model: str | None) -> Server | None:
        if "version" not in await self._may_ask(f"{root}/api/version"):
            return None
        shown = {model.id: await self._may_ask(f"{root}/api/show", {"model": model.id}) for model in server.models}
        if not any("capabilities" in each or "model_info" in each for each in shown.values()):
            return None
        models = best_first([_with_abilities(model, shown[model.id]) for model in server.models])
        # The others get the server's own window, which it tells only of a model that it has loaded.
        usual = [model.id for model in models if not _own_window(shown[model.id])]
        loaded = await self._loaded_windows(root)
        if usual and not loaded.keys() & usual:
            first = named_model if named_model in usual else usual[0]
            print(f"Ollama is loading {first}, to tell its context window.", flush=True)
            await self._may_ask(f"{root}/api/generate", {"model": first}, _LOAD_SECONDS)
            loaded = await self._loaded_windows(root)
        served = max((loaded[name] for name in usual if name in loaded), default=None)

        def window(name: str) -> int | None:
            wanted = _own_window(shown[name]) or served
            return loaded.get(name) or (wanted and min(wanted, _trained_window(shown[name]) or wanted))

        return Server(server.base, [model._replace(window=window(model.id)) for model in models], is_ollama=True)

    async def _loaded_windows(self, root: str) -> dict[str, int]:
        running = entries_in(await self._may_ask(f"{root}/api/ps"), "models")
        return {str(each.get("name")): window for each in running if (window := size(each.get("context_length")))}

    async def _must_ask(self, base: str, path: str, body: object = None) -> tuple[int, object]:
        try:
            return await self._ask(f"{base}/{path}", body, _LOAD_SECONDS if body else _ANSWER_SECONDS)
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


def _with_abilities(model: Served, shown: dict[str, Any]) -> Served:
    if not isinstance(can := shown.get("capabilities"), list):
        return model
    return model._replace(
        can_chat="completion" in can,
        can_use_tools="tools" in can,
        sees_images="vision" in can,
        thinks="thinking" in can,
    )


def _own_window(shown: dict[str, Any]) -> int | None:
    """That of its Modelfile. A model that runs in Ollama's cloud has its whole one."""
    found = re.search(r"^num_ctx\s+(\d{1,9})\b", str(shown.get("parameters")), re.MULTILINE)
    return int(found[1]) if found else _trained_window(shown) if shown.get("remote_host") else None


def _trained_window(shown: dict[str, Any]) -> int | None:
    about = shown.get("model_info")
    return size(about.get(f"{about.get('general.architecture')}.context_length")) if isinstance(about, dict) else None
