"""What became of each file, as the user sees it. No I/O."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from dsh_acp_commands.undo.record import Outcome
from dsh_acp_commands.view.markdown import code, short_path

MOST_NAMED = 40

_HEADINGS = {
    Outcome.RESTORED: "Restored",
    Outcome.MERGED: "Restored, with later changes kept",
    Outcome.MOVED_BACK: "Moved back",
    Outcome.REMOVED: "Removed",
    Outcome.PARTLY: "Restored, except for lines that were changed again later",
    Outcome.CHANGED_SINCE: "Left alone, because it has changed since",
    Outcome.UNSAVED: "Left alone, because it has unsaved changes in the editor",
    Outcome.NOT_STORED: "Left alone, because no copy was stored (too large or unreadable)",
    Outcome.IGNORED: "Left alone, because git ignores it and so no copy was stored",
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


def of_files(outcomes: Mapping[Path, Outcome], folder: Path) -> list[str]:
    return [
        listed(heading, (short_path(path, folder) for path, outcome in outcomes.items() if outcome is wanted))
        for wanted, heading in _HEADINGS.items()
    ]


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
