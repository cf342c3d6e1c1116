"""The words for what became of each file."""

import os
from collections.abc import Iterable
from pathlib import Path

from dsh_acp_commands.changes.restore import Outcome
from dsh_acp_commands.view.markdown import code

MOST_NAMED = 40

_HEADINGS = {
    Outcome.RESTORED: "Restored",
    Outcome.REMOVED: "Removed",
    Outcome.PARTLY: "Restored only as far as a change of yours",
    Outcome.CHANGED_SINCE: "Left alone, because it has changed since",
    Outcome.UNSAVED: "Left alone, because it has unsaved changes in the editor",
    Outcome.NOT_STORED: "Left alone, because no copy was stored (too large, unreadable or ignored)",
    Outcome.OUTSIDE: "Left alone, because it now lies outside the project",
    Outcome.FAILED: "Could not be written or removed",
}


def short(path: Path, folder: str) -> str:
    name = path.relative_to(folder) if folder and path.is_relative_to(folder) else path
    return os.fsencode(name).decode(errors="replace")


def listed(heading: str, names: Iterable[str]) -> str:
    lines = [f"- {code(name)}" for name in names]
    more = [f"- and {len(lines) - MOST_NAMED:,} more"] if len(lines) > MOST_NAMED else []
    return "\n".join([f"{heading}:\n", *lines[:MOST_NAMED], *more]) if lines else ""


def of_files(outcomes: dict[Path, Outcome], folder: str) -> list[str]:
    return [
        listed(heading, (short(path, folder) for path, outcome in outcomes.items() if outcome is wanted))
        for wanted, heading in _HEADINGS.items()
    ]
