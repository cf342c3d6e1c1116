"""Asks the user whether a tool call may have more access, and remembers what was granted for the thread."""

import asyncio
import contextlib
from pathlib import Path
from typing import Literal

from dsh_acp_commands.dsh import tools, wording
from dsh_acp_commands.dsh.asks import Approval
from dsh_acp_commands.dsh.events import Diff
from dsh_acp_commands.protocol.clients import Client
from dsh_acp_commands.protocol.updates import Button, CardContent, Text
from dsh_acp_commands.session.questions import Questioner
from dsh_acp_commands.view import presentation
from dsh_acp_commands.view.cards import Cards, OpenCard
from dsh_acp_commands.view.markdown import code, fence, headline, literal

_LARGEST_DIFFED_FILE = 4 * 1024 * 1024


class Approvals:
    def __init__(self, questioner: Questioner, cards: Cards, client: Client) -> None:
        self._questioner, self._cards, self._client = questioner, cards, client
        self._granted: set[tuple[str, ...]] = set()
        self._one_at_a_time = asyncio.Lock()

    async def decide(self, approval: Approval) -> Literal["allowed-once", "rejected", "cancelled"]:
        tool, card = approval.tool_name, self._cards.find(approval.call_id)
        level, scope, why = approval.reason, tool, literal(approval.reason)
        if escalation := wording.escalation_in(approval.reason):
            level, scope = escalation.level, f"{tool} with {escalation.level}"
            why = f"Needs the permission {code(level)}. The model's reason:\n\n{literal(escalation.justification)}"
        grants: dict[str, tuple[str, ...]] = {"allow-always": (tool, level)}
        buttons = [
            Button("allow-once", "Allow once", "allow_once"),
            Button("allow-always", f"Always allow {scope} in this thread", "allow_always"),
        ]
        if (command := _command_of(card)) and self._client.shows_button_names:
            grants["allow-command"] = (tool, level, *command)
            buttons.append(Button("allow-command", "Allow this exact command in this thread", "allow_always"))
        buttons.append(Button("reject-once", "Reject", "reject_once"))
        async with self._one_at_a_time:  # A grant then also answers the calls that were waiting behind this one.
            if self._granted.intersection(grants.values()):
                return "allowed-once"
            content = [*(await _preview(card) if card else []), Text(why)]
            choice = await self._questioner.choose(card, tool, content, buttons)
            if choice in grants:
                self._granted.add(grants[choice])
        if choice is None:
            return "cancelled"
        return "rejected" if choice == "reject-once" else "allowed-once"


async def _preview(card: OpenCard) -> list[CardContent]:
    """What the call would do, beyond what its title says."""
    view = card.call.view
    if view and view.diffs:
        diffs = [await asyncio.to_thread(_against_disk, diff, card.cwd) for diff in view.diffs]
        return [presentation.diff_content(diff, card.cwd) for diff in diffs]
    if command := _command_of(card):
        line, folder = command
        place = Text(f"Runs in {code(folder)}.")
        # An editor can cut a title to one short line.
        title_shows_it = line == headline(line, 60) == presentation.title_of(card.call, card.cwd)
        return [place] if title_shows_it else [Text(fence(line)), place]
    return card.content


def _command_of(card: OpenCard | None) -> tuple[str, str] | None:
    """A shell call's command line, and the folder that it really runs in."""
    if card is None or card.call.name not in tools.SHELLS or not isinstance(line := card.arguments.get("command"), str):
        return None
    folder = Path(card.cwd, str(card.arguments.get("workdir") or ""))
    with contextlib.suppress(OSError, ValueError, RuntimeError):
        folder = folder.resolve()
    return line, str(folder)


def _against_disk(diff: Diff, cwd: str) -> Diff:
    """dsh presents every write as a new file, and the user must see what an overwrite would destroy."""
    path = Path(presentation.absolute(diff.path, cwd))
    with contextlib.suppress(OSError, ValueError):
        if diff.old_text is None and path.is_file():
            with path.open(encoding="utf-8", errors="replace") as file:
                return diff.replacing(old_text=file.read(_LARGEST_DIFFED_FILE))
    return diff
