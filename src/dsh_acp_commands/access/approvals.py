"""Puts a question about a tool call to the user, on that call's card."""

import asyncio
import contextlib
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from dsh_acp_commands.access.decider import AskFirst
from dsh_acp_commands.access.platform_notes import PERMISSIONS
from dsh_acp_commands.dsh import tools
from dsh_acp_commands.dsh.asks import Approval, CallProposed
from dsh_acp_commands.dsh.events import Diff
from dsh_acp_commands.protocol.clients import Client
from dsh_acp_commands.protocol.updates import Button, CardContent, Text
from dsh_acp_commands.view import presentation
from dsh_acp_commands.view.cards import Cards, OpenCard
from dsh_acp_commands.view.markdown import code, fence, headline, literal

_LARGEST_DIFFED_FILE = 4 * 1024 * 1024
_WHERE = {tools.NO_SANDBOX: " outside the sandbox", tools.WORKSPACE_WRITE: " with write access"}
ONCE, REJECT = Button("allow-once", "Allow once", "allow_once"), Button("reject-once", "Reject", "reject_once")
ALWAYS, THIS_COMMAND, PREFIX = "allow-always", "allow-command", "allow-prefix"
FOR_GOOD = "allow-subject"


class Chooser(Protocol):
    @property
    def is_away(self) -> bool: ...

    async def choose(
        self,
        card: OpenCard | None,
        title: str,
        content: Sequence[CardContent],
        buttons: Sequence[Button],
        *,
        retitled: bool = False,
    ) -> str | None: ...


class Approvals:
    def __init__(self, user: Chooser, cards: Cards, client: Client, thread_id: str) -> None:
        self._user, self._cards, self._client, self._thread_id = user, cards, client, thread_id

    @property
    def is_away(self) -> bool:
        return self._user.is_away

    async def ask(self, call: CallProposed, question: AskFirst) -> str | None:
        """Returns the id of the button that the user pressed."""
        card = self._cards.find(call.call_id) if call.agent == self._thread_id else None
        reasons = [question.why, _needs(question.level, call.justification or "") if question.level else ""]
        why, buttons = "\n\n".join(filter(None, reasons)), self._buttons(call, question)
        if call.command is not None and call.name in tools.SHELLS:
            return await self._ask_about_command(card, call.command, call.folder, [Text(why)], buttons)
        return await self._ask_about_call(card, call.name, why, buttons)

    async def ask_for_hook(self, approval: Approval) -> str | None:
        card, why = self._cards.find(approval.call_id), literal(approval.reason)
        buttons = [ONCE, Button(ALWAYS, f"Always allow {approval.tool_name} in this thread", "allow_always"), REJECT]
        if card and approval.tool_name in tools.SHELLS and isinstance(line := card.arguments.get("command"), str):
            return await self._ask_about_command(card, line, card.cwd, [Text(why)], buttons)
        return await self._ask_about_call(card, approval.tool_name, why, buttons)

    async def ask_about_permissions(self) -> str | None:
        buttons = [ONCE._replace(name="Change the permissions"), REJECT]
        return await self._user.choose(None, "Set this folder up for the sandbox?", [Text(PERMISSIONS)], buttons)

    def _buttons(self, call: CallProposed, question: AskFirst) -> list[Button]:
        """An editor draws a button's name as plain text."""
        where = _WHERE.get(tools.NO_SANDBOX if question.lifts_sandbox else question.level or "", "")
        every = "Run every command" if call.name in tools.SHELLS else f"Allow every {call.name}"
        # The narrowest comes first, because Zed's key for "allow always" presses that one.
        names: dict[str, object] = {}
        if self._client.shows_button_names:
            names[THIS_COMMAND] = question.for_command and f"Run this exact command{where}, in this thread"
            names[PREFIX] = (
                question.rule and f"Always run “{shlex.join(question.rule.words)} …”{where}, in this project"
            )
            subjects = headline(", ".join(each.subject for each in question.for_good), 80)
            names[FOR_GOOD] = subjects and f"Always allow this for {subjects}, in this project"
        names[ALWAYS] = question.for_tool and not question.yes_lasts and f"{every}{where}, in this thread"
        lasting = [Button(button_id, str(name), "allow_always") for button_id, name in names.items() if name]
        once = "Allow, for the rest of this thread" if question.yes_lasts else f"Allow once{where}"
        return [ONCE._replace(name=once), *lasting, REJECT]

    async def _ask_about_command(
        self, card: OpenCard | None, line: str, folder: str, reasons: Sequence[CardContent], buttons: Sequence[Button]
    ) -> str | None:
        """The command is shown once and whole: as the title where that can hold it, and otherwise below one of ours."""
        fits = self._client.shows_whole_command or line == headline(line, 60)
        is_title = card is not None and fits and line == presentation.title_of(card.call, card.cwd)
        content = [*([] if is_title else [Text(fence(line))]), Text(f"Runs in {code(folder)}."), *reasons]
        title = "Run this command?" if card else "Run this command for a subagent?"
        return await self._user.choose(card, title, content, buttons, retitled=not is_title)

    async def _ask_about_call(
        self, card: OpenCard | None, tool: str, why: str, buttons: Sequence[Button]
    ) -> str | None:
        content = card.content if card else []
        if card and card.call.view and card.call.view.diffs:
            diffs = [await asyncio.to_thread(_against_disk, diff, card.cwd) for diff in card.call.view.diffs]
            content = [presentation.diff_content(diff, card.cwd) for diff in diffs]
        return await self._user.choose(card, tool, [*content, Text(why)], buttons)


def _needs(level: str, justification: str) -> str:
    needs = "to run outside the sandbox" if level == tools.NO_SANDBOX else "to write in the project"
    return f"It asks {needs} ({code(level)}). The model's reason:\n\n{literal(justification)}"


def _against_disk(diff: Diff, cwd: str) -> Diff:
    """dsh presents every write as a new file, and the user must see what an overwrite would destroy."""
    path = Path(presentation.absolute(diff.path, cwd))
    with contextlib.suppress(OSError, ValueError):
        if diff.old_text is None and path.is_file():
            with path.open(encoding="utf-8", errors="replace") as file:
                return diff.replacing(old_text=file.read(_LARGEST_DIFFED_FILE))
    return diff
