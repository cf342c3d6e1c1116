"""What a command is handed. commands/context.py says what each part means."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import TYPE_CHECKING

from dsh_acp_commands.commands.context import MenuEntry
from dsh_acp_commands.dsh.calls import BudgetCalls, JobCalls, LogCalls, McpCalls, MeterCalls, Work
from dsh_acp_commands.dsh.launch import DshUnavailable
from dsh_acp_commands.dsh.link import DshRefused
from dsh_acp_commands.dsh.providers import Survey, Wallet
from dsh_acp_commands.dsh.values import Catalogue, FilePart, McpStatus, ThreadState
from dsh_acp_commands.protocol.updates import Button
from dsh_acp_commands.session.hold.taking import Taker
from dsh_acp_commands.session.model_gate import ModelGate
from dsh_acp_commands.signin.credentials import survey
from dsh_acp_commands.view.markdown import code
from dsh_acp_commands.view.prompt import Prompt
from dsh_acp_commands.view.prompt_limits import check_fits
from dsh_acp_commands.view.replies import Refused

if TYPE_CHECKING:
    from dsh_acp_commands.session.away.leaving import Away
    from dsh_acp_commands.session.features import Features
    from dsh_acp_commands.undo.actions import Actions


class CommandContext:
    def __init__(
        self,
        taker: Taker,
        gate: ModelGate,
        features: "Features",
        note: Callable[[str], None],
        away: "Away",
        *,
        ticket: int,
        prompt: Prompt,
        steers: bool,
        menu: list[MenuEntry],
        entry: MenuEntry,
        argument: str,
        leads_to_a_goal: bool,
        follows_a_check: bool,
    ) -> None:
        self._thread = thread = taker.thread
        self.argument, self.prompt, self.menu = argument, prompt, menu
        self.thread_id, self.folder, self.history = thread.id, thread.cwd, thread.history
        self.jobs, self.meter = thread.only(JobCalls), thread.only(MeterCalls)
        self.log, self.mcp = thread.only(LogCalls), thread.only(McpCalls)
        self.budgets = thread.only(BudgetCalls)
        self.access, self.launch = features.access.file, thread.supervisor.launch
        self.leads_to_a_goal = leads_to_a_goal
        self.has_checked = follows_a_check
        """The project's check has run for this message."""
        self._away = away
        self._recorded_as: str | None = None
        self.started: Work = "none"
        """The work that the command has started."""
        self._taker, self._gate, self._features, self._note = taker, gate, features, note
        self._ticket, self._steers, self._entry = ticket, steers, entry

    @property
    def state(self) -> ThreadState:
        return self._thread.state

    @property
    def catalogue(self) -> Catalogue:
        return self._thread.supervisor.catalogue

    @property
    def undo(self) -> "Actions":
        return self._features.undo

    async def dsh_version(self) -> str:
        return (await self._thread.supervisor.hello()).version

    async def unsaved(self) -> str:
        return await self._features.checks.unsaved("")

    async def providers(self) -> Survey:
        return await survey(self._thread.supervisor)

    async def holds_secrets(self) -> bool:
        await self._features.without_secrets("")  # That brings the list of secrets up to date.
        return await self.log.log_holds_secrets()

    async def balance(self) -> list[Wallet]:
        return await self._thread.supervisor.calls.balance()

    async def servers(self) -> list[McpStatus]:
        await self._thread.await_servers()
        await self.mcp.probe_servers()
        return self._gate.servers

    async def without_secrets(self, text: str) -> str:
        return await self._features.without_secrets(text)

    def say(self, markdown: str) -> None:
        self._note(markdown)

    async def run_check(self, command: str) -> str:
        # The command is logged first, so that a replay has its card after it.
        self._recorded_as = await self._thread.record_command(self._entry.item.name, self.argument)
        self.has_checked = True
        try:
            return await self._features.run_check(command, self._ticket)
        except asyncio.CancelledError:
            with contextlib.suppress(DshRefused, DshUnavailable):
                await self.reply("The check was stopped.")
            raise

    async def reply(self, markdown: str) -> None:
        is_refusal = isinstance(markdown, Refused)
        if is_refusal:
            self.started = "failed"
        # dsh reads its own commands back from the log, so none may stand there that it did not run.
        if self._entry.in_dsh and (is_refusal or self._entry.item.name != "goal"):
            self.say(markdown)
            return
        if (self.prompt.mentions or self.prompt.images) and not is_refusal:
            markdown += f"\n\n{code('/' + self._entry.item.name)} did not use the attachments."
        await self._record_reply(markdown)

    async def _record_reply(self, markdown: str) -> None:
        command_id = self._recorded_as or await self._thread.record_command(self._entry.item.name, self.argument)
        await self._thread.calls.record_reply(command_id=command_id, text=markdown, failed=self.started == "failed")

    async def go_away(self, objective: str | None) -> str | None:
        check_fits(self.prompt, self.state, self.catalogue.image_limits)
        await self._gate.require_a_key()
        check = (await self._features.rules()).check
        if check and not self.has_checked and isinstance(result := await self.run_check(check), Refused):
            return Refused(f"{result}\n\nThe goal was not started.")
        return await self._away.leave(objective, self.prompt, self._record_reply)

    async def confirm(self, title: str, markdown: str, yes: Button, no: Button) -> bool:
        return await self._features.questioner.confirm(title, markdown, yes, no)

    async def send(self, prompt: Prompt) -> None:
        await self._gate.send(self._ticket, prompt, steers=self._steers)
        self.started = "turn"

    async def choose(self, option_id: str, value: str) -> None:
        await self._taker.choose(option_id, value)

    async def compact(self, instruction: str) -> None:
        if self.prompt.mentions or self.prompt.images:
            self._say_attachments_unread()
        await self._thread.calls.compact(ticket=self._ticket, focus=self.argument, instruction=instruction)

    async def run_in_dsh(self, argument: str, *, may_start_turn: bool = True) -> None:
        takes_attachments, prompt = self._entry.takes_attachments, self.prompt
        if takes_attachments:
            check_fits(prompt, self.state, self.catalogue.image_limits)
            if argument and may_start_turn:
                await self._gate.prepare_turn(prompt)
        if (prompt.mentions and not takes_attachments) or any(isinstance(part, FilePart) for part in prompt.parts):
            self._say_attachments_unread()
        self.started = await self._thread.calls.command(
            ticket=self._ticket,
            line=f"/{self._entry.item.name} {argument}".rstrip(),
            images=prompt.images,
            files=prompt.files if takes_attachments else [],
        )

    def _say_attachments_unread(self) -> None:
        self.say(f"{code('/' + self._entry.item.name)} cannot read attachments. It gets only their names.")
