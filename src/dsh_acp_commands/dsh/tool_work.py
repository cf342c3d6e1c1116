"""Counts a thread's calls that can change a file, so that others can tell whether any has run since. No I/O."""

import time

from dsh_acp_commands.dsh import tools
from dsh_acp_commands.dsh.asks import CallEnded, CallStarting


class ToolWork:
    def __init__(self) -> None:
        self._count, self._open = 0, set[int]()
        self.prompt_began_ns = 0

    def begin_prompt(self) -> None:
        self.prompt_began_ns = time.time_ns()

    def starting(self, call: CallStarting) -> bool:
        """Returns whether it needs to hear of the call's end."""
        if is_counted := call.name not in tools.HARMLESS and not call.is_ours:
            self._open.add(call.call)
        return is_counted

    def ended(self, call: CallEnded) -> None:
        if call.call in self._open and not call.goes_on:
            self._open.remove(call.call)
            self._count += 1

    def writing(self) -> None:
        self._count += 1

    def mark(self) -> int:
        return self._count

    def has_run_since(self, mark: int) -> bool:
        return bool(self._open) or self._count != mark
