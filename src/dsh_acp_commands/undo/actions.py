"""/undo, /redo, /diff and /recover, from the command to its reply.

An /undo or /redo changes the files first and the conversation last. So one that is cut short, by Stop, a kill or a file
that cannot be written, leaves the timeline where it was: the same command then finds its stored intent and finishes it,
and the opposite command reverses what was done.
"""

import asyncio
import contextlib
import functools
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Concatenate, ParamSpec, Protocol, TypeVar

from dsh_acp_commands.dsh.calls import RewindCalls
from dsh_acp_commands.dsh.thread import Thread
from dsh_acp_commands.protocol.updates import Button, CardContent, Heading
from dsh_acp_commands.undo import accounts, choosing, heads, migration, recovery, report, standing
from dsh_acp_commands.undo.choosing import Batches
from dsh_acp_commands.undo.differences import differences
from dsh_acp_commands.undo.journal import Journal
from dsh_acp_commands.undo.plan import Plan, plan
from dsh_acp_commands.undo.record import Author, Change, Entry, Interrupted, Off, Operation, Outcome, SnapshotFailed
from dsh_acp_commands.undo.recorder import Recorder
from dsh_acp_commands.undo.timeline import Asked, Standing, Timeline
from dsh_acp_commands.view.markdown import code, fence, headline, inline, short_path

Arguments = ParamSpec("Arguments")
T = TypeVar("T")

_WORKING = "The agent is still working, so nothing was changed. Stop it first."
_REMEMBERED = "**The model still remembers** what has been compacted, and is told that it was taken back."
_RECOVERABLE = " `/recover` keeps what was removed or overwritten."
_TAKE_BACK, _LEAVE = (
    Button("take-back", "Take them back too", "allow_once"),
    Button("leave", "Leave them", "reject_once"),
)


class User(Protocol):
    def show(self, heading: Heading, content: Sequence[CardContent]) -> None: ...
    async def pick(self, title: str, markdown: str, buttons: Sequence[Button]) -> str | None: ...


class _Unfinished(Exception):
    """The message is the reply."""


def _explained(
    action: Callable[Concatenate["Actions", Arguments], Awaitable[str]],
) -> Callable[Concatenate["Actions", Arguments], Awaitable[str]]:
    async def explained(self: "Actions", /, *arguments: Arguments.args, **named: Arguments.kwargs) -> str:
        again = code(f"/{action.__name__}")
        try:
            return await action(self, *arguments, **named)
        except Off as reason:
            return (
                f"`/undo`, `/redo`, `/diff` and `/recover` are off in this thread: {inline(str(reason))}. "
                "Nothing was changed."
            )
        except SnapshotFailed as failure:
            return (
                f"{again} could not finish: {inline(str(failure))}. Nothing is lost. Correct that, then give it again."
            )
        except Interrupted:
            return f"{again} was stopped part way. Nothing is lost, and giving it again finishes it."
        except _Unfinished as reply:
            return str(reply)

    return explained


class Actions:
    def __init__(
        self,
        thread: Thread,
        recorder: Recorder,
        user: User,
        unsaved_among: Callable[[Iterable[Path]], Awaitable[set[Path]]],
    ) -> None:
        self._thread, self._calls, self._use = thread, thread.only(RewindCalls), recorder.use
        self._user, self._unsaved_among = user, unsaved_among
        self._folder = Path(thread.project.folders[0])

    @_explained
    async def undo(self, count: int, *, skip: bool) -> str:
        """With `skip`, a file that cannot be written is left, and does not keep the /undo unfinished."""
        timeline = await self._timeline()
        if await self._is_working():
            return _WORKING
        attempts = choosing.attempts_at(await self._use(Journal.entries), timeline.key)
        if attempts and (operation := attempts[0].operation):
            if operation.name == "redo":
                return await self._reverse_unfinished(operation, attempts, skip=skip)
            count = operation.prompts
        if not timeline.standing:
            return "There is no prompt to take back."
        if count > (most := len(timeline.standing)):
            return f"Only {most} can be taken back, so nothing was changed. `/undo {most}` takes all."
        prompts, operation = timeline.standing[-count:], Operation(timeline.key, "undo", count)
        entries = await self._entries_of(timeline, prompts)
        git = heads.moved_in(entries, self._folder)
        takes_unsure = not attempts and await self._takes_unsure(entries, git.moved_folders)
        if stopped := await self._calls.end_jobs(started_since_ms=prompts[0].time_ms):
            entries = await self._entries_of(timeline, prompts)
        if await self._is_working():  # A job that ended meanwhile may have woken the model.
            return _WORKING
        others = await self._use(functools.partial(_changed_by_others, entries=entries))
        if attempts:
            outcomes = await self._apply(choosing.left_to_do(attempts), operation, attempts[0].outcomes, skip=skip)
        else:
            batches, left = choosing.by_author(entries, git.moved_folders, takes_unsure=takes_unsure)
            await self._use(functools.partial(_keep_unknown, entries=entries))
            outcomes = await self._apply(batches, operation, left, skip=skip)
        has_gaps = choosing.has_gaps(timeline, prompts, entries)
        restored = timeline.without(prompts)
        remembered = await _whatever_comes(self._forget(timeline, prompts, restored, outcomes, has_gaps=has_gaps))
        unconfined = dict.fromkeys(headline(entry.command) for entry in entries if entry.unconfined)
        return report.paragraphs(
            report.listed("**Took back**", (each.title for each in prompts)),
            *report.of_files(outcomes, self._folder),
            "**Some changes have no snapshot, and are still there.**" if has_gaps else "",
            "" if outcomes or has_gaps else "No file was changed.",
            report.listed(
                "Left alone, because the agent did not change it", (short_path(each, self._folder) for each in others)
            ),
            report.listed("Ran with no sandbox, so whatever it did outside the project stays", unconfined),
            *git.notes,
            report.listed("Stopped the background job", (headline(job.label) for job in stopped)),
            standing.in_words(timeline.now, restored),
            _REMEMBERED if remembered else "",
            "`/redo` reverses this, until your next prompt."
            + _RECOVERABLE * any(each.is_back for each in outcomes.values()),
            f"The prompt, to change and send again:\n\n{fence(prompts[0].text)}" if prompts[0].text.strip() else "",
        )

    @_explained
    async def redo(self, *, skip: bool) -> str:
        timeline = await self._timeline()
        if await self._is_working():
            return _WORKING
        entries = await self._use(Journal.entries)
        attempts = choosing.attempts_at(entries, timeline.key)
        if attempts and (operation := attempts[0].operation) and operation.name == "undo":
            return await self._reverse_unfinished(operation, attempts, skip=skip)
        if not timeline.undone:
            return "There is nothing to redo. `/redo` reverses an `/undo`, until your next prompt."
        prompts, key = timeline.undone[-1]
        undone = choosing.attempts_at(entries, key) or choosing.attempts_at(
            entries, migration.operation_key(prompts[0].start)
        )
        batches = choosing.left_to_do(attempts) if attempts else [each.changes for each in undone]
        operation = Operation(timeline.key, "redo", len(prompts))
        outcomes = await self._apply(batches, operation, attempts[0].outcomes if attempts else {}, skip=skip)
        restored = timeline.with_again(prompts)
        told = accounts.of_redo(prompts, outcomes, self._thread.state.model.context_window)
        starts = [each.start for each in prompts]
        await _whatever_comes(
            self._calls.redo(prompts=starts, accounts=told, restore=standing.restoration(timeline.now, restored))
        )
        return report.paragraphs(
            report.listed("**Brought back**", (each.title for each in prompts)),
            *report.of_files(outcomes, self._folder),
            standing.in_words(timeline.now, restored),
        )

    @_explained
    async def diff(self) -> str:
        timeline = await self._timeline()
        entries = await self._entries_of(timeline, timeline.standing)
        own = [entry for entry in entries if entry.author in (Author.THREAD, Author.UNSURE)]
        found, total = await self._use(lambda journal: differences(journal, own))
        for path, content in found:
            self._user.show(Heading(short_path(path, self._folder), "edit"), [content])
        sure = {change.path for entry in own if entry.author is Author.THREAD for change in entry.changes}
        names = {short_path(path, self._folder): path in sure for path, _ in found}
        has_gaps = choosing.has_gaps(timeline, timeline.standing, entries)
        return report.paragraphs(
            report.listed("This thread changed", (name for name, is_sure in names.items() if is_sure)),
            report.listed(
                "Changed while a long command or a job of this thread ran, perhaps by you",
                (name for name, is_sure in names.items() if not is_sure),
            ),
            f"These are the first {len(found)} of {total:,} changes." if total > len(found) else "",
            "Some changes have no snapshot, and are not shown." if has_gaps else "",
            "" if found or has_gaps else "This thread has changed no file.",
        )

    @_explained
    async def recover(self, path: Path | None, number: int) -> str:
        """`number` counts a file's versions from the latest."""
        kept = await self._use(Journal.kept)
        if path is None:
            return recovery.listing(kept, self._folder)
        wanted = {
            name: versions[number - 1].version
            for name, versions in recovery.versions_by_path(kept).items()
            if name.is_relative_to(path) and number <= len(versions)
        }
        if not wanted:
            which = code(short_path(path, self._folder)) + (f" #{number}" if number > 1 else "")
            return f"Nothing is kept for {which}, so nothing was changed. `/recover` lists what is."

        def changes(journal: Journal) -> list[Change]:
            with journal.tree() as tree:
                return [Change(name, version, tree.at(name)) for name, version in wanted.items()]

        outcomes = await self._apply([await self._use(changes)], Operation("", "recover"), {}, skip=True)
        if not outcomes:
            return "It is already as it was kept, so nothing was changed."
        return report.paragraphs(
            *report.of_files(outcomes, self._folder), "`/recover` keeps anything that this overwrote."
        )

    async def _timeline(self) -> Timeline:
        timeline = Timeline()
        async for event in self._thread.history():
            timeline.follow(event)
        return timeline

    async def _is_working(self) -> bool:
        occupation = await self._calls.occupation()
        return occupation is not None and not occupation.job

    async def _entries_of(self, timeline: Timeline, prompts: Sequence[Asked]) -> list[Entry]:
        def up_to_date(journal: Journal) -> list[Entry]:
            if journal.store.spans():  # A job, or a crash, has left changes that no scan has seen.
                with contextlib.suppress(Off):
                    journal.look()
            wanted = set(prompts)
            return [entry for entry in journal.entries() if timeline.owner_of(entry) in wanted]

        return await self._use(up_to_date)

    async def _plan(self, batches: Batches) -> Plan:
        def planned(journal: Journal) -> Plan:
            with journal.tree() as tree:
                return plan(batches, tree)

        return await self._use(planned)

    async def _takes_unsure(self, entries: Sequence[Entry], untouched: Sequence[Path]) -> bool:
        unsure = [entry for entry in entries if entry.author is Author.UNSURE]
        if not unsure:
            return False
        with_them, without = [
            await self._plan(choosing.by_author(entries, untouched, takes_unsure=takes)[0]) for takes in (True, False)
        ]
        at_stake = {step.path for step in set(with_them.steps) ^ set(without.steps)}
        files: dict[str, dict[str, None]] = {}
        for entry in unsure:
            names = (short_path(each.path, self._folder) for each in entry.changes if each.path in at_stake)
            files.setdefault(entry.command, {}).update(dict.fromkeys(names))
        lists = [
            report.listed(f"While {code(headline(command))} ran", names) for command, names in files.items() if names
        ]
        if not lists:
            return True
        text = report.paragraphs("These changes may be the agent's, or yours or another thread's.", *lists)
        choice = await self._user.pick("Take back changes that may be yours?", text, [_TAKE_BACK, _LEAVE])
        if choice is None:
            raise _Unfinished("Nothing was changed.")
        return choice == _TAKE_BACK.id

    async def _apply(
        self, batches: Batches, operation: Operation, left: Mapping[Path, Outcome], *, skip: bool
    ) -> dict[Path, Outcome]:
        steps = (await self._plan(batches)).steps
        unsaved = await self._unsaved_among(path for step in steps for path in (step.path, step.comes_from) if path)
        outcomes = await self._use(lambda journal: journal.take_back(batches, unsaved, operation, left))
        if Outcome.FAILED in outcomes.values() and not skip:
            command = f"/{operation.name}"
            raise _Unfinished(
                report.paragraphs(
                    f"**`{command}` is not finished.**",
                    *report.of_files(outcomes, self._folder),
                    f"Close the program that has them open, or make room on the disk. Then `{command}` finishes this. "
                    f"`{command} skip` finishes it without them.",
                )
            )
        return outcomes

    async def _reverse_unfinished(self, operation: Operation, attempts: Sequence[Entry], *, skip: bool) -> str:
        opposite = Operation("", "redo" if operation.name == "undo" else "undo")
        outcomes = await self._apply([each.changes for each in attempts], opposite, {}, skip=skip)
        await self._use(lambda journal: journal.forget(operation))
        return report.paragraphs(
            f"**Reversed the unfinished `/{operation.name}`.**", *report.of_files(outcomes, self._folder)
        )

    async def _forget(
        self,
        timeline: Timeline,
        prompts: Sequence[Asked],
        restored: Standing,
        outcomes: Mapping[Path, Outcome],
        *,
        has_gaps: bool,
    ) -> bool:
        """Returns whether a summary keeps any of the prompts."""
        entries = await self._use(Journal.entries)
        # This account takes the place of those of the /undo commands just before it.
        earlier = {
            path: outcome
            for _, key in timeline.undone
            for each in choosing.attempts_at(entries, key)
            for path, outcome in each.outcomes.items()
        }
        kept = await self._calls.summarised(messages=[each.message for each in prompts])
        marker = accounts.of_undo(
            {**earlier, **outcomes}, [each for each in prompts if each.message in kept], has_gaps=has_gaps
        )
        await self._calls.undo(
            prompts=[each.start for each in prompts],
            start=prompts[0].forget_from,
            marker=marker,
            restore=standing.restoration(timeline.now, restored),
        )
        return bool(kept)


async def _whatever_comes(work: Awaitable[T]) -> T:
    """Once the files are done, Stop must not leave the conversation as it was."""
    task = asyncio.ensure_future(work)
    while not task.done():
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.wait([task])
    return task.result()


def _keep_unknown(journal: Journal, entries: Sequence[Entry]) -> None:
    gone = (each for entry in entries if entry.author is Author.UNKNOWN for each in entry.changes)
    journal.keep({each.path: each.before for each in gone if each.before and each.before.is_stored_file}, "undo")


def _changed_by_others(journal: Journal, entries: Sequence[Entry]) -> list[Path]:
    if not entries or not journal.has_picture:
        return []
    with contextlib.suppress(Off):
        journal.look()
    ours = {each.path for entry in journal.entries() if entry.author is not Author.OTHER for each in entry.changes}
    return [path for path in journal.touched_since(min(entry.time_ns for entry in entries)) if path not in ours]
