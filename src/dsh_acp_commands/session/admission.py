"""Takes one prompt from the editor to whoever serves it: the model, or a command."""

from typing import NamedTuple

from dsh_acp_commands.commands import slips
from dsh_acp_commands.commands.context import MenuEntry
from dsh_acp_commands.commands.explaining import explanation
from dsh_acp_commands.commands.menu import menu_of
from dsh_acp_commands.commands.recognise import near_miss, recognise, respell
from dsh_acp_commands.protocol.requests import starts_with_slash
from dsh_acp_commands.session.command_context import CommandContext
from dsh_acp_commands.session.hold.holder import Holder
from dsh_acp_commands.session.hold.taking import Taker
from dsh_acp_commands.session.model_gate import ModelGate
from dsh_acp_commands.session.parts import Parts
from dsh_acp_commands.view.notices import jobs_ended
from dsh_acp_commands.view.prompt import Prompt


class Request(NamedTuple):
    prompt: Prompt
    steers: bool
    waits: bool
    """Whether it must wait until the prompts before it are answered."""


class Admission:
    def __init__(self, holder: Holder, taker: Taker, gate: ModelGate, parts: Parts, *, background_goals: bool) -> None:
        self._thread = holder.thread
        self._holder = holder
        self._taker = taker
        self._gate = gate
        self._parts = parts
        self._say = parts.inbox.note
        self._background_goals = background_goals
        self._made_from: object = None
        self._menu: dict[str, MenuEntry] = {}

    @property
    def menu(self) -> dict[str, MenuEntry]:
        sources = self._holder.state, self._parts.command_files.found.files
        if sources != self._made_from:  # Each prompt asks several times.
            self._made_from, self._menu = sources, menu_of(*sources)
        return self._menu

    def classify(self, prompt: Prompt, *, steers: bool) -> Request:
        entry, argument = self._command_in(prompt)
        waits = entry.command.waits(argument) if entry and entry.command else True
        return Request(prompt, steers, waits and not steers)

    async def admit(self, ticket: int, request: Request) -> bool:
        """Returns whether it started work that the prompt should wait for."""
        async with self._taker.turn_to_write(self._parts.questioner.take_over):
            await self._bring_up_to_date(prompt := request.prompt)
            # The menu that classified it may have been a remembered one, or another window's.
            entry, argument = self._command_in(prompt)
            if entry is None or entry.command is None:
                if entry:
                    respell(prompt, entry.item.name)
                elif hint := near_miss(prompt, self.menu):
                    self._say(hint)
                await self._gate.send(ticket, prompt, steers=request.steers)
                return True
        if not entry.in_dsh:
            await self._thread.calls.refresh()
        context = CommandContext(
            self._taker,
            self._gate,
            await self._parts.features(),
            self._say,
            ticket=ticket,
            prompt=prompt,
            steers=request.steers,
            menu=list(self.menu.values()),
            entry=entry,
            argument=argument,
        )
        asks_for_help = entry.command.details and slips.intent_of(argument) is slips.Intent.HELP
        if (reply := explanation(entry) if asks_for_help else await entry.command.run(context)) is not None:
            await context.reply(reply)
        return context.started == "turn" or (context.started == "goal" and not self._background_goals)

    async def _bring_up_to_date(self, prompt: Prompt) -> None:
        if lost := await self._thread.lost_jobs():
            self._say(jobs_ended(lost, "when this thread was last closed"))
        await self._thread.fit_compaction()
        await self._parts.access.follow_a_move(self._thread.state.earlier_folders)
        await (await self._parts.features()).after_taking(self._holder.times_taken)
        if starts_with_slash(prompt.line):
            await self._parts.command_files.find()
            if not self._command_in(prompt)[0]:
                await self._thread.await_servers()  # It may be the prompt of one that is still connecting.

    def _command_in(self, prompt: Prompt) -> tuple[MenuEntry | None, str]:
        menu = self.menu
        invocation = recognise(prompt, menu)
        return (menu[invocation.name], invocation.argument) if invocation else (None, "")
