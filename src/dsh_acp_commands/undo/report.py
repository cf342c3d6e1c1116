"""What became of each file, as the user sees it."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from dsh_acp_commands.protocol.updates import CardContent, Diff, Text
from dsh_acp_commands.undo.restore import Difference, Outcome
from dsh_acp_commands.view.diffs import unified
from dsh_acp_commands.view.markdown import clip, code, fence
from dsh_acp_commands.view.presentation import MAX_DIFF_CHARACTERS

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


def of_difference(difference: Difference) -> CardContent:
    before, after = difference.change
    if before and after and before.blob == after.blob:
        return Text(f"Its mode {before.mode & 0o7777:o} became {after.mode & 0o7777:o}.")
    sides = [(before, difference.old), (after, difference.new)]
    with contextlib.suppress(UnicodeDecodeError):
        if all(side is None or (data is not None and b"\0" not in data) for side, data in sides):
            old, new = (None if data is None else data.decode() for _, data in sides)
            if max(len(old or ""), len(new or "")) <= MAX_DIFF_CHARACTERS:
                return Diff(short(difference.path, ""), old, new or "")
            return Text(fence(clip(unified(old or "", new or "")), "diff"))
    return Text(
        f"It was {'changed' if before and after else 'made' if after else 'removed'}. It is binary, or too large."
    )
