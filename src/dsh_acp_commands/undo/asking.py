"""The one question of an /undo: whether to take back changes that may be the user's."""

import collections
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

from dsh_acp_commands.changes.record import Change, Entry
from dsh_acp_commands.protocol.updates import Button, CardContent, Heading
from dsh_acp_commands.undo import report
from dsh_acp_commands.view.markdown import code, headline, short_path

_TITLE = "Take back changes that may be yours?"
_TAKE_BACK = Button("take-back", "Take them back too", "allow_once")
_LEAVE = Button("leave", "Leave them", "reject_once")
_CHOOSE = Button("choose", "Choose file by file", "reject_once")
_MOST_IN_A_FORM = 200


class Dialogue(Protocol):
    @property
    def has_forms(self) -> bool: ...

    def show(self, heading: Heading, content: Sequence[CardContent]) -> None: ...
    async def pick(self, title: str, markdown: str, buttons: Sequence[Button]) -> str | None: ...
    async def tick(self, message: str, label: str, names: Sequence[str]) -> list[str] | None: ...


async def declined_among(
    doubtful: Sequence[tuple[Entry, Change]], at_stake: set[Path], user: Dialogue, folder: Path
) -> list[str] | None:
    """Returns the paths that are to stay, or None if the user gave no answer."""
    by_command: dict[str, dict[str, Path]] = collections.defaultdict(dict)
    for entry, change in doubtful:
        if change.path in at_stake:
            by_command[entry.command][short_path(change.path, folder)] = change.path
    if not by_command:
        return []
    files = {name: path for names in by_command.values() for name, path in names.items()}
    lists = [
        report.listed(f"Changed while the agent's {code(headline(command))} ran", names)
        for command, names in by_command.items()
    ]
    text = report.paragraphs(*lists, "Did you, or a program of yours, change any of these too?")
    can_choose = user.has_forms and len(files) <= _MOST_IN_A_FORM
    choice = await user.pick(_TITLE, text, [_TAKE_BACK, _LEAVE, *([_CHOOSE] if can_choose else [])])
    if choice == _TAKE_BACK.id:
        return []
    taken = await _ticked(files, user) if choice == _CHOOSE.id else set() if choice else None
    return None if taken is None else sorted({str(change.path) for _, change in doubtful if change.path not in taken})


async def _ticked(files: Mapping[str, Path], user: Dialogue) -> set[Path] | None:
    names = await user.tick(_TITLE, "Take back the changes to", list(files))
    return None if names is None else {path for name in names for path in (files[name], *files[name].parents)}
