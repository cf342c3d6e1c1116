"""Answers what the plugin asks, each question in a task of its own."""

import asyncio
import logging

from dsh_acp_commands.dsh.asks import Ask
from dsh_acp_commands.session.parts import Parts
from dsh_acp_commands.session.tasks import Tasks
from dsh_acp_commands.view.markdown import code


class Responder:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._tasks = Tasks()
        self._open: dict[int, asyncio.Task[None]] = {}

    def take(self, ask: Ask) -> None:
        self._open[ask.id] = self._tasks.spawn(self._respond(ask))
        self._open[ask.id].add_done_callback(lambda _: self._open.pop(ask.id, None))

    def withdraw(self, ask_id: int) -> None:
        if task := self._open.get(ask_id):
            task.cancel()

    def withdraw_all(self) -> None:
        self._tasks.cancel()

    async def _respond(self, ask: Ask) -> None:
        try:
            answer = await (await self._parts.features()).answer(ask)
        except Exception as error:
            logging.getLogger(__name__).exception("Could not answer %s", type(ask).__name__)
            self._parts.inbox.note(
                f"**A bug in dsh-acp-commands:** {code(repr(error))}. Please report it, with a `--log-file` record."
            )
            answer = None  # dsh would wait for ever.
        self._parts.thread.answer(ask.id, answer)
