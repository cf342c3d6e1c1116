"""What `install` keeps of the arguments of the entry that it replaces."""

import contextlib
import json
import re
from pathlib import Path
from typing import NamedTuple

from dsh_acp_commands.editors import entry, record, setup

_MAY_BE_SECRET = re.compile(r"(?i)key|token|secret|pass|auth")


class Carried(NamedTuple):
    flags: list[str]
    dropped: list[str]


def from_the_old_entry(path: Path, new_flags: list[str]) -> Carried:
    """Our own flags are replaced as a whole. Those of another bridge last through every install."""
    old = setup.current_entry(path)
    if not old:
        return Carried([], [])
    ours = entry.our_flags(old)
    words = entry.command_line(old)[1:] if ours is None else ours
    inherited = entry.patches_in(words if ours is None else _arguments_before_us(path))
    new = entry.options_in(new_flags)
    carried = Carried([], [])
    for name, value in entry.options_in(words):
        if (name, value) in new or (name, value) == ("--profile", "acp"):
            continue
        if name == "--patch" and value in inherited:
            carried.flags.extend([name, value])
        else:
            is_secret = _MAY_BE_SECRET.search(name) or value.startswith("sk-")
            carried.dropped.append(f"{name.partition('=')[0]} {'…' if is_secret and value else value}".strip())
    return carried


def _arguments_before_us(path: Path) -> list[str]:
    kept = record.load(path.resolve())
    written = kept and kept.earlier and kept.earlier.get("args")
    # It is the user's own text, which may hold comments.
    with contextlib.suppress(ValueError):
        return [json.loads(each) for each in re.findall(r'"(?:[^"\\]|\\.)*"', written or "")]
    return []
