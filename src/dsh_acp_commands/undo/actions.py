"""Takes prompts back, brings them back, and shows what they changed."""

import asyncio
import contextlib
import functools
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from pathlib import Path
from typing import Any, Protocol

from dsh_acp_commands.buffers.buffers import Buffers
from dsh_acp_commands.dsh.thread import Thread
from dsh_acp_commands.protocol.updates import CardContent, Heading
from dsh_acp_commands.undo import report, restore
from dsh_acp_commands.undo.git import Off
from dsh_acp_commands.undo.journal import Journal
from dsh_acp_commands.undo.recorder import Recorder
from dsh_acp_commands.undo.store import Entry
from dsh_acp_commands.undo.timeline import Asked, Timeline
from dsh_acp_commands.view.markdown import inline

MOST_DIFFS = 100

_MARKER = (
    "(The user took back part of the conversation here, with its changes to files. Read a file before you rely on it.)"
)
_ACCOUNT = "(The user restored this earlier exchange, with its changes to files. It is done: do not repeat it.)"
_WORKING = "The agent is still working, so nothing was changed. Stop it first."
_LIMITS = (
    "Not taken back: whatever commands did outside the project's folders, to git's history, to ignored files, "
    "or in the background."
)


class Screen(Protocol):
    def show(self, heading: Heading, content: Sequence[CardContent]) -> None: ...


class Actions:
    def __init__(self, thread: Thread, recorder: Recorder, buffers: Buffers | None, screen: Screen) -> None:
        self.thread, self.recorder, self.buffers, self.show = thread, recorder, buffers, screen.show

    async def undo(self, count: int) -> str:
        return await run(self, functools.partial(undo, count=count))

    async def redo(self) -> str:
        return await run(self, redo)

    async def diff(self) -> str:
        return await run(self, diff)


async def run(context: Actions, action: Callable[[Actions, Timeline], Awaitable[str]]) -> str:
    timeline = Timeline()
    async for event in context.thread.history():
        timeline.follow(event)
    try:
        return await action(context, timeline)
    except Off as reason:
        return f"`/undo`, `/redo` and `/diff` are off in this thread: {inline(str(reason))}. Nothing was changed."


async def undo(context: Actions, timeline: Timeline, count: int) -> str:
    standing = timeline.standing
    if not standing:
        return "There is no prompt to take back."
    if count > len(standing):
        return f"Only {len(standing)} can be taken back, so nothing was changed. `/undo {len(standing)}` takes all."
    prompts = standing[-count:]
    entries = await _entries(context, timeline, prompts)
    others = []
    if entries:
        since = min(entry.time_ns for entry in entries)
        others = await context.recorder.use(lambda journal: restore.changed_by_others(journal, since))

    async def forget() -> list[int]:
        starts, messages = [each.start for each in prompts], [each.message for each in prompts]
        return await context.thread.calls.undo(
            prompts=starts, messages=messages, start=prompts[0].forget_from, marker=_MARKER
        )

    if await _is_working(context):  # Only now: a job that ended during the scan may have woken the model.
        return _WORKING
    outcomes, summarised = await _apply(context, entries, forget, record_as=f"undo {prompts[0].start}")
    folder, goal = context.thread.project.folders[0], context.thread.state.goal
    notes = []
    if has_gaps := _has_gaps(timeline, prompts, entries):
        notes.append("**Some changes have no snapshot, and are still there.**")
    elif not outcomes:
        notes.append("No file was changed.")
    if summarised:
        notes.append("**The model still remembers** what has been compacted into its summary.")
    if goal and goal.phase != "complete" and any(each.is_goal for each in prompts):
        notes.append("`/goal clear` drops the goal itself.")
    if has_gaps or entries:
        notes.append(_LIMITS)
    not_ours = (report.short(path, folder) for path in others)
    return _paragraphs(
        report.listed("**Took back**", (each.title for each in prompts)),
        *report.of_files(outcomes, folder),
        report.listed("Left alone, because the agent did not change it", not_ours),
        *notes,
        "`/redo` reverses this, until your next prompt.",
    )


async def redo(context: Actions, timeline: Timeline) -> str:
    if not timeline.undone:
        return "There is nothing to redo. `/redo` reverses an `/undo`, until your next prompt."
    if await _is_working(context):
        return _WORKING
    prompts = timeline.undone[-1]

    async def remember() -> list[int]:
        await context.thread.calls.redo(
            prompts=[each.start for each in prompts],
            accounts=["\n\n".join([_ACCOUNT, *each.story]) for each in prompts],
        )
        return []

    entries = await context.recorder.use(lambda journal: restore.recorded(journal, f"undo {prompts[0].start}"))
    outcomes, _ = await _apply(context, entries, remember)
    return _paragraphs(
        report.listed("**Brought back**", (each.title for each in prompts)),
        *report.of_files(outcomes, context.thread.project.folders[0]),
    )


async def diff(context: Actions, timeline: Timeline) -> str:
    entries, folder = await _entries(context, timeline, timeline.standing), context.thread.project.folders[0]
    found, total = await context.recorder.use(lambda journal: restore.differences(journal, entries, MOST_DIFFS))
    for each in found:
        context.show(Heading(report.short(each.path, folder), "edit"), [report.of_difference(each)])
    parts = [report.listed("This thread changed", dict.fromkeys(report.short(each.path, folder) for each in found))]
    if total > len(found):
        parts.append(f"These are the first {len(found)} of {total:,} changes.")
    if _has_gaps(timeline, timeline.standing, entries):
        parts.append("Some changes have no snapshot, and are not shown.")
    elif not found:
        parts.append("This thread has changed no file.")
    return _paragraphs(*parts)


def _has_gaps(timeline: Timeline, prompts: list[Asked], entries: list[Entry]) -> bool:
    """Whether any of these prompts may have changed a file with no snapshot."""
    watched = {timeline.owner_of(entry) for entry in entries}
    return any(entry.missed for entry in entries) or any(each.changed_files and each not in watched for each in prompts)


async def _entries(context: Actions, timeline: Timeline, prompts: list[Asked]) -> list[Entry]:
    wanted = set(prompts)
    return [entry for entry in await context.recorder.use(Journal.entries) if timeline.owner_of(entry) in wanted]


async def _is_working(context: Actions) -> bool:
    occupation = await context.thread.calls.occupation()
    return occupation is not None and not occupation.job


async def _apply(
    context: Actions,
    entries: list[Entry],
    tell_model: Callable[[], Coroutine[Any, Any, list[int]]],
    *,
    record_as: str = "",
) -> tuple[dict[Path, restore.Outcome], list[int]]:
    use = context.recorder.use
    steps = await use(lambda journal: restore.plan(journal, entries))
    unsaved = (
        await context.buffers.unsaved_among(step.path for step in steps if step.now != step.wanted)
        if context.buffers
        else set()
    )

    def put_files(journal: Journal) -> dict[Path, restore.Outcome]:
        # Planned again, because the user may have saved while the editor was asked.
        steps = restore.plan(journal, entries)
        if record_as:
            restore.record(journal, steps, record_as)
        return restore.carry_out(journal, steps, unsaved)

    async def both() -> tuple[dict[Path, restore.Outcome], list[int]]:
        return await use(put_files), await tell_model()

    work = asyncio.ensure_future(both())
    while not work.done():
        with contextlib.suppress(asyncio.CancelledError):  # Stop must not leave it half done, or done and unreported.
            await asyncio.wait([work])
    return work.result()


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
