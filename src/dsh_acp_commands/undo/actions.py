"""/undo, /redo, /diff and /recover, from the command to its reply.

An /undo or /redo changes the files first and the conversation last. So one that is cut short, by Stop, a kill or a file
that cannot be written, leaves the timeline where it was: the same command then finds its stored intent and finishes it,
and the opposite command reverses what was done.
"""

import asyncio
import contextlib
import functools
import time
import zlib
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from dsh_acp_commands.access.git_guard.settings import KEPT_AS_KEYS, with_kept_keys
from dsh_acp_commands.changes import databases
from dsh_acp_commands.changes.journal import Journal
from dsh_acp_commands.changes.record import (
    Author,
    Change,
    Entry,
    Interrupted,
    Off,
    Operation,
    Outcome,
    SnapshotFailed,
    Version,
    lies_in_a_cache,
)
from dsh_acp_commands.changes.recorder import Recorder
from dsh_acp_commands.changes.store import migration
from dsh_acp_commands.changes.store.tree import DiskTree
from dsh_acp_commands.dsh.calls import RewindCalls
from dsh_acp_commands.dsh.thread import Thread
from dsh_acp_commands.protocol.updates import Heading
from dsh_acp_commands.undo import accounts, asking, by_prompt, choosing, heads, recovery, report, standing, taking_back
from dsh_acp_commands.undo.asking import Dialogue
from dsh_acp_commands.undo.choosing import Selection
from dsh_acp_commands.undo.differences import differences
from dsh_acp_commands.undo.timeline import Asked, Timeline
from dsh_acp_commands.view.markdown import code, fence, headline, inline, short_path
from dsh_acp_commands.view.replies import Refused

Arguments = ParamSpec("Arguments")
T = TypeVar("T")

_WORKING = Refused("The agent is still working, so nothing was changed. Stop it first.")
_REMEMBERED = "**The model still remembers** what has been compacted, and is told that it was taken back."
_GAPS = "**Some changes have no snapshot, and are still there.**"


class _Unfinished(Exception):
    """The message is the reply."""


def _explained(
    action: Callable[Concatenate["Actions", Arguments], Awaitable[str]],
) -> Callable[Concatenate["Actions", Arguments], Awaitable[str]]:
    async def explained(self: "Actions", /, *arguments: Arguments.args, **named: Arguments.kwargs) -> str:
        again = code(f"/{action.__name__.removesuffix('_files')}")
        try:
            return await action(self, *arguments, **named)
        except Off as reason:
            return Refused(
                f"`/undo`, `/redo`, `/diff` and `/recover` are off in this thread: {inline(str(reason))}. "
                "Nothing was changed."
            )
        except SnapshotFailed as failure:
            return Refused(
                f"{again} could not finish: {inline(str(failure))}. Nothing is lost. Correct that, then give it again."
            )
        except Interrupted:
            return Refused(f"{again} was stopped part way. Nothing is lost, and giving it again finishes it.")
        except _Unfinished as reply:
            return Refused(str(reply))

    return explained


class Actions:
    def __init__(
        self,
        thread: Thread,
        recorder: Recorder,
        user: Dialogue,
        unsaved_among: Callable[[Iterable[Path]], Awaitable[set[Path]]],
    ) -> None:
        self._thread, self._calls, self._use = thread, thread.only(RewindCalls), recorder.use
        self._user, self._unsaved_among = user, unsaved_among
        self._users_own_writes = recorder.users_own_writes
        self._has_named_the_way_back = False
        self._folder = Path(thread.project.folders[0])

    @_explained
    async def undo(self, count: int, *, skip: bool) -> str:
        """With `skip`, a file that is unsaved or cannot be written is left, and does not keep the /undo unfinished."""
        timeline = await timeline_of(self._thread)
        if await self._is_working():
            return _WORKING
        attempts = choosing.attempts_at(await self._use(Journal.entries), timeline.key)
        if attempts and (operation := attempts[0].operation):
            if operation.name == "redo":
                return await self._reverse(operation, attempts, "Reversed the unfinished `/redo`.", skip=skip)
            count = operation.prompts
        if not timeline.standing:
            return Refused("There is no prompt to take back.")
        if count > (most := len(timeline.standing)):
            return Refused(f"Only {most} can be taken back, so nothing was changed. `/undo {most}` takes all.")
        prompts = timeline.standing[-count:]
        entries = by_prompt.of_prompts(timeline, prompts, await self._use(Journal.entries_up_to_date))
        moved = heads.moved_folders(entries)

        def is_wanted(path: Path) -> bool:
            return not any(map(path.is_relative_to, moved))

        begun = attempts[0].operation if attempts else None
        operation = begun or Operation(timeline.key, "undo", count, await self._declined(entries, is_wanted))
        if stopped := await self._calls.end_jobs(started_since_ms=prompts[0].time_ms):
            entries = by_prompt.of_prompts(timeline, prompts, await self._use(Journal.entries_up_to_date))
        if await self._is_working():  # A job that ended meanwhile may have woken the model.
            return _WORKING
        has_gaps = by_prompt.has_gaps(timeline, prompts, entries)
        is_watched = entries and not has_gaps
        others = await self._use(lambda journal: _changed_by_others(journal, prompts[0].time_ms)) if is_watched else []
        await self._use(functools.partial(_keep_unknown, entries=entries))
        selection = choosing.select(entries, set(operation.declined), is_wanted)
        outcomes = await self._apply(choosing.rest_of(selection, attempts), operation, skip=skip)
        of_git = await self._use(lambda journal: heads.notes(journal, entries, outcomes, prompts[0].time_ms))
        unwatched = await self._use(Journal.unwatched_folders)
        of_no_change = report.of_unwatched(entries, unwatched, self._folder) or report.of_no_work_left(
            entries, self._folder
        )
        restored = timeline.without(prompts)
        remembered = await _whatever_comes(self._forget(timeline, prompts, operation, outcomes, has_gaps=has_gaps))
        unconfined = dict.fromkeys(headline(entry.command) for entry in entries if entry.unconfined)
        return report.paragraphs(
            report.listed("**Took back**", (each.title for each in prompts)),
            *report.of_files(outcomes, self._folder),
            _GAPS if has_gaps else "",
            "" if outcomes or has_gaps or moved else of_no_change,
            report.listed(
                "Left alone, because this thread did not change it", (short_path(each, self._folder) for each in others)
            ),
            report.listed("Ran with no sandbox, so whatever it did outside the project stays", unconfined),
            *of_git,
            report.listed("Stopped the background job", (headline(job.label) for job in stopped)),
            standing.in_words(timeline.now, restored),
            _REMEMBERED if remembered else "",
            self._way_back(outcomes),
            f"The prompt, to change and send again:\n\n{fence(prompts[0].text)}" if prompts[0].text.strip() else "",
        )

    @_explained
    async def undo_files(self, paths: Sequence[Path]) -> str:
        """Takes back all that the thread did to these files and folders, and leaves the conversation."""
        timeline = await timeline_of(self._thread)
        if await self._is_working():
            return _WORKING
        entries = by_prompt.outstanding(timeline, await self._use(Journal.entries_up_to_date))
        has_gaps = by_prompt.has_gaps(timeline, timeline.standing, entries)
        changed = {path for entry in entries for path in (*entry.outcomes, *(each.path for each in entry.changes))}
        if unknown := [path for path in paths if not any(each.is_relative_to(path) for each in changed)]:
            return Refused(
                report.paragraphs(
                    report.listed(
                        "This thread has no recorded change to", (short_path(each, self._folder) for each in unknown)
                    ),
                    "Nothing was changed. `/diff` lists the changes. "
                    "`/undo N` takes back N prompts, and `./2` is a file.",
                    _GAPS if has_gaps else "",
                )
            )

        def is_wanted(path: Path) -> bool:
            return any(map(path.is_relative_to, paths)) or databases.main_file_of(path) in paths

        began_ms = timeline.standing[0].time_ms if timeline.standing else time.time() * 1000
        key = f"{timeline.key}:{zlib.crc32(ascii(sorted(paths)).encode())}"
        operation = Operation(key, "undo", 0, await self._declined(entries, is_wanted))
        await self._use(functools.partial(_keep_unknown, entries=entries))
        outcomes = await self._apply(choosing.select(entries, set(operation.declined), is_wanted), operation, skip=True)
        await self._use(lambda journal: taking_back.conclude(journal, operation, outcomes, was_told=False))
        return report.unfinished(outcomes, self._folder, "/undo PATH", can_skip=False) or report.paragraphs(
            *report.of_files(outcomes, self._folder),
            _GAPS if has_gaps else "",
            *await self._use(lambda journal: heads.notes_on_files(journal, entries, outcomes, began_ms)),
            f"The conversation and the other files stay. {self._way_back(outcomes)}".rstrip()
            if outcomes
            else "Nothing is left to take back there.",
        )

    @_explained
    async def redo(self, *, skip: bool) -> str:
        timeline = await timeline_of(self._thread)
        if await self._is_working():
            return _WORKING
        entries = await self._use(Journal.entries)
        attempts = choosing.attempts_at(entries, timeline.key)
        if not attempts and (by_file := by_prompt.last_undo_by_file(timeline, entries)):
            return await self._reverse(
                by_file, choosing.attempts_at(entries, by_file.key), "Reversed `/undo`.", skip=skip
            )
        if attempts and (operation := attempts[0].operation) and operation.name == "undo":
            return await self._reverse(operation, attempts, "Reversed the unfinished `/undo`.", skip=skip)
        if not timeline.undone:
            return Refused("There is nothing to redo. `/redo` reverses an `/undo`, until your next prompt.")
        prompts, key = timeline.undone[-1]
        undone = choosing.attempts_at(entries, key) or choosing.attempts_at(
            entries, migration.operation_key(prompts[0].start)
        )
        has_gaps = not undone and any(each.changed_files for each in prompts)
        operation = Operation(timeline.key, "redo", len(prompts))
        outcomes = await self._apply(choosing.rest_of(choosing.reversal(undone), attempts), operation, skip=skip)
        restored = timeline.with_again(prompts)
        told = accounts.of_redo(prompts, outcomes, self._thread.state.model.context_window, has_gaps=has_gaps)

        async def remember() -> None:
            restore = standing.restoration(timeline.now, restored)
            await self._calls.redo(prompts=[each.start for each in prompts], accounts=told, restore=restore)
            await self._use(lambda journal: taking_back.conclude(journal, operation, outcomes, was_told=True))

        await _whatever_comes(remember())
        return report.paragraphs(
            report.listed("**Brought back**", (each.title for each in prompts)),
            *report.of_files(outcomes, self._folder),
            "**Only the conversation is back:** this thread has no snapshot of those files." if has_gaps else "",
            standing.in_words(timeline.now, restored),
        )

    @_explained
    async def diff(self) -> str:
        timeline = await timeline_of(self._thread)
        entries = by_prompt.outstanding(timeline, await self._use(Journal.entries_up_to_date))
        found = await self._use(lambda journal: differences(journal, entries))
        for path, content in found.shown:
            self._user.show(Heading(short_path(path, self._folder), "edit"), [content])
        has_gaps = by_prompt.has_gaps(timeline, timeline.standing, entries)
        if reply := report.of_differences(found, entries, self._folder, has_gaps=has_gaps):
            return reply
        unwatched = await self._use(Journal.unwatched_folders)
        return report.of_unwatched(entries, unwatched, self._folder) or "This thread has changed no file."

    @_explained
    async def recover(self, path: Path | None, number: int) -> str:
        """`number` counts a file's versions from the latest."""
        timeline = await timeline_of(self._thread)
        recoverable = await self._use(lambda journal: recovery.Recoverable(journal, timeline))
        if path is None:
            return recovery.listing(recoverable, self._folder)
        wanted = recoverable.under(path, number)
        if not wanted:
            which = code(short_path(path, self._folder)) + (f" #{number}" if number > 1 else "")
            return Refused(f"Nothing is kept for {which}, so nothing was changed. `/recover` lists what is.")

        def changes(journal: Journal) -> list[Change]:
            with journal.tree(DiskTree) as tree:
                return [change for earlier in wanted for change in _changes_back_to(earlier, journal, tree)]

        outcomes = await self._apply(Selection([await self._use(changes)]), Operation("", "recover"), skip=True)
        if not outcomes:
            return "It is already as it was kept, so nothing was changed."
        return report.paragraphs(
            *report.of_files(outcomes, self._folder), "`/recover` keeps anything that this overwrote."
        )

    def _way_back(self, outcomes: Mapping[Path, Outcome]) -> str:
        """Once in a thread is enough, and only after a file has gone back."""
        if self._has_named_the_way_back or not any(each.is_back for each in outcomes.values()):
            return ""
        self._has_named_the_way_back = True
        return "`/redo` reverses this, until your next prompt. `/recover` keeps what was removed or overwritten."

    async def _is_working(self) -> bool:
        occupation = await self._calls.occupation()
        return occupation is not None and not occupation.job

    async def _declined(self, entries: Sequence[Entry], is_wanted: Callable[[Path], bool]) -> list[str]:
        if not (doubtful := choosing.doubtful(entries)):
            return []

        def at_stake(journal: Journal) -> set[Path]:
            choices = ((), {str(change.path) for _, change in doubtful})
            with_them, without = (
                set(taking_back.foresee(journal, choosing.select(entries, each, is_wanted)).steps) for each in choices
            )
            return {step.path for step in with_them ^ without}

        declined = await asking.declined_among(doubtful, await self._use(at_stake), self._user, self._folder)
        if declined is None:
            raise _Unfinished("Nothing was changed.")
        return declined

    async def _apply(self, selection: Selection, operation: Operation, *, skip: bool) -> dict[Path, Outcome]:
        steps = (await self._use(lambda journal: taking_back.foresee(journal, selection))).steps
        unsaved = await self._unsaved_among(path for step in steps for path in (step.path, step.comes_from) if path)
        with self._users_own_writes([step.path for step in steps]):
            outcomes = await self._use(lambda journal: taking_back.take_back(journal, selection, unsaved, operation))
        outcomes = report.without_caches(outcomes, self._folder)
        if not skip and (reply := report.unfinished(outcomes, self._folder, f"/{operation.name}", can_skip=True)):
            raise _Unfinished(reply)
        return outcomes

    async def _reverse(self, operation: Operation, attempts: Sequence[Entry], heading: str, *, skip: bool) -> str:
        """For an operation that has not changed the conversation."""
        opposite = Operation("", "redo" if operation.name == "undo" else "undo")
        outcomes = await self._apply(choosing.reversal(attempts), opposite, skip=skip)
        await self._use(lambda journal: taking_back.forget(journal, operation))
        return report.paragraphs(f"**{heading}**", *report.of_files(outcomes, self._folder))

    async def _forget(
        self,
        timeline: Timeline,
        prompts: Sequence[Asked],
        operation: Operation,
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
            restore=standing.restoration(timeline.now, timeline.without(prompts)),
        )
        await self._use(lambda journal: taking_back.conclude(journal, operation, outcomes, was_told=True))
        return bool(kept)


async def _whatever_comes(work: Awaitable[T]) -> T:
    """Once the files are done, Stop must not leave the conversation as it was."""
    task = asyncio.ensure_future(work)
    while not task.done():
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.wait([task])
    return task.result()


async def timeline_of(thread: Thread) -> Timeline:
    timeline = Timeline()
    async for event in thread.history():
        timeline.follow(event)
    return timeline


def _changes_back_to(earlier: recovery.Earlier, journal: Journal, tree: DiskTree) -> Iterator[Change]:
    """Yields changes that, taken back, give that version."""
    for path, version in earlier.files.items():
        now = tree.at(path)
        if version and earlier.command == KEPT_AS_KEYS:
            version = _with_keys(path, version, journal, tree)
        if version != now:
            yield Change(path, version, now)


def _with_keys(path: Path, keys: Version, journal: Journal, tree: DiskTree) -> Version:
    """Of git's settings only some keys are kept, and they go into the file as it is now."""
    now = tree.at(path)
    now = now if now and now.is_stored_file else None
    text = with_kept_keys(journal.users_git, tree.content(path, now) if now else b"", tree.content(path, keys))
    with journal.git.storing() as store:
        return Version((now or keys).mode, store(text))


def _keep_unknown(journal: Journal, entries: Sequence[Entry]) -> None:
    gone = (each for entry in entries if entry.author is Author.UNKNOWN for each in entry.changes)
    journal.keep({each.path: each.before for each in gone if each.before and each.before.is_stored_file}, "undo")


def _changed_by_others(journal: Journal, since_ms: float) -> list[Path]:
    if not journal.has_picture:
        return []
    with contextlib.suppress(Off):
        journal.look()
    ours = {each.path for entry in journal.entries() if entry.author is not Author.OTHER for each in entry.changes}
    touched = journal.touched_since(int(since_ms * 1e6))
    return [path for path in touched if path not in ours and not lies_in_a_cache(path, journal.roots[0])]
