"""Notices a server that drops part of each request without a word."""

import contextlib
from collections.abc import Callable

from dsh_acp_commands.dsh import events
from dsh_acp_commands.dsh.launch import DshUnavailable
from dsh_acp_commands.dsh.link import DshRefused
from dsh_acp_commands.dsh.thread import Thread
from dsh_acp_commands.view.failures import of_a_cut_request


class WindowWatch:
    def __init__(self, thread: Thread, say: Callable[[str], None]) -> None:
        self._thread, self._say = thread, say
        self._has_warned = False

    def cares_for(self, reply: events.Reply) -> bool:
        return bool(reply.tokens) and not self._has_warned and not self._thread.state.route.is_deepseek

    async def compare(self, reply: events.Reply) -> None:
        with contextlib.suppress(DshRefused, DshUnavailable):  # The thread has closed, or the crash has its own note.
            parts = await self._thread.calls.tokens()
            sent = parts.system_tokens + parts.tools_tokens + parts.message_tokens - reply.output_tokens
            if not self._has_warned and (warning := of_a_cut_request(reply.tokens - reply.output_tokens, sent)):
                self._has_warned = True
                self._say(warning)
