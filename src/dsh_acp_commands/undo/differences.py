"""What is left of a thread's changes, for /diff."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from dsh_acp_commands.changes.history import by_path, runs_in, without
from dsh_acp_commands.changes.journal import Journal
from dsh_acp_commands.changes.record import Author, Change, Entry, Version, lies_in_a_cache
from dsh_acp_commands.changes.store.git import blob_id
from dsh_acp_commands.changes.store.tree import DiskTree
from dsh_acp_commands.protocol.updates import CardContent, Diff, Text
from dsh_acp_commands.view.diffs import unified
from dsh_acp_commands.view.markdown import clip, fence, short_path
from dsh_acp_commands.view.presentation import MAX_DIFF_CHARACTERS

MOST_SHOWN = 100
_MOST_BYTES_COMPARED = 2 * 1024 * 1024
_MOST_BYTES_MERGED_AT_ONCE = 64 * 1024


class _ForDisplay(DiskTree):
    """Its merges are made many at a time, and are not stored."""

    _contents: Mapping[str, bytes] = {}

    def prepare(self, histories: Mapping[Path, Sequence[Change]]) -> None:
        wanted, contents = {}, dict[str, bytes]()
        for path, history in histories.items():
            run, now = runs_in(history)[-1], self.at(path)
            sides = [each for each in (now, run[-1].after, run[0].before) if each and each.is_stored_file]
            if len({each.blob for each in sides}) == 3:
                texts = [self.text(path, each, _MOST_BYTES_MERGED_AT_ONCE) for each in sides]
                if len(encoded := [each.encode() for each in texts if each is not None]) == 3:
                    wanted[tuple(sides)] = encoded[0], encoded[1], encoded[2]
                    contents.update(zip((each.blob for each in sides), encoded, strict=True))
        self._merges = dict(zip(wanted, self._git.merge_many(list(wanted.values())), strict=True)) if wanted else {}
        self._contents = contents | {blob_id(text): text for text, _ in self._merges.values()}

    def merge(self, path: Path, now: Version, base: Version, other: Version) -> tuple[str, bool]:
        found = self._merges.get((now, base, other))
        return (blob_id(found[0]), found[1]) if found else super().merge(path, now, base, other)

    def content(self, path: Path, version: Version) -> bytes:
        return self._contents[version.blob] if version.blob in self._contents else super().content(path, version)


class Differences(NamedTuple):
    shown: list[tuple[Path, CardContent]]
    unshown: int
    """How many more files differ from what they were."""
    ignored: list[Path]
    """Ignored files that commands changed. They are only named, because they often hold keys."""


def differences(journal: Journal, entries: Sequence[Entry]) -> Differences:
    own = (entry for entry in entries if entry.author in (Author.THREAD, Author.UNSURE))
    histories = by_path(
        each for entry in own for each in entry.changes if not lies_in_a_cache(each.path, journal.roots[0])
    )
    shown, ignored, waiting = list[tuple[Path, CardContent]](), [], []
    with journal.tree(_ForDisplay) as tree:
        for path, history in sorted(histories.items()):
            sides = [side for each in history for side in each.sides if side]
            is_unwatched, first = any(side.is_unwatched for side in sides), history[0].before
            if all(side.is_folder for side in sides) or (not is_unwatched and tree.at(path) == first):
                continue
            if not is_unwatched and not any(each.ignored_since_ns for each in history):
                waiting.append(path)
            elif first or tree.at(path):
                ignored.append(path)
        while waiting and len(shown) < MOST_SHOWN:
            paths, waiting = waiting[: MOST_SHOWN - len(shown)], waiting[MOST_SHOWN - len(shown) :]
            tree.prepare({path: histories[path] for path in paths})
            shown += [(path, _shown(each, tree)) for path in paths for each in _left_of(path, histories[path], tree)]
    return Differences(shown, len(waiting), ignored)


def _left_of(path: Path, history: Sequence[Change], tree: DiskTree) -> list[Change]:
    now = tree.at(path)
    earlier, has_conflict = without(history, now, tree)
    # Where the user has since written over all of it, the record shows what the agent did.
    overwritten = [Change(path, run[0].before, run[-1].after) for run in runs_in(history)]
    left = overwritten if has_conflict and earlier == now else [Change(path, earlier, now)]
    return [
        each for each in left if each.before != each.after and any(side and not side.is_folder for side in each.sides)
    ]


def _shown(change: Change, tree: DiskTree) -> CardContent:
    before, after = change.sides
    if before and after and before.blob == after.blob:
        return Text(f"Its mode {before.mode & 0o7777:o} became {after.mode & 0o7777:o}.")
    old = _text(change.path, before, tree)
    if old is None or (new := _text(change.path, after, tree)) is None:
        return Text(
            f"It was {'changed' if before and after else 'made' if after else 'removed'}. It is binary, or too large."
        )
    if max(len(old), len(new)) <= MAX_DIFF_CHARACTERS:
        return Diff(short_path(change.path), old if before else None, new)
    return Text(fence(clip(unified(old, new)), "diff"))


def _text(path: Path, version: Version | None, tree: DiskTree) -> str | None:
    return "" if version is None or version.is_folder else tree.text(path, version, _MOST_BYTES_COMPARED)
