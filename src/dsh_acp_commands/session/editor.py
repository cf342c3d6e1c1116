"""The editor, as one session sees it."""

import asyncio
import contextlib
from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from dsh_acp_commands import deadlines
from dsh_acp_commands.protocol import v1
from dsh_acp_commands.protocol.clients import Client
from dsh_acp_commands.protocol.requests import EditorFailed, NotInEditor
from dsh_acp_commands.protocol.updates import Button, CardChange, Form, Heading, Location, Update
from dsh_acp_commands.session.open_prompts import OpenPrompts
from dsh_acp_commands.view.markdown import inline
from dsh_acp_commands.wire.rpc import RequestError

_NOT_FOUND = -32002


class Peer(Protocol):
    client: Client

    def notify(self, method: str, params: v1.Json) -> None: ...
    async def request(self, method: str, params: v1.Json) -> Any: ...
    async def room(self) -> None: ...


class Editor:
    def __init__(self, peer: Peer, session_id: str) -> None:
        self.client, self.room = peer.client, peer.room
        self._peer, self._id = peer, session_id
        self.prompts = OpenPrompts()

    def show(self, updates: Iterable[Update]) -> None:
        for update in updates:
            self._peer.notify(*v1.notification(self._id, update, self._suited))

    async def choose(self, card: CardChange, buttons: Sequence[Button]) -> str | None:
        """Only a button that we offered counts as an answer."""
        choice = v1.pressed_button(await self._answer_to(v1.permission_request(self._id, card, buttons, self._suited)))
        return choice if any(button.id == choice for button in buttons) else None

    async def fill(self, form: Form) -> dict[str, object] | None:
        return v1.filled_form(await self._answer_to(v1.form_request(self._id, form)))

    async def read(self, path: str) -> str | None:
        """None if there is no such file, or if its folder is no longer in the editor's project."""
        try:
            text = v1.text_read(await self._in_time(v1.read_request(self._id, path)))
        except NotInEditor:
            return None
        if text is None:
            raise EditorFailed("answered with no text")
        return text

    async def write(self, path: str, text: str) -> None:
        await self._in_time(v1.write_request(self._id, path, text))

    def _suited(self, heading: Heading) -> Heading:
        if self.client.reads_title_as_markdown(heading.kind):
            heading = heading._replace(title=inline(heading.title))
        if self.client.counts_lines_from_zero:
            places = [Location(path, line and line - 1) for path, line in heading.locations]
            heading = heading._replace(locations=places)
        return heading

    async def _in_time(self, call: v1.Call) -> object:
        try:
            return await asyncio.wait_for(self._peer.request(*call), deadlines.EDITOR_FILE)
        except TimeoutError:
            raise EditorFailed(f"did not answer in {deadlines.EDITOR_FILE:g} seconds") from None
        except RequestError as error:
            failure = NotInEditor if error.code == _NOT_FOUND else EditorFailed
            raise failure(f"refused: {error}" + (f" ({error.data})" if error.data else "")) from error
        except ConnectionError:
            raise EditorFailed("has gone") from None

    async def _answer_to(self, call: v1.Call) -> object:
        with contextlib.suppress(RequestError, ConnectionError):
            return await self._peer.request(*call)
        return None
