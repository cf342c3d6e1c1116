"""Takes one prompt from the editor to whoever serves it: the model, a dsh command, or a command of ours."""

from dataclasses import dataclass

from dsh_acp_commands.commands.context import Context
from dsh_acp_commands.commands.menu import OWN, Entry, menu_of
from dsh_acp_commands.commands.recognise import Invocation, recognise, respell
from dsh_acp_commands.core.markdown import code, headline, inline
from dsh_acp_commands.core.mcp_servers import McpServers
from dsh_acp_commands.core.prompt import Prompt, check_fits
from dsh_acp_commands.dsh.thread import Thread
from dsh_acp_commands.server.asking import Asking
from dsh_acp_commands.server.inbox import Inbox, Note


@dataclass(frozen=True)
class Request:
    prompt: Prompt
    steers: bool
    command: tuple[Invocation, Entry] | None

    @property
    def waits(self) -> bool:
        """Whether this is a message for the model that must wait for its turn."""
        if self.command is None:
            return not self.steers
        invocation, entry = self.command
        sends = entry.owner == "ours" and OWN[invocation.name].makes_prompt and bool(invocation.argument)
        return sends and not self.steers


class Admission:
    def __init__(
        self, thread: Thread, servers: McpServers, inbox: Inbox, asking: Asking, *, background_goals: bool
    ) -> None:
        self._thread, self._servers, self._inbox, self._asking = thread, servers, inbox, asking
        self._background_goals = background_goals
        self._reported: set[tuple[str, str]] = set()

    def classify(self, prompt: Prompt, *, steers: bool) -> Request:
        menu = menu_of(self._thread.state)
        invocation = recognise(prompt, menu)
        if invocation and menu[invocation.name].owner == "skill":
            respell(prompt, invocation)
            invocation = None
        return Request(prompt, steers, (invocation, menu[invocation.name]) if invocation else None)

    async def admit(self, ticket: int, request: Request) -> bool:
        """Returns whether it started work that the prompt should wait for."""
        await self._thread.ensure_open()
        if request.command is None:
            return await self._send(ticket, request.prompt, steer=request.steers)
        invocation, entry = request.command
        if entry.owner == "dsh":
            return await self._run_in_dsh(ticket, request.prompt, invocation, entry)
        return await self._run_ours(ticket, request, invocation)

    async def _send(self, ticket: int, prompt: Prompt, *, steer: bool) -> bool:
        check_fits(prompt, self._thread.state)
        await self._await_servers()
        await self._thread.prompt(ticket, prompt.parts, prompt.files, steer=steer)
        return True

    async def _run_in_dsh(self, ticket: int, prompt: Prompt, invocation: Invocation, entry: Entry) -> bool:
        state = self._thread.state
        takes_attachments = entry.command.input is not None and entry.command.input.attachments
        if takes_attachments and invocation.argument.lower() not in ("", "off", "pause", "clear"):
            await self._await_servers()  # It may start a turn.
        if takes_attachments:
            check_fits(prompt, state)
        elif prompt.mentions:
            self._note(f"{code('/' + invocation.name)} cannot read attachments. It gets only their names.")
        asks_first = invocation.name == "feedback" and invocation.argument and state.uploads_feedback
        if asks_first and not await self._asking.consent_to_feedback(state.feedback_url):
            self._note("The feedback was not sent, and nothing was uploaded.")
            return False
        files = prompt.files if takes_attachments else []
        work = await self._thread.command(ticket, invocation.line, prompt.images, files)
        return work == "turn" or (work == "goal" and not self._background_goals)

    async def _run_ours(self, ticket: int, request: Request, invocation: Invocation) -> bool:
        thread, prompt = self._thread, request.prompt
        if invocation.name == "mcp":
            await thread.await_servers()
        await thread.refresh()
        menu = [entry.command for entry in menu_of(thread.state).values()]
        context = Context(thread, invocation.argument, prompt, menu, self._servers.statuses(thread.state.servers))
        reply = await OWN[invocation.name].run(context)
        if isinstance(reply, Prompt):
            return await self._send(ticket, reply, steer=request.steers)
        if prompt.mentions or prompt.images:
            reply += f"\n\n{code('/' + invocation.name)} did not use the attachments."
        await thread.record_command(invocation.name, invocation.argument, reply)
        return False

    async def _await_servers(self) -> None:
        """Trouble is reported inside a prompt, because some editors drop what comes between two."""
        await self._thread.await_servers()
        for server in self._servers.statuses(self._thread.state.servers):
            if server.state != "connected" and (server.name, server.state) not in self._reported:
                self._reported.add((server.name, server.state))
                trouble = f"is unavailable: {inline(headline(server.error, 400))}" if server.error else "is not ready."
                self._note(f"MCP server {code(server.name)} {trouble} Going on without it; `/mcp` shows its state.")

    def _note(self, markdown: str) -> None:
        self._inbox.put_nowait(Note(markdown))
