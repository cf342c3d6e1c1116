"""/recover: what /undo, /redo and /recover itself have overwritten or removed in a project."""

import collections
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from dsh_acp_commands.changes.store.database import Kept
from dsh_acp_commands.changes.store.expiry import MAX_AGE_DAYS
from dsh_acp_commands.undo import report
from dsh_acp_commands.view.markdown import code, short_path

MOST_LISTED = 100

_ORIGINS = {
    "guard": "a change to git's hooks or settings, put back on",
    "setting": "a change to some of git's settings, put back on",
    "edit": "as it was saved before the agent's edit of",
}


def versions_by_path(kept: Sequence[Kept]) -> dict[Path, list[Kept]]:
    """The latest first, both among the paths and for each. The same content counts once."""
    found: dict[Path, dict[str, Kept]] = collections.defaultdict(dict)
    for each in reversed(kept):
        found[each.path].setdefault(each.version.blob, each)
    return {path: list(versions.values()) for path, versions in found.items()}


def listing(kept: Sequence[Kept], folder: Path) -> str:
    if not (by_path := versions_by_path(kept)):
        return (
            "There is nothing to recover. What `/undo`, "
            f"`/redo` and `/recover` overwrite or remove is kept for {MAX_AGE_DAYS} days."
        )
    lines = [
        f"- {code(short_path(path, folder))}: "
        f"{_ORIGINS.get(latest.command, f'from before the `/{latest.command}` of')} "
        f"{datetime.fromtimestamp(latest.time_ns / 1e9):%Y-%m-%d %H:%M}"
        + (f", and {len(older)} earlier" if older else "")
        for path, (latest, *older) in list(by_path.items())[:MOST_LISTED]
    ]
    more = [f"- and {len(by_path) - MOST_LISTED:,} more"] if len(by_path) > MOST_LISTED else []
    return report.paragraphs(
        "\n".join([*lines, *more]),
        "`/recover PATH` brings back the latest of a file, or of every file in a folder, "
        "and `/recover PATH #2` the one before. "
        f"What is there now is kept in turn. Each is kept for {MAX_AGE_DAYS} days.",
    )
