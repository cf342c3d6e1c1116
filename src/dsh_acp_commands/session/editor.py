"""The editor, as one session sees it."""

import contextlib
from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from dsh_acp_commands.protocol import v1
from dsh_acp_commands.protocol.clients import Client
from dsh_acp_commands.protocol.updates import Button, CardChange, Form, Update
from dsh_acp_commands.view.markdown import inline
from dsh_acp_commands.wire.rpc import RequestError


class Peer(Protocol):
    client: Client

    def notify(self, method: str, params: v1.Json) -> None: ...
    async def request(self, method: str, params: v1.Json) -> Any: ...
    async def room(self) -> None: ...


class Editor:
    def __init__(self, peer: Peer, session_id: str) -> None:
        self.client, self.room = peer.client, peer.room
        self._peer, self._id = peer, session_id
        self._safe: v1.TitleFilter = inline if self.client.reads_titles_as_markdown else str

    def show(self, updates: Iterable[Update]) -> None:
        for update in updates:
            self._peer.notify(*v1.notification(self._id, update, self._safe))

    async def choose(self, card: CardChange, buttons: Sequence[Button]) -> str | None:
        """Only a button that we offered counts as an answer."""
        choice = v1.pressed_button(await self._answer_to(v1.permission_request(self._id, card, buttons, self._safe)))
        return choice if any(button.id == choice for button in buttons) else None

    async def fill(self, form: Form) -> dict[str, object] | None:
        return v1.filled_form(await self._answer_to(v1.form_request(self._id, form)))

    async def _answer_to(self, call: v1.Call) -> object:
        with contextlib.suppress(RequestError, ConnectionError):
            return await self._peer.request(*call)
        return None
