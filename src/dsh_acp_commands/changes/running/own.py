"""One thread's open spans. They are kept alive on the board, and counted so that others can tell if any has run."""

import asyncio
import contextlib
import time
import uuid

from dsh_acp_commands.changes.running import board
from dsh_acp_commands.changes.running.spans import Span


class OwnSpans:
    def __init__(self) -> None:
        self.prompt_began_ns = 0
        self._open: dict[int, Span] = {}
        """By the number of their call."""
        self._of_the_model: set[int] = set()
        self._finished = 0
        self._heartbeat: asyncio.Task[None] | None = None

    @property
    def has_any(self) -> bool:
        return bool(self._open)

    @property
    def has_a_call(self) -> bool:
        return any(not span.is_job for span in self._open.values())

    def follow(self, call: int, span: Span, *, is_the_models: bool) -> None:
        """Keeps a span alive that is on the board, or is about to be."""
        self._open[call] = span
        if is_the_models:
            self._of_the_model.add(call)
        if not self._heartbeat or self._heartbeat.done():
            self._heartbeat = asyncio.create_task(self._beat())

    def end(self, call: int, *, was_cut_short: bool) -> Span | None:
        span = self._open.pop(call, None)
        if span:
            board.end(span.id, time.time_ns(), was_cut_short=was_cut_short)
        if call in self._of_the_model:
            self._of_the_model.remove(call)
            self._finished += 1
        return span

    def cut_all_short(self) -> list[Span]:
        return [span for call in list(self._open) if (span := self.end(call, was_cut_short=True))]

    def go_on_as_a_job(self, call: int, *, outlived_its_prompt: bool = False) -> Span | None:
        """Returns the span that has ended. Its successor is posted first, so that there is no moment with neither."""
        span = self._open.get(call)
        if span:
            now_ns = time.time_ns()
            job = span._replace(id=uuid.uuid4().hex, started_ns=now_ns, is_job=True)
            job = job._replace(outlived_its_prompt=outlived_its_prompt)
            with contextlib.suppress(OSError):  # On a full disk the first span stays, and stands for the job too.
                board.post(job)
                board.end(span.id, now_ns, was_cut_short=False)
                self._open[call] = job
        return span

    def begin_prompt(self) -> None:
        self.prompt_began_ns = time.time_ns()

    def end_prompt(self) -> bool:
        """Returns whether the prompt leaves a job of its own running."""
        jobs = [call for call, span in self._open.items() if span.is_job and not span.outlived_its_prompt]
        for call in jobs:
            self.go_on_as_a_job(call, outlived_its_prompt=True)
        return any(self._open[call].outlived_its_prompt for call in jobs)

    def count_a_write(self) -> None:
        self._finished += 1

    def mark(self) -> int:
        return self._finished

    def has_run_since(self, mark: int) -> bool:
        """Returns whether a call or a job of the model's can have written since that mark was taken."""
        return bool(self._of_the_model) or self._finished != mark

    async def _beat(self) -> None:
        """After a crash, the last beat tells a command's changes from what the user did afterwards."""
        while self._open:
            await asyncio.sleep(board.HEARTBEAT_SECONDS)
            for span in self._open.values():
                board.keep_alive(span.id)
