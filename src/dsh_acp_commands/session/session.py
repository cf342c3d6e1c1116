"""One open thread. Handlers only put things in its inbox; one pump changes its state and writes its updates."""

import asyncio
import contextlib
import logging
import uuid
from collections.abc import Sequence
from typing import NamedTuple

from dsh_acp_commands.dsh import asks, events
from dsh_acp_commands.dsh.calls import Opening
from dsh_acp_commands.dsh.launch import DshUnavailable
from dsh_acp_commands.dsh.link import DshRefused
from dsh_acp_commands.dsh.supervisor import Supervisor
from dsh_acp_commands.dsh.thread import Thread
from dsh_acp_commands.dsh.values import Catalogue, Failure, ThreadState, Usage
from dsh_acp_commands.goals.report.result import Figures
from dsh_acp_commands.protocol.requests import ContentBlock
from dsh_acp_commands.protocol.updates import Menu, Mode, Pickers, StopReason, Update
from dsh_acp_commands.session import turns
from dsh_acp_commands.session.admission import Admission, Request
from dsh_acp_commands.session.away.leaving import Away
from dsh_acp_commands.session.conductor import Conductor
from dsh_acp_commands.session.editor import Editor, Peer
from dsh_acp_commands.session.hold.handover import Handover, Presence
from dsh_acp_commands.session.hold.holder import Holder
from dsh_acp_commands.session.hold.letting_go import LettingGo
from dsh_acp_commands.session.hold.states import Cause, Hold
from dsh_acp_commands.session.hold.taking import Taker
from dsh_acp_commands.session.inbox import Barrier, Inbox, Item, Missed, Show
from dsh_acp_commands.session.mcp_servers import McpServers
from dsh_acp_commands.session.model_gate import ModelGate
from dsh_acp_commands.session.options import Options
from dsh_acp_commands.session.parts import Parts
from dsh_acp_commands.session.project import project_of
from dsh_acp_commands.session.responder import Responder
from dsh_acp_commands.session.reviving import Reviver
from dsh_acp_commands.session.tasks import Tasks
from dsh_acp_commands.view import goals, options
from dsh_acp_commands.view.failures import of_the_window
from dsh_acp_commands.view.markdown import literal
from dsh_acp_commands.view.presentation import title_of
from dsh_acp_commands.view.projection import Projection
from dsh_acp_commands.view.prompt import BadPrompt, read_prompt

_IDLE = Presence.model_construct(state="idle")
_WORKING = Presence.model_construct(state="working")
_WAITING = Presence.model_construct(state="waiting")
_AWAY = Presence.model_construct(state="working", is_away=True)


class TurnFailed(Exception):
    def __init__(self, failure: Failure) -> None:
        self.failure = failure


class Window(NamedTuple):
    """What the sessions of one editor window, which is one process of ours, have in common."""

    peer: Peer
    supervisor: Supervisor
    handover: Handover
    options: Options


class Session:
    def __init__(self, window: Window, thread_id: str, folders: list[str], servers: McpServers) -> None:
        client = window.peer.client
        editor_files = window.options.editor_files
        wants_buffers = client.is_zed if editor_files == "auto" else editor_files == "on"
        project = project_of(folders, servers, uses_buffers=wants_buffers and client.files)
        self.thread = thread = Thread(window.supervisor, thread_id, project, self._hear)
        self._editor = Editor(window.peer, thread_id)
        self._inbox, self._tasks, self._turns = Inbox(), Tasks(), turns.Turns()
        self._view = Projection(client, project.cwd, id_prefix=f"{uuid.uuid4().hex[:8]}-")
        self._holder: Holder = Holder(thread, window.handover, lambda stops: self.letting_go.give_up(stops))
        self._taker = Taker(self._holder, self._inbox, self._tasks)
        self.letting_go: LettingGo = LettingGo(self._holder, self._taker, self, self._inbox.note)
        if client.is_unattended:
            self._inbox.warn = self._keep_warning
        self._parts = parts = Parts(thread, self._editor, self._inbox, self._view.cards, folders, window.options)
        self.tally = parts.tally
        self._responder = Responder(parts)
        gate = ModelGate(parts, servers.unusable)
        away = Away(self._holder, self._taker, self.letting_go, parts, servers.entries)
        self._admission = Admission(self._holder, self._taker, gate, parts, away)
        reviver = Reviver(self._holder, self._taker, gate, parts, self._tasks)
        self._conductor = Conductor(self._holder, parts, self._tasks, self._admission, reviver)
        self._published: dict[type, Update] = {}
        self._preset: str | None = None
        self._usage: Usage | None = None
        self._pump: asyncio.Task[None] | None = None

    @property
    def is_busy(self) -> bool:
        return self._conductor.has_prompts or self._turns.phase is not turns.Phase.IDLE

    @property
    def doing(self) -> str | None:
        return next((title_of(card.call, card.cwd) for card in self._view.cards.running()), None)

    @property
    def presence(self) -> Presence:
        client = self._editor.client
        if self._parts.questioner.open_questions:
            return _WAITING
        if client.carries_an_away_goal:
            return _AWAY
        # `run` is at work between its prompts too.
        return _WORKING if self.is_busy or client.is_run else _IDLE

    async def stop_all(self) -> None:
        self.tally.was_stopped = True
        await self._conductor.stop_all(is_taken_over=True)

    @property
    def only_reads(self) -> bool:
        return self._holder.hold is Hold.READING

    async def open(self, how: Opening, *, source: str | None = None, replay: bool = False) -> Pickers:
        """Returns what the response shows. `start` follows once that has left."""
        await self._parts.command_files.find()
        await self._taker.open(how, source)
        if self._holder.hold is Hold.OWNED:
            await self._parts.access.follow_a_move(self.thread.state.earlier_folders)
        self._holder.publish(self.presence)
        state = self._holder.state
        elsewhere = await self._work_elsewhere()
        if replay:
            async for event in self.thread.unseen():
                self._editor.show(self._view.replay(event))
                await self._editor.room()
            reminder = elsewhere or (None if self._view.ends_with_a_report else goals.on_reopening(state))
            self._editor.show([] if elsewhere else self._view.wrap_up())
            self._editor.show(self._view.note(reminder) if reminder else [])
        else:
            self.thread.skip_history()
            self._view.skip_to(state)
            reminder = elsewhere or goals.on_reopening(state)
            if reminder and not self._editor.client.is_run:
                self._inbox.note(reminder)
        self._preset = None if how == "new" else state.preset
        self._published = {Mode: Mode(options.mode_id(state)), Pickers: self._pickers()}
        return self._pickers()

    async def _work_elsewhere(self) -> str | None:
        """Returns what to say of it."""
        presence = await self._holder.presence_elsewhere()
        if not presence or presence.state == "idle":
            return None
        is_waiting = presence.state == "waiting"
        said = goals.held_elsewhere(self._holder.state, is_waiting=is_waiting, is_away=presence.is_away)
        return said if presence.is_away else f"{said}\n\nThe rest appears here with your next message."

    def start(self) -> None:
        if self._holder.hold is not Hold.CLOSED:
            self._publish()
            self._pump = self._tasks.spawn(self._run())
            self._tasks.spawn(self._repeat_menu())
            self._tasks.spawn(self._parts.command_files.follow(self._publish))
            self._taker.catch_up_with_dsh()
            self._tasks.spawn(self._load_features())
        if self._holder.hold is Hold.OWNED:
            self._tasks.spawn(self._show_usage())

    async def prompt(
        self, blocks: Sequence[ContentBlock], *, steers: bool = False, is_message: bool = False, is_last: bool = False
    ) -> StopReason:
        if self._editor.client.is_run and self.tally.was_stopped:
            return "cancelled"  # A window has stopped it between two prompts.
        prompt = read_prompt(self._editor.client.as_meant(blocks), self._holder.state.cwd)
        request = self._admission.classify(Request(prompt, steers, is_message, is_last))
        with self._editor.prompts.one_more():
            reason = await self._conductor.serve(request)
        if reason == "max_tokens":
            self.tally.error = "The reply reached the model's output limit, so the prompt is not done."
        return reason

    def cancel(self, *, is_closing: bool = False) -> None:
        self.tally.was_stopped = True
        self._parts.is_closing |= is_closing
        self._inbox.put(turns.Cancelled())

    async def choose(self, option_id: str, value: object) -> Pickers:
        await self._inbox.caught_up()  # A prompt that came before this pick has then taken its place in the order.
        await self._taker.choose(option_id, value)
        await self._inbox.caught_up()
        return self._pickers()

    async def set_title(self, title: str) -> str:
        """Returns it as dsh keeps it."""
        if not title.strip():
            raise BadPrompt("A title needs some text.")
        async with self._taker.turn_to_write(self._parts.questioner.take_over):
            kept = await self.thread.calls.rename(title=title)
        await self._inbox.caught_up()
        return kept

    async def end_the_run(self) -> Figures:
        """Takes the thread from nobody."""
        endings = (await self._parts.features()).endings
        with contextlib.suppress(DshRefused, DshUnavailable):
            async with self._holder.order:
                if self._holder.hold is Hold.OWNED:
                    await endings.end_the_run()
        await self._inbox.caught_up()
        return endings.figures

    async def close(self) -> None:
        self._parts.is_closing = True
        if self.is_busy:
            await self._conductor.stop_all()
        try:
            await self._taker.close()
            if self._pump:
                self._inbox.show(Projection.wrap_up)
                await self._inbox.caught_up()
        finally:
            self._inbox.abandon()
            self._tasks.cancel()
            self._responder.withdraw_all()
            if self._parts.loaded:
                await self._parts.loaded.close()

    def _hear(self, event: events.Event | events.Crashed) -> None:
        if isinstance(event, events.Crashed):
            self._holder.step(Cause.CRASHED)
        loading = self._tasks.spawn(self.thread.load_images(event)) if events.images_in(event) else None
        self._inbox.put(event, after=loading)

    def _keep_warning(self, markdown: str) -> None:
        async def keep() -> None:
            try:
                await self.thread.calls.record_note(text=markdown)
            except (DshRefused, DshUnavailable):
                self._inbox.note(markdown)

        if self._holder.hold is Hold.OWNED:
            self._tasks.spawn(keep())
        else:
            self._inbox.note(markdown)

    async def _load_features(self) -> None:
        features = await self._parts.features()
        if self._holder.hold is Hold.OWNED:
            with contextlib.suppress(DshRefused, DshUnavailable):  # The thread has closed already.
                await features.after_taking(self._holder.times_taken)

    def _tell_features(self, event: events.Event | events.Crashed) -> None:
        if self._parts.loaded:
            self._parts.loaded.follow(event)

    async def _show_usage(self) -> None:
        with contextlib.suppress(DshRefused, DshUnavailable):  # The thread has closed, or the crash has its own note.
            if usage := await self.thread.calls.usage():
                self._inbox.put(usage)

    async def _repeat_menu(self) -> None:
        for pause in self._editor.client.menu_repeat_seconds:
            await asyncio.sleep(pause)
            self._inbox.show(lambda _: [self._menu()])

    async def _run(self) -> None:
        """The pump. It awaits nothing but its inbox, so Stop is never behind anything."""
        while True:
            item = await self._inbox.get()
            try:
                self._handle(item)
                self._holder.publish(self.presence)
            except Exception:
                # Every open prompt depends on this loop, so one bad event must not end it.
                logging.getLogger(__name__).exception("Could not handle %s", type(item).__name__)

    def _handle(self, item: Item) -> None:
        match item:
            case turns.Submitted() | turns.Admitted() | turns.Cancelled() | turns.Settled():
                if isinstance(item, turns.Submitted) and self._turns.phase is turns.Phase.IDLE:
                    self._view.begin_reply()
                self._step(item)
            case Missed(event):
                self._editor.show(self._view.replay(event))
                self._tell_features(event)
            case Show():
                self._editor.show(item.make(self._view))
            case Barrier():
                item.reached.set()
                self._publish()
            case ThreadState() | Catalogue():
                self._publish()
            case asks.Ask():
                self._responder.take(item)
            case asks.AskWithdrawn():
                self._responder.withdraw(item.id)
            case events.Crashed():
                self._responder.withdraw_all()
                self._tell_features(item)
                if self._turns.phase is turns.Phase.DETACHED and not self._holder.state.is_report_due:
                    self._editor.show(self._view.note(f"{literal(item.cause)}\n\nYour next message starts it again."))
            case events.ShellOutput() if self._turns.phase is turns.Phase.CANCELLING:
                pass  # What piled up behind a stalled editor is no longer wanted.
            case _:
                self._follow(item)

    def _follow(self, event: events.Event) -> None:
        self._editor.show(self._view.project(event))
        self._tell_features(event)
        self.tally.follow(event)
        if isinstance(event, events.TurnStarted):
            self._step(turns.TurnBegan())
        elif isinstance(event, Usage):
            self._usage = event
        elif isinstance(event, events.TurnEnded):
            state = self._holder.state
            if event.reason == "max-tokens" and (why := of_the_window(state.model, self._usage)):
                self._editor.show(self._view.note(why))
            stop_reason: turns.Outcome = "max_tokens" if event.reason == "max-tokens" else "end_turn"
            self._step(turns.TurnFinished(TurnFailed(event.error) if event.error else stop_reason))

    def _step(self, happened: turns.Input) -> None:
        for effect in self._turns.step(happened):
            if isinstance(effect, turns.WrapUp):
                self._editor.show(self._view.wrap_up())
            else:
                self._conductor.carry_out(effect)

    def _pickers(self) -> Pickers:
        return options.pickers(self.thread.supervisor.catalogue, self._holder.state)

    def _menu(self) -> Menu:
        return Menu([entry.item for entry in self._admission.menu.values()])

    def _publish(self) -> None:
        if (preset := self._holder.state.preset) != self._preset:
            self._preset = preset
            if warning := options.sandbox_warning(self.thread.supervisor.catalogue, preset):
                self._editor.show(self._view.note(warning))
        for update in (Mode(options.mode_id(self._holder.state)), self._pickers(), self._menu()):
            if self._published.get(type(update)) != update:
                self._published[type(update)] = update
                self._editor.show([update])
