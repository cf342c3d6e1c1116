"""Takes one prompt from the editor to whoever serves it: the model, or a command."""

from typing import NamedTuple

from dsh_acp_commands.commands.context import Entry
from dsh_acp_commands.commands.menu import menu_of
from dsh_acp_commands.commands.recognise import recognise, respell
from dsh_acp_commands.protocol.requests import starts_with_slash
from dsh_acp_commands.session.verbs import Means, Verbs
from dsh_acp_commands.view.markdown import code
from dsh_acp_commands.view.prompt import Prompt


class Request(NamedTuple):
    prompt: Prompt
    steers: bool
    waits: bool
    """Whether it must wait until the prompts before it are answered."""


class Admission:
    def __init__(self, means: Means) -> None:
        self._means = means

    def classify(self, prompt: Prompt, *, steers: bool) -> Request:
        entry, argument = self._command_in(prompt)
        waits = entry.command.waits(argument) if entry and entry.command else True
        return Request(prompt, steers, waits and not steers)

    async def admit(self, ticket: int, request: Request) -> bool:
        """Returns whether it started work that the prompt should wait for."""
        await self._means.ownership.own()
        if starts_with_slash(request.prompt.line) and not self._command_in(request.prompt)[0]:
            await self._means.thread.await_servers()  # It may be the prompt of one that is still connecting.
        # Again, because the menu may have been a remembered one, or another window's.
        entry, argument = self._command_in(prompt := request.prompt)
        verbs = Verbs(self._means, ticket, prompt, entry, argument, steers=request.steers)
        if entry is None or entry.command is None:
            if entry:
                respell(prompt, entry.item.name)
            await verbs.send(prompt)
        elif entry.in_dsh:
            if reply := await entry.command.run(verbs):
                verbs.say(reply)
        else:
            await self._means.thread.refresh()
            if (reply := await entry.command.run(verbs)) is not None:
                if prompt.mentions or prompt.images:
                    reply += f"\n\n{code('/' + entry.item.name)} did not use the attachments."
                await self._means.thread.record_command(entry.item.name, argument, reply)
        return verbs.started_work

    def _command_in(self, prompt: Prompt) -> tuple[Entry | None, str]:
        menu = menu_of(self._means.ownership.state)
        invocation = recognise(prompt, menu)
        return (menu[invocation.name], invocation.argument) if invocation else (None, "")
