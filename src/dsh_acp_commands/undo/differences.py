"""What is left of a thread's changes, for /diff."""

from collections.abc import Sequence
from pathlib import Path

from dsh_acp_commands.protocol.updates import CardContent, Diff, Text
from dsh_acp_commands.undo.journal import Journal
from dsh_acp_commands.undo.plan import by_path, runs_in, without
from dsh_acp_commands.undo.record import Change, Entry, Version
from dsh_acp_commands.undo.tree import DiskTree
from dsh_acp_commands.view.diffs import unified
from dsh_acp_commands.view.markdown import clip, fence, short_path
from dsh_acp_commands.view.presentation import MAX_DIFF_CHARACTERS

MOST_SHOWN = 100
_MOST_BYTES_COMPARED = 2 * 1024 * 1024


def differences(journal: Journal, entries: Sequence[Entry]) -> tuple[list[tuple[Path, CardContent]], int]:
    """The first of them, and their number. Only one file's content is in memory at a time."""
    recorded = (
        each for entry in entries for each in entry.changes if not any(side and side.is_ignored for side in each.sides)
    )
    found = []
    with journal.tree() as tree:
        for path, history in sorted(by_path(recorded).items()):
            now = tree.at(path)
            earlier, has_conflict = without(history, now, tree)
            # Where the user has since written over all of it, the record shows what the agent did.
            overwritten = [Change(path, run[0].before, run[-1].after) for run in runs_in(history)]
            left = overwritten if has_conflict and earlier == now else [Change(path, earlier, now)]
            found += [
                each
                for each in left
                if each.before != each.after and any(side and not side.is_folder for side in each.sides)
            ]
        return [(change.path, _shown(change, tree)) for change in found[:MOST_SHOWN]], len(found)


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
