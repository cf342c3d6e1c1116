"""One open thread. Handlers only put things in its inbox; one pump changes its state and writes its updates."""

import asyncio
import contextlib
import logging
import uuid
from collections.abc import Awaitable, Sequence

from dsh_acp_commands.commands.menu import menu_update
from dsh_acp_commands.core import goals, options, turns
from dsh_acp_commands.core.markdown import literal
from dsh_acp_commands.core.mcp_servers import McpServers
from dsh_acp_commands.core.projection import Projection
from dsh_acp_commands.core.prompt import read_prompt
from dsh_acp_commands.core.requests import ContentBlock
from dsh_acp_commands.core.updates import Json
from dsh_acp_commands.dsh import events
from dsh_acp_commands.dsh.launch import DshUnavailable
from dsh_acp_commands.dsh.link import DshRefused
from dsh_acp_commands.dsh.thread import Thread
from dsh_acp_commands.server import errors
from dsh_acp_commands.server.admission import Admission
from dsh_acp_commands.server.asking import Asking
from dsh_acp_commands.server.conductor import Conductor, Tasks
from dsh_acp_commands.server.editor import Editor, Followed
from dsh_acp_commands.server.inbox import Barrier, Inbox, Item, Note, Show

_MENU_REPEAT_SECONDS = (0.25, 1, 3, 10)


class Session:
    def __init__(
        self, editor: Editor, thread: Thread, inbox: Inbox, servers: McpServers, *, background_goals: bool
    ) -> None:
        """`thread` is open, and feeds `inbox`."""
        self.thread, self._editor, self._inbox = thread, editor, inbox
        state = thread.state
        self._projection = Projection(
            editor.client, state.cwd, id_prefix=_id_prefix(), replaying=False, goal=state.goal, title=state.title
        )
        self._turns = turns.Turns()
        self._tasks = Tasks()
        self._asking = Asking(editor, thread.id, inbox, self._projection.cards)
        self._asks: dict[int, asyncio.Task[None]] = {}
        self._admission = Admission(thread, servers, inbox, self._asking, background_goals=background_goals)
        self._conductor = Conductor(thread, inbox, self._tasks, self._admission, background_goals=background_goals)
        self._published: dict[str, Json] = {}
        self._reminder = goals.unfinished(state.goal)

    @property
    def is_busy(self) -> bool:
        return self._conductor.has_prompts or self._turns.phase is not turns.Phase.IDLE

    async def replay(self) -> None:
        projection = Projection(self._editor.client, self.thread.cwd, id_prefix=_id_prefix(), replaying=True)
        async for event in self.thread.history():
            await self.thread.load_images(event)
            self._show(projection.project(event))
            await self._editor.room()
        self._show(projection.wrap_up())
        self._projection.titles = projection.titles
        if self._reminder:
            self._show(projection.note(self._reminder))
            self._reminder = None

    def introduce(self, **fields: str) -> Followed:
        """The response that opens this session. The pump starts once it has left."""
        self._published = {update["sessionUpdate"]: update for update in self._picker_updates()}

        def start() -> None:
            self._publish()
            if usage := self.thread.state.usage:
                self._inbox.put_nowait(usage)
            if self._reminder:
                self._inbox.put_nowait(Note(self._reminder))
            self._tasks.spawn(self._pump())
            if self._editor.client.is_zed:
                self._tasks.spawn(self._repeat_menu())

        return Followed(fields | options.pickers(self.thread.state), start)

    async def prompt(self, blocks: Sequence[ContentBlock], *, steers: bool = False) -> str:
        prompt = read_prompt(blocks, self.thread.state.cwd)
        return await self._conductor.serve(self._admission.classify(prompt, steers=steers))

    def cancel(self) -> None:
        self._inbox.put_nowait(turns.Cancelled())

    async def choose(self, option_id: str, value: object) -> list[Json]:
        change = await self.thread.change(lambda state: options.change_for(state, option_id, value))
        if warning := options.sandbox_warning(self.thread.state, change):
            self._inbox.put_nowait(Note(warning))
        self._inbox.put_nowait(events.Changed(type="changed"))
        await self._inbox.caught_up()
        return options.config_options(self.thread.state)

    async def close(self) -> None:
        await self._conductor.cancel_all()
        try:
            await self.thread.close()
            if self._tasks:
                await self._inbox.caught_up()
        finally:
            self._inbox.abandon()
            for task in self._tasks:
                task.cancel()

    async def _repeat_menu(self) -> None:
        """Zed 0.226 drops a menu that comes while it builds a loaded thread's view, and then refuses every command.

        It sends nothing when the view is ready, so this is the one place that has to go by the clock.
        """
        for pause in _MENU_REPEAT_SECONDS:
            await asyncio.sleep(pause)
            self._inbox.put_nowait(Show(menu_update(self.thread.state)))

    async def _pump(self) -> None:
        while True:
            item = await self._inbox.get()
            try:
                await self._handle(item)
            except Exception:
                # Every open prompt depends on this loop, so one bad event must not end it.
                logging.getLogger(__name__).exception("Could not handle %s", type(item).__name__)

    async def _handle(self, item: Item) -> None:
        match item:
            case turns.Submitted() | turns.Admitted() | turns.Cancelled() | turns.Settled():
                self._step(item)
            case Note():
                self._show(self._projection.note(item.markdown))
            case Show():
                self._show([item.update])
            case Barrier():
                item.reached.set()
            case events.Changed():
                with contextlib.suppress(DshUnavailable, DshRefused):  # The thread is gone, which is told elsewhere.
                    await self.thread.refresh()
                self._publish()
            case events.Approval():
                self._ask(item.id, self._asking.approve(item))
            case events.Questions():
                self._ask(item.id, self._asking.answer(item))
            case events.AskWithdrawn():
                await self._withdraw([item.id])
            case events.Crashed():
                await self._withdraw(list(self._asks))
                if self._turns.phase is turns.Phase.DETACHED:
                    self._show(self._projection.note(f"{literal(item.cause)}\n\nYour next message starts it again."))
            case _:
                await self._follow(item)

    async def _follow(self, event: events.Event) -> None:
        await self.thread.load_images(event)
        self._show(self._projection.project(event))
        if isinstance(event, events.TurnStarted):
            self._step(turns.TurnBegan())
        elif isinstance(event, events.TurnEnded):
            stop_reason: turns.Outcome = "max_tokens" if event.reason == "max-tokens" else "end_turn"
            self._step(turns.TurnFinished(errors.turn_failed(event.error) if event.error else stop_reason))

    def _step(self, happened: turns.Input) -> None:
        for effect in self._turns.step(happened):
            if isinstance(effect, turns.WrapUp):
                self._show(self._projection.wrap_up())
            else:
                self._conductor.carry_out(effect)

    def _ask(self, ask_id: int, answering: Awaitable[object]) -> None:
        async def relay() -> None:
            answer = await answering
            with contextlib.suppress(DshUnavailable):
                await self.thread.answer(ask_id, answer)

        self._asks[ask_id] = self._tasks.spawn(relay())
        self._asks[ask_id].add_done_callback(lambda _: self._asks.pop(ask_id, None))

    async def _withdraw(self, ask_ids: list[int]) -> None:
        withdrawn = [task for ask_id in ask_ids if (task := self._asks.get(ask_id)) and task.cancel()]
        await asyncio.gather(*withdrawn, return_exceptions=True)

    def _picker_updates(self) -> list[Json]:
        state = self.thread.state
        return [
            {"sessionUpdate": "current_mode_update", "currentModeId": options.mode_id(state)},
            {"sessionUpdate": "config_option_update", "configOptions": options.config_options(state)},
        ]

    def _publish(self) -> None:
        for update in [*self._picker_updates(), menu_update(self.thread.state)]:
            if self._published.get(update["sessionUpdate"]) != update:
                self._published[update["sessionUpdate"]] = update
                self._show([update])

    def _show(self, updates: list[Json]) -> None:
        self._editor.show(self.thread.id, updates)


def _id_prefix() -> str:
    return f"{uuid.uuid4().hex[:8]}-"
