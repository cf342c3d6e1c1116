"""What follows the end of a goal's run: its report, the user's `--notify` command, and the outcome of `run`."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from dsh_acp_commands.dsh.launch import DshUnavailable
from dsh_acp_commands.dsh.link import DshRefused
from dsh_acp_commands.goals.report.notifying import notify
from dsh_acp_commands.goals.report.reporter import Ending, Reporter
from dsh_acp_commands.goals.report.result import Bill, Figures, Tally, result_of
from dsh_acp_commands.session.parts import Parts
from dsh_acp_commands.session.tasks import Tasks
from dsh_acp_commands.view.markdown import counted
from dsh_acp_commands.view.notices import job_names, running_jobs

# Some editors drop what comes between two prompts, so a command that fails at once is waited for.
_QUICK_NOTIFY_SECONDS = 1
_SEPARATOR = "\n\ue000\n"


class Endings:
    def __init__(self, parts: Parts, reporter: Reporter, without_secrets: Callable[[str], Awaitable[str]]) -> None:
        self._parts = parts
        self._thread = parts.thread
        self._reporter = reporter
        self._without_secrets = without_secrets
        self._one_at_a_time = asyncio.Lock()
        self._notifying = Tasks()
        self._bill_before: Bill | None = None
        self._has_named_a_failure = False
        self.figures = Figures()
        """Of this run, as they were when it last held the thread."""

    async def after_taking(self) -> None:
        """Reports a goal that was cut off. That one is no part of this run."""
        async with self._one_at_a_time:
            if self._parts.editor.client.is_run and not self._bill_before:
                self._bill_before = await self._bill()
            if self._thread.state.is_report_due:
                await self._reporter.report()

    async def after_work(self, stopped_because: str = "") -> None:
        async with self._one_at_a_time:
            ending = await self._reporter.report(stopped_because) if self._thread.state.is_report_due else None
            if ending:
                self._parts.tally.reports.append(ending.report)
            if ending and self._parts.options.notify and not ending.was_interrupted:
                telling = self._notifying.spawn(self._notify(self._parts.options.notify, await self._result(ending)))
                await asyncio.wait([telling], timeout=_QUICK_NOTIFY_SECONDS)
            if stopped_because and self._parts.editor.client.is_run:
                await self._update_figures()  # A window may be about to take the thread.

    async def end_the_run(self) -> None:
        if self._notifying:
            await asyncio.wait(self._notifying)
        if jobs := running_jobs(await self._thread.calls.jobs()):
            note = f"**{counted(len(jobs), 'job')} ended with this run:** {job_names(jobs)}."
            await self._thread.calls.record_note(text=note)
        await self._update_figures()

    async def _bill(self) -> Bill:
        cost = await self._thread.calls.cost()
        before = self._bill_before or Bill(0, 0, [])
        return Bill(cost.dollars - before.dollars, cost.tokens - before.tokens, cost.unpriced)

    async def _update_figures(self) -> None:
        since_ms = self._parts.tally.since_ms
        needs = await self._thread.calls.needs(since_ms=since_ms)
        self.figures = Figures(needs, await self._bill(), await self._reporter.changed_files(since_ms))

    async def _result(self, ending: Ending) -> dict[str, Any]:
        """Returns the object for one goal, with no secret in it."""
        spent = ending.report.spent
        bill = Bill(spent.dollars or 0, spent.tokens, list(filter(None, [spent.unpriced]))) if spent else None
        figures = Figures(bill=bill, changed_files=await self._reporter.changed_files(ending.since_ms))
        result = result_of(self._thread.id, Tally(reports=[ending.report]), figures)
        texts: list[str] = []
        _with_each_text(result, texts.append)
        cleaned = self._thread.supervisor.secrets.scrub(await self._without_secrets(_SEPARATOR.join(texts)))
        in_order = iter(cleaned.split(_SEPARATOR))
        return dict(_with_each_text(result, lambda _: next(in_order, "")))

    async def _notify(self, command: str, result: dict[str, Any]) -> None:
        failure = await asyncio.to_thread(notify, command, result, list(map(Path, self._thread.project.folders)))
        if not failure or self._has_named_a_failure:
            return
        self._has_named_a_failure = True
        failure = self._thread.supervisor.secrets.scrub(failure)
        try:
            await self._thread.calls.record_note(text=failure)
        except (DshRefused, DshUnavailable):  # Another window has the thread by now.
            self._parts.inbox.note(failure)


def _with_each_text(value: Any, change: Callable[[str], object]) -> Any:
    if isinstance(value, dict):
        return {key: _with_each_text(each, change) for key, each in value.items()}
    if isinstance(value, list):
        return [_with_each_text(each, change) for each in value]
    return change(value) if isinstance(value, str) else value
