"""Judges each command by the project's rules, asks the user where they or dsh want that, and remembers grants."""

import asyncio
import contextlib
import functools
import shlex
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Protocol

from dsh_acp_commands.access.judging import judge, prefix_to_offer
from dsh_acp_commands.access.rules import Access, Rule
from dsh_acp_commands.dsh import tools, wording
from dsh_acp_commands.dsh.asks import Approval, CallProposed, Decision, Ruling
from dsh_acp_commands.dsh.events import Diff
from dsh_acp_commands.protocol.clients import Client
from dsh_acp_commands.protocol.updates import Button, CardContent, Text
from dsh_acp_commands.view import presentation
from dsh_acp_commands.view.cards import Cards, OpenCard
from dsh_acp_commands.view.markdown import code, fence, headline, literal

_LARGEST_DIFFED_FILE = 4 * 1024 * 1024
_ONCE, _REJECT = Button("allow-once", "Allow once", "allow_once"), Button("reject-once", "Reject", "reject_once")


class User(Protocol):
    async def choose(
        self,
        card: OpenCard | None,
        title: str,
        content: Sequence[CardContent],
        buttons: Sequence[Button],
        *,
        retitled: bool = False,
    ) -> str | None: ...


class Project(Protocol):
    folders: Sequence[str]

    async def access(self) -> Access: ...
    async def add_rule(self, rule: Rule) -> None: ...


class Approvals:
    def __init__(self, user: User, project: Project, cards: Cards, client: Client) -> None:
        self._user, self._project, self._cards, self._client = user, project, cards, client
        self._granted: set[tuple[str, ...]] = set()
        # A grant then also answers the calls that were waiting behind this one.
        self._one_at_a_time = asyncio.Lock()

    async def rule_on(self, call: CallProposed, access: Access, *, is_own: bool) -> Ruling:
        """Before any command runs, a subagent's too."""
        if call.name not in tools.SHELLS or call.command is None:
            return Ruling()
        level = call.wanted_sandbox if call.wanted_sandbox != call.sandbox else None
        verdict = await asyncio.to_thread(
            judge,
            call.command,
            access,
            powershell=call.name == "pwsh",
            level=level,
            with_defaults=call.sandbox != tools.NO_SANDBOX,
        )
        if verdict is None or verdict.kind == "allow":
            return Ruling(may_escalate=verdict is not None and self._is_in_project(call.folder))
        if verdict.kind == "deny":
            return Ruling(denial=f"{verdict.why} Do not try another way to do the same. Say what you needed it for.")
        reasons = [Text(verdict.why), *([Text(_needs(level, call.justification or ""))] if level else [])]
        card = self._cards.find(call.call_id) if is_own else None
        async with self._one_at_a_time:
            choice = await self._ask_about_command(card, call.command, call.folder, reasons, [_ONCE, _REJECT])
        if choice == _ONCE.id:
            return Ruling(may_escalate=True)
        return Ruling(
            denial=f"The user was asked, and did not allow this command. {verdict.why} Do not work around that."
        )

    async def decide(self, approval: Approval) -> Decision:
        """When a call asks for more access than the preset gives."""
        tool, card = approval.tool_name, self._cards.find(approval.call_id)
        level, scope, why = approval.reason, tool, literal(approval.reason)
        if escalation := wording.escalation_in(approval.reason):
            level, scope, why = escalation.level, f"{tool} with {escalation.level}", _needs(*escalation)
        grants: dict[str, tuple[str, ...]] = {"allow-always": (tool, level)}
        buttons = [_ONCE, Button("allow-always", f"Always allow {scope} in this thread", "allow_always")]
        line = card.arguments.get("command") if card and tool in tools.SHELLS else None
        ask: Callable[[Sequence[Button]], Awaitable[str | None]] = functools.partial(
            self._ask_about_call, card, tool, why
        )
        rule = None
        if isinstance(line, str):
            ask = functools.partial(self._ask_about_command, card, line, approval.folder, [Text(why)])
        if isinstance(line, str) and self._client.shows_button_names:
            grants["allow-command"] = (tool, level, line, approval.folder)
            buttons.append(Button("allow-command", "Allow this exact command in this thread", "allow_always"))
            if escalation and self._is_in_project(approval.folder):
                rule = prefix_to_offer(line, await self._project.access(), powershell=tool == "pwsh", level=level)
        if rule:
            buttons.append(
                Button("allow-prefix", f"Always allow `{shlex.join(rule.words)} …` in this project", "allow_always")
            )
        async with self._one_at_a_time:
            if self._granted.intersection(grants.values()):
                return "allowed-once"
            choice = await ask([*buttons, _REJECT])
            if choice in grants:
                self._granted.add(grants[choice])
            elif rule and choice == "allow-prefix":
                await self._project.add_rule(rule)
        return "cancelled" if choice is None else "rejected" if choice == _REJECT.id else "allowed-once"

    def _is_in_project(self, folder: str) -> bool:
        return any(map(Path(folder).is_relative_to, self._project.folders))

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
    return f"Needs the permission {code(level)}. The model's reason:\n\n{literal(justification)}"


def _against_disk(diff: Diff, cwd: str) -> Diff:
    """dsh presents every write as a new file, and the user must see what an overwrite would destroy."""
    path = Path(presentation.absolute(diff.path, cwd))
    with contextlib.suppress(OSError, ValueError):
        if diff.old_text is None and path.is_file():
            with path.open(encoding="utf-8", errors="replace") as file:
                return diff.replacing(old_text=file.read(_LARGEST_DIFFED_FILE))
    return diff
