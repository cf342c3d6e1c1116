"""What became of each file, as the user sees it. No I/O."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from dsh_acp_commands.changes.record import Author, Entry, Outcome, lies_in_a_cache
from dsh_acp_commands.view.markdown import code, short_path
from dsh_acp_commands.view.replies import Refused

if TYPE_CHECKING:
    from dsh_acp_commands.undo.differences import Differences

MOST_NAMED = 40
_MOST_UNWATCHED_NAMED = 5

_REMEDIES = {
    Outcome.UNSAVED: "Save the files that have unsaved changes: your own lines will stay.",
    Outcome.FAILED: "Close the program that has the files open, or make room on the disk.",
}

_HEADINGS = {
    Outcome.RESTORED: "Restored",
    Outcome.MERGED: "Restored, with later changes kept",
    Outcome.MOVED_BACK: "Moved back",
    Outcome.REMOVED: "Removed",
    Outcome.PARTLY: "Restored, except for lines that were changed again later or that you chose to leave",
    Outcome.CHANGED_SINCE: "Left alone, because it has changed since",
    Outcome.UNSAVED: "Left alone, because it has unsaved changes in the editor",
    Outcome.NOT_STORED: "Left alone, because no copy was stored (too large or unreadable)",
    Outcome.LOST: "Gone, and cannot be brought back, because no copy was stored (too large or unreadable)",
    Outcome.UNWATCHED: (
        "Not taken back, because dependencies, build output, logs and large ignored folders have no copy"
    ),
    Outcome.NEW_AND_IGNORED: "Left alone, because a command made it and git ignores it",
    Outcome.ARRIVED: "Left alone, because it was moved in from elsewhere and may be the only copy",
    Outcome.SOURCE_NOT_BACK: "Left alone, because it may be the only copy of a file that cannot come back",
    Outcome.OUTSIDE: "Left alone, because it lies outside the project",
    Outcome.DECLINED: "Left alone, as you chose",
    Outcome.WHOSE_UNKNOWN: (
        "Not brought back, because it may have gone after the command was cut short (`/recover` has it)"
    ),
    Outcome.FAILED: "Could not be written or removed",
}


def listed(heading: str, names: Iterable[str]) -> str:
    names = list(names)
    more = [f"- and {len(names) - MOST_NAMED:,} more"] if len(names) > MOST_NAMED else []
    return "\n".join([f"{heading}:\n", *(f"- {code(name)}" for name in names[:MOST_NAMED]), *more]) if names else ""


def without_caches(outcomes: Mapping[Path, Outcome], folder: Path) -> dict[Path, Outcome]:
    """What became of bytecode and its like is not worth a line."""
    return {path: outcome for path, outcome in outcomes.items() if not lies_in_a_cache(path, folder)}


def of_files(outcomes: Mapping[Path, Outcome], folder: Path) -> list[str]:
    return [
        listed(heading, (short_path(path, folder) for path, outcome in outcomes.items() if outcome is wanted))
        for wanted, heading in _HEADINGS.items()
    ]


def of_differences(found: "Differences", entries: Sequence[Entry], folder: Path, *, has_gaps: bool) -> str:
    sure = {change.path for entry in entries if entry.author is Author.THREAD for change in entry.changes}
    names = {short_path(path, folder): path in sure for path, _ in found.shown}
    return paragraphs(
        listed("This thread changed", (name for name, is_sure in names.items() if is_sure)),
        listed(
            "Changed while a long command or a job of this thread ran, perhaps by you",
            (name for name, is_sure in names.items() if not is_sure),
        ),
        f"These are the first {len(names)} of {len(names) + found.unshown:,} changes." if found.unshown else "",
        listed(
            "Changed while a command ran, and not shown because git ignores it",
            (short_path(path, folder) for path in found.ignored),
        ),
        "Some changes have no snapshot, and are not shown." if has_gaps else "",
    )


def of_unwatched(entries: Sequence[Entry], unwatched: Sequence[Path], folder: Path) -> str:
    """For when there is no change to name. Returns nothing unless a command can have written where we do not look."""
    if not any(entry.command for entry in entries):
        return ""
    unwatched = [path for path in unwatched if not lies_in_a_cache(path, folder)]
    places = [code(short_path(path, folder)) for path in unwatched[:_MOST_UNWATCHED_NAMED]]
    places += [f"{len(unwatched) - len(places)} more"] if len(unwatched) > len(places) else []
    places += ["anything outside the project"] if any(entry.unconfined for entry in entries) else []
    return f"No change was seen, but these are not watched: {', '.join(places)}." if places else ""


def of_no_work_left(entries: Sequence[Entry], folder: Path) -> str:
    changes = (each for entry in entries for each in entry.changes if not lies_in_a_cache(each.path, folder))
    has_changed = any(each.before != each.after for each in changes)
    return "The files were already as they had been before." if has_changed else "No file was changed."


def unfinished(outcomes: Mapping[Path, Outcome], folder: Path, command: str, *, can_skip: bool) -> str:
    """Returns the reply if some file keeps the command from finishing."""
    remedies = [remedy for outcome, remedy in _REMEDIES.items() if outcome in outcomes.values()]
    ending = f"Then the same `{command}` finishes this." + f" `{command} skip` finishes it without them." * can_skip
    advice = " ".join([*remedies, ending])
    reply = paragraphs(f"**`{command}` is not finished.**", *of_files(outcomes, folder), advice)
    return Refused(reply) if remedies else ""


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
