"""Notices when somebody else rejects or changes what the model wrote, so that it does not go on from what is gone."""

import collections
import time
import uuid
from collections.abc import Sequence
from pathlib import Path

from dsh_acp_commands.changes.journal import Journal
from dsh_acp_commands.changes.record import EMPTY_BLOB, Author, Change, Entry, Outcome, Version
from dsh_acp_commands.changes.store.tree import DiskTree, version_at
from dsh_acp_commands.disk.paths import reachable
from dsh_acp_commands.disk.stamps import stamp_at
from dsh_acp_commands.view.for_model import changed_file, notice, paths_under

MOST_WATCHED = 200
_MOST_DIFFS = 10


class LaterEdits:
    def __init__(self) -> None:
        self._expected: dict[Path, Change] = {}
        """The last change that the model knows of, for the files that it changed most recently."""
        self._before_ours: dict[Path, Version | None] = {}
        """What each of them was before the model's own last change."""
        self._stamps: dict[Path, object] = {}
        self._read_until_ns: int | None = None
        self._news: collections.deque[str] = collections.deque()

    def take_news(self) -> list[str]:
        return [self._news.popleft() for _ in range(len(self._news))]

    def look(self, journal: Journal) -> None:
        now_ns = time.time_ns()
        with journal.tree(DiskTree) as tree:
            if not (suspects := self._suspects(journal, tree)):
                return
            with journal.store.ledger_locked(journal.check_wanted), journal.git.storing() as store:
                changes = [
                    Change(path, self._expected[path].after, version_at(path, store) if tree.is_inside(path) else None)
                    for path in suspects
                ]
            told = [each for each in changes if (each.before and each.before.blob) != (each.after and each.after.blob)]
            lines = [self._described(each, tree, with_diff=index < _MOST_DIFFS) for index, each in enumerate(told)]
        journal.add(Entry(uuid.uuid4().hex, -1, now_ns, Author.OTHER, changes))
        if lines:
            self._news.append(
                notice(
                    "The user, or another program, has changed files since you did. "
                    "Do not redo what was rejected unless asked.",
                    *lines,
                )
            )

    def _suspects(self, journal: Journal, tree: DiskTree) -> list[Path]:
        """The files that are not as the record leaves them."""
        since_ns, self._read_until_ns = self._read_until_ns, time.time_ns()
        for entry in journal.entries() if since_ns is None else journal.entries_since(since_ns):
            self._follow(self._tell_of(entry, journal, tree) if entry.is_news else entry)
        suspects = [
            path for path in self._expected if self._has_new_stamp(path) and tree.at(path) != self._expected[path].after
        ]
        for path in suspects:
            self._stamps.pop(path, None)
        return suspects

    def _tell_of(self, entry: Entry, journal: Journal, tree: DiskTree) -> Entry:
        """An operation may have been cut short, so the files show what it did. Returns the entry with only that."""
        assert entry.operation
        done = [each for each in entry.changes if not each.after or tree.holds(each.path, each.after)]
        done = [each for each in done if each.after or not tree.at(each.path)]
        if text := _account_of(entry.operation.name, done):
            self._news.append(text)
        with journal.store.ledger_locked(journal.check_wanted):
            journal.store.revise(entry._replace(is_news=False))
        return entry._replace(changes=done, outcomes={})

    def _follow(self, entry: Entry) -> None:
        if entry.missed:
            self._expected.clear()  # Whatever differs next may be that call's own work.
        for path, outcome in entry.outcomes.items():
            if not outcome.is_back and outcome is not Outcome.PARTLY:
                self._expected.pop(path, None)  # /undo's own account covers it.
        for change in [] if entry.precedes else entry.changes:
            was_watched = self._expected.pop(change.path, None)
            self._stamps.pop(change.path, None)
            is_own = entry.author in (Author.THREAD, Author.UNSURE) and entry.is_confirmed
            if change.after and change.after.is_stored_file and (is_own or was_watched) and not change.ignored_since_ns:
                self._expected[change.path] = change
                self._before_ours |= {change.path: change.before} if is_own else {}
        for path in list(self._expected)[:-MOST_WATCHED]:
            del self._expected[path]
            self._before_ours.pop(path, None)
            self._stamps.pop(path, None)

    def _has_new_stamp(self, path: Path) -> bool:
        stamp = stamp_at(reachable(path))
        is_new = stamp is None or self._stamps.get(path) != stamp
        self._stamps[path] = stamp
        return is_new

    def _described(self, change: Change, tree: DiskTree, *, with_diff: bool) -> str:
        earlier, now = self._before_ours.get(change.path), change.after
        if now is None:
            return changed_file(change.path, "was removed")
        if not earlier and now.blob == EMPTY_BLOB:
            return changed_file(change.path, "is now an empty file: its content was rejected. Do not commit it")
        is_rejected = earlier and now.blob == earlier.blob
        what = (
            "is back as it was: your change was rejected"
            if is_rejected
            else "was changed, or part of your change was rejected"
        )
        old, new = (
            tree.text(change.path, side) if with_diff and side and side.is_stored_file else None
            for side in change.sides
        )
        return changed_file(change.path, what, None if old is None or new is None else (old, new))


def _account_of(command: str, done: Sequence[Change]) -> str:
    """Tells the model of an operation that has left the conversation as it is."""
    ends = {each.path: each.after for each in done if any(side and not side.is_folder for side in each.sides)}
    lines = [
        paths_under("Now another version", [path for path, version in ends.items() if version]),
        paths_under("Removed", [path for path, version in ends.items() if not version]),
    ]
    meaning = {
        "undo": "took back changes of yours",
        "redo": "put changes back",
        "recover": "brought back what was kept",
    }
    opening = f"With /{command}, the user {meaning[command]} in these files alone. Read one before you rely on it."
    return notice(opening, *lines) if ends else ""
