"""What a command can do in its thread. commands/context.py says what each verb means."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dsh_acp_commands.commands.context import Entry, Workspace
from dsh_acp_commands.commands.menu import menu_of
from dsh_acp_commands.dsh.credentials import survey
from dsh_acp_commands.dsh.link import DshRefused
from dsh_acp_commands.dsh.records import Catalogue, FilePart, McpStatus
from dsh_acp_commands.dsh.thread import REFUSED_ATTACHMENT, Thread
from dsh_acp_commands.protocol.updates import Button, CardContent, Heading
from dsh_acp_commands.session.asking import Asking
from dsh_acp_commands.session.inbox import Inbox
from dsh_acp_commands.session.mcp_servers import McpServers
from dsh_acp_commands.session.ownership import Ownership
from dsh_acp_commands.session.relay import Relay
from dsh_acp_commands.view.markdown import code, headline, inline
from dsh_acp_commands.view.notices import folder_gone
from dsh_acp_commands.view.prompt import BadPrompt, Prompt
from dsh_acp_commands.view.prompt_limits import check_fits, refused_attachment
from dsh_acp_commands.view.readiness import Unusable, judge


@dataclass
class Means:
    """The parts of a session that its prompts use."""

    thread: Thread
    ownership: Ownership
    inbox: Inbox
    asking: Asking
    relay: Relay
    servers: McpServers
    background_goals: bool
    reported: set[str] = field(default_factory=set)
    """Trouble that the user has been told of, and need not hear again."""


class Verbs:
    def __init__(
        self, means: Means, ticket: int, prompt: Prompt, entry: Entry | None, argument: str, *, steers: bool
    ) -> None:
        self.thread, self.prompt, self.argument = means.thread, prompt, argument
        self.started_work = False
        self._means, self._ticket, self._entry, self._steers = means, ticket, entry, steers

    @property
    def catalogue(self) -> Catalogue:
        return self.thread.supervisor.catalogue

    @property
    def menu(self) -> list[Entry]:
        return list(menu_of(self.thread.state).values())

    @property
    def workspace(self) -> Workspace:
        return self._means.relay.workspace()

    async def servers(self) -> list[McpStatus]:
        await self.thread.await_servers()
        await self.thread.probe_servers()
        return self.thread.state.servers + self._means.servers.unusable

    def say(self, markdown: str) -> None:
        self._means.inbox.note(markdown)

    def show(self, heading: Heading, content: Sequence[CardContent]) -> None:
        self._means.inbox.show(lambda view: view.card(heading, content))

    async def confirm(self, title: str, markdown: str, yes: Button, no: Button) -> bool:
        return await self._means.asking.confirm(title, markdown, yes, no)

    async def send(self, prompt: Prompt) -> None:
        await self._prepare_turn()
        check_fits(prompt, self.thread.state, self.catalogue.image_limits)
        try:
            await self.thread.prompt(self._ticket, prompt.parts, prompt.files, steer=self._steers)
        except DshRefused as error:
            if error.kind.startswith(REFUSED_ATTACHMENT):
                raise refused_attachment(
                    error.kind.partition(":")[2], str(error), self.catalogue.image_limits
                ) from None
            raise
        self.started_work = True

    async def choose(self, option_id: str, value: str) -> None:
        await self._means.ownership.choose(option_id, value)

    async def compact(self, instruction: str) -> None:
        if self.prompt.mentions or self.prompt.images:
            self._say_attachments_unread("compact")
        await self.thread.compact(self._ticket, self.argument, instruction)

    async def run_in_dsh(self, argument: str, *, may_start_turn: bool = True) -> None:
        assert self._entry
        name, takes_attachments, prompt = self._entry.item.name, self._entry.takes_attachments, self.prompt
        if takes_attachments:
            check_fits(prompt, self.thread.state, self.catalogue.image_limits)
            if argument and may_start_turn:
                await self._prepare_turn()
        if (prompt.mentions and not takes_attachments) or any(isinstance(part, FilePart) for part in prompt.parts):
            self._say_attachments_unread(name)
        files = prompt.files if takes_attachments else []
        work = await self.thread.command(self._ticket, f"/{name} {argument}".rstrip(), prompt.images, files)
        self.started_work = work == "turn" or (work == "goal" and not self._means.background_goals)

    async def _prepare_turn(self) -> None:
        """Trouble is reported inside a prompt, because some editors drop what comes between two."""
        if not Path(self.thread.cwd).is_dir():
            raise BadPrompt(folder_gone(self.thread.cwd))
        await self._check_model()
        for path, reason in self.thread.state.skipped_skills.items():
            self._say_once(f"dsh skipped the skill {code(path)}: {inline(headline(reason, 300))}")
        await self.thread.await_servers()
        for server in self.thread.state.servers + self._means.servers.unusable:
            if server.state != "connected":
                trouble = f"is unavailable: {inline(headline(server.error, 400))}" if server.error else "is not ready."
                self._say_once(
                    f"MCP server {code(server.label)} {trouble} Going on without it; `/mcp` shows its state."
                )

    async def _check_model(self) -> None:
        route = self.thread.state.route
        ready = (each for each in self.catalogue.providers if each.id == route.provider and each.is_signed_in)
        if any(model.id == route.model for provider in ready for model in provider.models):
            return
        await self.thread.follow_sign_in()
        await self._means.inbox.caught_up()  # The pickers are corrected before the model is asked.
        found, route = await survey(self.thread.supervisor), self.thread.state.route
        verdict, provider = judge(route, found, self.catalogue), found.find(route.provider)
        # With only a key missing, the turn fails in dsh, and so the thread keeps the message.
        if verdict and (verdict.status == "unknown" or not (provider and provider.is_on)):
            raise Unusable(verdict)

    def _say_attachments_unread(self, name: str) -> None:
        self.say(f"{code('/' + name)} cannot read attachments. It gets only their names.")

    def _say_once(self, markdown: str) -> None:
        if markdown not in self._means.reported:
            self._means.reported.add(markdown)
            self.say(markdown)
