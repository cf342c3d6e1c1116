"""Opens a run's thread, sends its prompts, and gets the server's word on what came of them."""

import asyncio
import contextlib
import signal
from pathlib import Path
from typing import Any, NamedTuple

from dsh_acp_commands import __version__, invocation
from dsh_acp_commands.cli.flags import Failed
from dsh_acp_commands.cli.probe_client import ProbeClient
from dsh_acp_commands.cli.run.transcript import Transcript
from dsh_acp_commands.commands import several
from dsh_acp_commands.protocol.clients import RUN
from dsh_acp_commands.protocol.requests import OWN_META
from dsh_acp_commands.session.away.order import Order
from dsh_acp_commands.wire.transport import Json

_STOP_SECONDS = 45
_OUTCOME_SECONDS = 90


class Line(NamedTuple):
    shown: str
    blocks: list[Json]
    is_message: bool = False


class Conversation:
    def __init__(self, client: ProbeClient, transcript: Transcript) -> None:
        self._client = client
        self._transcript = transcript
        self.thread: str | None = None
        self._stop = asyncio.Event()
        self._has_lost_its_terminal = False

    def stop_on_signals(self) -> None:
        loop = asyncio.get_running_loop()
        hang_up = getattr(signal, "SIGHUP", None)

        def stop(number: int, _: object) -> None:
            self._has_lost_its_terminal = number == hang_up
            with contextlib.suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(self._stop.set)

        signal.signal(signal.SIGINT, stop)
        signal.signal(signal.SIGTERM, stop)
        if hang_up and signal.getsignal(hang_up) is not signal.SIG_IGN:  # nohup has asked us to go on.
            signal.signal(hang_up, stop)

    async def open(self, thread: str | None, order: Order | None, *, continues: bool, is_attended: bool) -> None:
        offers = {"_meta": {OWN_META: {"unattended": not is_attended, "away": order is not None}}}
        who = {"name": RUN, "version": __version__}
        await self._client.request("initialize", protocolVersion=1, clientCapabilities=offers, clientInfo=who)
        project: Json = {"cwd": str(Path.cwd()), "mcpServers": []}
        if not thread and not continues:
            self.thread = (await self._client.request("session/new", **project))["sessionId"]
            return
        if order:
            project = {"cwd": order.folders[0], "additionalDirectories": order.folders[1:], "mcpServers": order.servers}
        else:
            listed = await self._listed(thread)
            thread = listed.get("sessionId", thread)
            project["additionalDirectories"] = listed.get("additionalDirectories")
        if not thread:
            raise Failed("This folder has no thread to continue. Leave --continue out to start one.")
        await self._client.request("session/resume", sessionId=thread, **project)
        self.thread = thread

    async def _listed(self, thread: str | None) -> Json:
        """Returns this folder's entry for that thread, or else for its latest."""
        cursor = None
        while True:
            page = await self._client.request("session/list", cwd=str(Path.cwd()), cursor=cursor)
            found: Json | None = next((each for each in page["sessions"] if thread in (None, each["sessionId"])), None)
            cursor = page.get("nextCursor")
            if found or not cursor:
                return found or {}

    async def refuse_mistyped_commands(self, prompts: list[str]) -> None:
        def find_mistyped() -> list[tuple[str, str]]:
            menu = self._transcript.command_names | set(several.RELIED_ON)
            return [(prompt, meant) for prompt in prompts if (meant := several.command_meant(prompt, menu))]

        if find_mistyped():
            # It may be a skill or a command file, and a command brings the menu up to date.
            await self._client.prompt(self.thread, "/help")
        if mistyped := find_mistyped():
            prompt, meant = mistyped[0]
            typed = prompt.split()[0]
            raise Failed(f"{typed} is no command. Did you mean /{meant}, and then a space? No prompt was sent.")

    async def send_all(self, lines: list[Line]) -> None:
        for number, line in enumerate(lines, 1):
            if self._stop.is_set():
                await self._client.cancel(self.thread)
                return
            self._transcript.begin(line.shown)
            answer = await self._send(line, _marked(last=number == len(lines), message=line.is_message))
            self._transcript.flush()
            if answer.get("_meta", {}).get(OWN_META, {}).get("endsTheRun"):
                return

    async def _send(self, line: Line, meta: dict[str, Any]) -> Json:
        answer = asyncio.create_task(self._client.send(self.thread, line.blocks, _meta=meta))
        stopping = asyncio.create_task(self._stop.wait())
        await asyncio.wait([answer, stopping], return_when=asyncio.FIRST_COMPLETED)
        if not stopping.cancel():
            await self._client.cancel(self.thread, _meta=_marked(closing=self._has_lost_its_terminal))
        try:
            return await asyncio.wait_for(answer, _STOP_SECONDS)
        except TimeoutError:
            raise Failed(f"The agent did not stop, so it was ended. Run {invocation.command('doctor')}.") from None

    async def outcome(self) -> Json:
        return await self._client.request("_dsh-acp-commands/outcome", timeout=_OUTCOME_SECONDS, sessionId=self.thread)

    async def delete_the_thread(self) -> None:
        await self._client.request("session/delete", timeout=_OUTCOME_SECONDS, sessionId=self.thread)


def _marked(**marks: bool) -> dict[str, Any]:
    return {OWN_META: marks}
