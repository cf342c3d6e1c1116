"""All that is checked, and told to the user, before the model is set to work."""

import os
from pathlib import Path

from dsh_acp_commands.dsh.link import DshRefused
from dsh_acp_commands.dsh.proxies import proxy_trouble
from dsh_acp_commands.dsh.thread import REFUSED_ATTACHMENT
from dsh_acp_commands.dsh.values import McpStatus
from dsh_acp_commands.session.parts import Parts
from dsh_acp_commands.signin.credentials import survey
from dsh_acp_commands.signin.default_model import default_route
from dsh_acp_commands.signin.readiness import ModelUnusable, judge
from dsh_acp_commands.view.failures import of_the_window
from dsh_acp_commands.view.markdown import code, headline, inline
from dsh_acp_commands.view.notices import folder_gone, mcp_error
from dsh_acp_commands.view.prompt import BadPrompt, Prompt
from dsh_acp_commands.view.prompt_limits import check_fits, refused_attachment


class ModelGate:
    def __init__(self, parts: Parts, unusable_servers: list[McpStatus]) -> None:
        self._parts = parts
        self._thread = parts.thread
        self._supervisor = parts.thread.supervisor
        self._inbox = parts.inbox
        self._unusable_servers = unusable_servers
        self._proxy_trouble = proxy_trouble(os.environ)

    @property
    def servers(self) -> list[McpStatus]:
        return self._thread.state.servers + self._unusable_servers

    async def send(self, ticket: int, prompt: Prompt, *, steers: bool) -> None:
        await self.prepare_turn(prompt)
        limits = self._supervisor.catalogue.image_limits
        check_fits(prompt, self._thread.state, limits)
        try:
            await self._thread.calls.prompt(ticket=ticket, parts=prompt.parts, files=prompt.files, steer=steers)
        except DshRefused as error:
            if error.kind.startswith(REFUSED_ATTACHMENT):
                raise refused_attachment(error.kind.partition(":")[2], str(error), limits) from None
            raise

    async def prepare_turn(self, prompt: Prompt) -> None:
        """Trouble is reported inside a prompt, because some editors drop what comes between two."""
        if not Path(self._thread.cwd).is_dir():
            raise BadPrompt(folder_gone(self._thread.cwd))
        await self._check_model()
        if too_small := of_the_window(self._thread.state.model):
            raise BadPrompt(f"Nothing was sent. {too_small}")
        await self._check_network()
        await (await self._parts.features()).prepare_turn(prompt)
        for path, reason in self._thread.state.skipped_skills.items():
            self._inbox.note_once(f"dsh skipped the skill {code(path)}: {inline(headline(reason, 300))}")
        await self._thread.await_servers()
        for server in self.servers:
            if server.state != "connected":
                trouble = f"is unavailable: {mcp_error(server)}" if server.error else "is not ready."
                self._inbox.note_once(
                    f"MCP server {code(server.label)} {trouble} Going on without it; `/mcp` shows its state."
                )

    async def _check_network(self) -> None:
        if not self._thread.state.route.is_deepseek:
            await self._supervisor.calls.lift_http_deadlines()
        if self._proxy_trouble:
            self._inbox.note_once(inline(self._proxy_trouble))

    async def require_a_key(self) -> None:
        await self._check_model(needs_key=True)

    async def _check_model(self, *, needs_key: bool = False) -> None:
        supervisor, route = self._supervisor, self._thread.state.route
        if supervisor.catalogue.is_ready_for(route):
            return
        # A thread that has had no answer yet follows a sign-in that came after it was opened.
        found = await survey(supervisor)
        await self._thread.calls.adopt_route(route=default_route(supervisor.model_flags, found, supervisor.catalogue))
        await self._thread.fit_compaction()
        await self._inbox.caught_up()  # The pickers are corrected before the model is asked.
        route = self._thread.state.route
        verdict, provider = judge(route, found, supervisor.catalogue), found.find(route.provider)
        # With only a key missing, the turn fails in dsh, and so the thread keeps the message.
        fatal = ("unknown", "signed-out") if needs_key else ("unknown",)
        if verdict and (verdict.status in fatal or not (provider and provider.is_on)):
            raise ModelUnusable(verdict)
