"""Takes one prompt from the editor to whoever serves it: the model, or the commands on its lines."""

from typing import NamedTuple

from dsh_acp_commands.commands import several, slips
from dsh_acp_commands.commands.context import Elsewhere, MenuEntry
from dsh_acp_commands.commands.explaining import explanation
from dsh_acp_commands.commands.menu import menu_of
from dsh_acp_commands.commands.recognise import near_miss, recognise, respell
from dsh_acp_commands.dsh.calls import Work
from dsh_acp_commands.protocol.requests import starts_with_slash
from dsh_acp_commands.session.away.leaving import Away
from dsh_acp_commands.session.command_context import CommandContext
from dsh_acp_commands.session.hold.holder import Holder
from dsh_acp_commands.session.hold.states import Hold
from dsh_acp_commands.session.hold.taking import Taker
from dsh_acp_commands.session.model_gate import ModelGate
from dsh_acp_commands.session.parts import Parts
from dsh_acp_commands.view import goals
from dsh_acp_commands.view.for_model import notice
from dsh_acp_commands.view.notices import jobs_ended
from dsh_acp_commands.view.prompt import Prompt

_JOBS_WILL_END = notice(
    "This run ends with your next reply, and so do the background jobs below. If the work needs one to finish, wait "
    "for it with job_output. Otherwise reply in one line."
)


class Request(NamedTuple):
    prompt: Prompt
    steers: bool = False
    is_message: bool = False
    """It is no command, whatever it starts with."""
    is_last: bool = False
    """The client ends after it."""
    waits: bool = True
    """Whether it must wait until the prompts before it are answered."""


class Admission:
    def __init__(self, holder: Holder, taker: Taker, gate: ModelGate, parts: Parts, away: Away) -> None:
        self._thread = holder.thread
        self._holder = holder
        self._taker = taker
        self._gate = gate
        self._parts = parts
        self._away = away
        self._say = parts.inbox.note
        self._made_from: object = None
        self._menu: dict[str, MenuEntry] = {}

    @property
    def menu(self) -> dict[str, MenuEntry]:
        sources = self._holder.state, self._parts.command_files.found.files
        if sources != self._made_from:  # Each prompt asks several times.
            self._made_from, self._menu = sources, menu_of(*sources)
        return self._menu

    def classify(self, request: Request) -> Request:
        try:
            prompts = self._split(request)
        except several.Misordered:
            prompts = []
        commands = [self._command_in(prompt) for prompt in prompts]
        waits = any(entry.command.waits(argument) if entry and entry.command else True for entry, argument in commands)
        return request._replace(waits=(waits or request.is_message) and not request.steers)

    async def admit(self, ticket: int, request: Request) -> bool:
        """Returns whether it started work that the prompt should wait for."""
        try:
            if await self._is_served_while_held_elsewhere(request):
                return False
            started = await self._serve(ticket, request)
        except several.Misordered as reason:
            self._say(str(reason))
            started = "failed"
        if started == "failed":
            self._parts.tally.refuse(request.prompt.line)
            return False
        if request.is_last and self._holder.hold is Hold.OWNED:
            return True  # The model may have to hear of a job that an earlier prompt has left.
        return started == "turn" or (started == "goal" and not self._parts.options.background_goals)

    async def _is_served_while_held_elsewhere(self, request: Request) -> bool:
        presence = await self._holder.presence_elsewhere()
        if not presence or presence.state == "idle" or request.is_message:
            return False
        entry, argument = self._command_in(request.prompt)
        wish = entry.command.if_held_elsewhere(argument) if entry and entry.command else Elsewhere.ASKS
        if wish is Elsewhere.ASKS:
            return False
        if wish is Elsewhere.STOPS:
            if presence.is_away:
                await self._holder.handover.stop_elsewhere(self._thread.id)
            return False
        await self._thread.read(self._holder.state.route)
        if wish is Elsewhere.WATCHES and presence.is_away:
            await self._away.watch()
        else:
            is_waiting = presence.state == "waiting"
            self._say(goals.held_elsewhere(self._thread.state, is_waiting=is_waiting, is_away=presence.is_away))
        return True

    async def _serve(self, ticket: int, request: Request) -> Work:
        async with self._taker.turn_to_write(self._parts.questioner.take_over):
            await self._bring_up_to_date(request)
            # The menu that classified it may have been a remembered one, or another window's.
            prompts = self._split(request)
            entry = None if request.is_message else self._command_in(request.prompt)[0]
            if not (entry and entry.command):
                return await self._send(ticket, request, entry)
        leads_to_a_goal = bool(recognise(prompts[-1], several.GOAL_COMMANDS))
        has_checked = False
        for prompt in prompts:
            entry, argument = self._command_in(prompt)
            if not (entry and entry.command):
                return await self._send(ticket, request._replace(prompt=prompt), entry)
            context = CommandContext(
                self._taker,
                self._gate,
                await self._parts.features(),
                self._say,
                self._away,
                ticket=ticket,
                prompt=prompt,
                steers=request.steers,
                menu=list(self.menu.values()),
                entry=entry,
                argument=argument,
                leads_to_a_goal=leads_to_a_goal,
                follows_a_check=has_checked,
            )
            await self._run(entry, context)
            has_checked = context.has_checked
            if context.started == "failed":
                if prompt is not prompts[-1]:
                    self._say("The rest of the message was not run.")
                break
        return context.started

    async def _send(self, ticket: int, request: Request, skill: MenuEntry | None) -> Work:
        if skill:
            respell(request.prompt, skill.item.name)
        elif not request.is_message and (miss := near_miss(request.prompt, self.menu)):
            self._say(miss.hint)
            if miss.is_held:
                return "failed"
        await self._gate.send(ticket, request.prompt, steers=request.steers)
        return "turn"

    async def _run(self, entry: MenuEntry, context: CommandContext) -> None:
        assert entry.command
        if not entry.in_dsh:
            await self._thread.calls.refresh()
        if self._parts.editor.client.carries_an_away_goal:
            await self._thread.calls.hide_next_command()  # The user typed /away, which the log has already.
        asks_for_help = entry.command.details and slips.intent_of(context.argument) is slips.Intent.HELP
        reply = explanation(entry) if asks_for_help else await entry.command.run(context)
        if reply is not None:
            await context.reply(reply)

    async def _bring_up_to_date(self, request: Request) -> None:
        if lost := await self._thread.lost_jobs():
            self._say(jobs_ended(lost, "when this thread was last closed"))
        await self._thread.fit_compaction()
        await self._parts.access.follow_a_move(self._thread.state.earlier_folders)
        await (await self._parts.features()).after_taking(self._holder.times_taken)
        if request.is_last:
            await self._thread.calls.warn_of_jobs(text=_JOBS_WILL_END)
        if starts_with_slash(request.prompt.line):
            await self._parts.command_files.find()
            if not self._command_in(request.prompt)[0]:
                await self._thread.await_servers()  # It may be the prompt of one that is still connecting.

    def _split(self, request: Request) -> list[Prompt]:
        return [request.prompt] if request.is_message else several.split(request.prompt, self.menu)

    def _command_in(self, prompt: Prompt) -> tuple[MenuEntry | None, str]:
        menu = self.menu
        invocation = recognise(prompt, menu)
        return (menu[invocation.name], invocation.argument) if invocation else (None, "")
