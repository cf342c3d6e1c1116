"""Keeps one dsh ready for all threads, and starts another when it has gone."""

import asyncio
import collections
import time

from dsh_acp_commands.dsh.launch import TESTED_VERSION, DshUnavailable, Launch, Process, start
from dsh_acp_commands.dsh.link import Gate, Link, open_gate
from dsh_acp_commands.dsh.records import Hello
from dsh_acp_commands.wire.log import WireLog

BOOT_SECONDS = 25
CRASH_LIMIT = 3
CRASH_WINDOW_SECONDS = 60

# Each service that the plugin uses, with the calls that it makes on it.
REQUIRED = {
    "agents": ["create", "resume"],
    "commands": ["list", "execute"],
    "llm": ["listProviders", "listModels", "resolveModelInfo", "resolveCallConfig"],
    "sessions": ["get", "flush"],
    "sessionPersistence": ["list", "stat", "open", "locate"],
    "sessionProjections": ["stateOf", "register"],
    "tools": ["get", "schemas"],
}
OPTIONAL = {
    "agentDefaultModel": ["currentSelection"],
    "approval": ["setPolicy"],
    "attachments": ["admitPromptContent", "readImage"],
    "credentials": ["describe", "set", "unset"],
    "goals": ["get", "pause", "disarm"],
    "jobs": ["readAt", "events"],
    "permissionPresets": ["catalog", "current", "resolve", "apply"],
    "planMode": ["get", "set"],
    "sandbox": ["confine"],
    "sessionProjectionCache": ["cachedSnapshot", "write"],
    "skills": ["list"],
    "subagents": ["waitForChildren", "drainChildren", "drainDescendants"],
    "tokenMeter": ["measure"],
    "userQuestions": ["ask"],
    "workingDirectory": ["get"],
}


class Supervisor:
    def __init__(
        self,
        launch: Launch,
        log: WireLog,
        *,
        route: dict[str, str],
        gate: Gate = open_gate,
        started: Process | None = None,
    ) -> None:
        self.launch, self.route, self.secrets = launch, route, log.secrets
        self._log, self._gate = log, gate
        self._current: tuple[Link, asyncio.Task[Hello]] | None = None
        self._late = False
        self._closed = False
        self._deaths: collections.deque[float] = collections.deque(maxlen=CRASH_LIMIT)
        if started:
            self._adopt(started)

    async def link(self) -> Link:
        return (await self._ready())[0]

    async def hello(self) -> Hello:
        return (await self._ready())[1]

    async def close(self) -> None:
        self._closed = True
        if self._current:
            link, greeting = self._current
            if not greeting.done():
                link.kill("was stopped while starting")  # It has no thread yet, and may not be reading its input.
            await link.close()

    async def _ready(self) -> tuple[Link, Hello]:
        if self._current is None or self._current[0].ended.done():
            self._restart()
        assert self._current
        link, greeting = self._current
        if not greeting.done() and not (await asyncio.wait([greeting], timeout=BOOT_SECONDS))[0]:
            # A first start unpacks dsh, which a virus scanner can slow down. It gets a second wait.
            if self._late:
                link.kill("never became ready")
            self._late = True
            raise DshUnavailable(
                f"dsh did not become ready in {BOOT_SECONDS} seconds. "
                f"Try again, then run `dsh-acp-commands doctor`.\n{link.stderr()}".rstrip()
            )
        return link, greeting.result()

    def _restart(self) -> None:
        if self._closed:
            raise DshUnavailable("dsh-acp-commands is shutting down.")
        if len(self._deaths) == CRASH_LIMIT and time.monotonic() - self._deaths[0] < CRASH_WINDOW_SECONDS:
            assert self._current
            raise DshUnavailable(
                f"dsh keeps crashing ({CRASH_LIMIT} times in {CRASH_WINDOW_SECONDS} seconds), so it was not started "
                f"again. Run `dsh-acp-commands doctor`, or try again in a minute. {self._current[0].ended.result()}"
            )
        self._adopt(start(self.launch))

    def _adopt(self, process: Process) -> None:
        link = Link(process, self._log, self._gate)
        link.ended.add_done_callback(lambda _: self._deaths.append(time.monotonic()))
        greeting = asyncio.create_task(_greet(link))
        # A failure is reported to whoever asks next, which may be nobody.
        greeting.add_done_callback(lambda task: task.cancelled() or task.exception())
        self._current, self._late = (link, greeting), False


async def _greet(link: Link) -> Hello:
    try:
        hello = await link.fetch(Hello, "hello", needs=REQUIRED | OPTIONAL, required=list(REQUIRED))
    except DshUnavailable as error:
        raise DshUnavailable(f"dsh could not start; `dsh-acp-commands doctor` checks the set-up. {error}") from None
    if lacking := [name for name in hello.absent if name in REQUIRED] + hello.outdated:
        raise DshUnavailable(
            f"dsh {hello.version} lacks {', '.join(lacking)}. Use dsh {TESTED_VERSION}, which you get by "
            "dropping --dsh, with a profile that leaves these services on."
        )
    link.watch()
    return hello
