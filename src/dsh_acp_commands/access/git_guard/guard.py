"""Has the inspector look around one thread's calls and jobs, asks the user where it is unsure, and tells both sides."""

import asyncio
import collections
import contextlib
import json
import logging
import stat
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from dsh_acp_commands import deadlines
from dsh_acp_commands.access.git_guard import wording
from dsh_acp_commands.access.git_guard.files import Guarded
from dsh_acp_commands.access.git_guard.inspector import Inspector
from dsh_acp_commands.access.git_guard.note import Case, Stage
from dsh_acp_commands.access.git_guard.settings import KEPT_AS_KEYS
from dsh_acp_commands.changes.recorder import Recorder
from dsh_acp_commands.disk import folders
from dsh_acp_commands.disk.atomic import write_atomically
from dsh_acp_commands.dsh.launch import DshUnavailable
from dsh_acp_commands.dsh.link import DshRefused
from dsh_acp_commands.dsh.thread import Thread
from dsh_acp_commands.protocol.updates import Button
from dsh_acp_commands.view.markdown import fence, inline

_KEEP = Button("keep", "Keep the change", "allow_once")
_PUT_BACK = Button("put-back", "Put it back", "reject_once")
_RUN_ANYWAY = Button("allow-once", "Run it anyway", "allow_once")
_DO_NOT_RUN = Button("reject-once", "Reject", "reject_once")

Contents = Mapping[Path, tuple[int, bytes]]


class Picker(Protocol):
    async def pick(self, title: str, markdown: str, buttons: Sequence[Button]) -> str | None: ...


class GitGuard:
    def __init__(
        self, inspector: Inspector, thread: Thread, recorder: Recorder, user: Picker, say: Callable[[str], None]
    ) -> None:
        self._inspector = inspector
        self._thread = thread
        self._recorder = recorder
        self._user = user
        self._say = say
        self._project = Path(thread.project.folders[0])
        self._cases: list[Case] = []
        self._news: dict[str, list[str]] = collections.defaultdict(list)
        self._one_question_at_a_time = asyncio.Lock()
        self._was_stopped = asyncio.Event()

    async def look(self) -> str | None:
        """Puts back what surely was the agent's. If it cannot look, it tells the user and returns why."""
        try:
            self._cases = await asyncio.to_thread(self._inspector.look)
        except Exception as error:  # Whatever went wrong, the call's other guards must still run.
            if not isinstance(error, OSError):
                logging.getLogger(__name__).exception("The git guard failed")
            reason = inline(str(error) or repr(error))
            self._say(
                f"**git's hooks and settings could not be checked:** {reason}. Look at `.git` before you run git."
            )
            return reason
        return None

    async def refusal_of(self, command: str, agent: str) -> str | None:
        """Looks before a call. Returns why the call must not run, if it cannot be guarded and the user says no."""
        reason = await self.look()
        if not reason:
            await self.deal_with_cases(agent)
            return None
        text = f"A change that it makes to git's hooks or settings could not be put back: {reason}.\n\n{fence(command)}"
        if await self._user.pick("Run this without the git guard?", text, [_RUN_ANYWAY, _DO_NOT_RUN]) == _RUN_ANYWAY.id:
            return None
        return "git's hooks and settings cannot be guarded now, and the user did not let this call run without that."

    async def look_if_anything_ran(self) -> None:
        """For the times between calls, when only a job or a crash can have changed something."""
        with contextlib.suppress(OSError):  # The next call's look says what is wrong.
            if await asyncio.to_thread(self._inspector.has_anything_to_look_at):
                await self.look()

    async def tell_of_what_was_left(self) -> None:
        """For a thread that has just been opened. A question waits until the model is next set to work."""
        await self.look_if_anything_ran()
        async with self._one_question_at_a_time:
            with contextlib.suppress(OSError, DshRefused, DshUnavailable):
                await self._tell(self._thread.id)

    async def deal_with_cases(self, agent: str, *, may_ask: bool = True) -> None:
        """Asks about what the last look left in doubt, and tells of the rest."""
        if not self._cases:
            return
        async with self._one_question_at_a_time:
            with contextlib.suppress(OSError, DshRefused, DshUnavailable):  # The note has them for the next look.
                await self._decide(may_ask=may_ask)
                await self._tell(agent)

    def take_news(self, agent: str) -> list[str]:
        return self._news.pop(agent, [])

    def begin_prompt(self) -> None:
        self._was_stopped.clear()

    def stop_asking(self) -> None:
        """Ends any open question as unanswered. No other is put until the next prompt."""
        self._was_stopped.set()

    async def leave(self, *, must_look: bool) -> None:
        """For a close or a crash. Nothing can be stored in the thread now, so the user hears on reopening."""
        self.stop_asking()
        if must_look:
            await self.look()
        async with self._one_question_at_a_time:
            if self._cases:
                with contextlib.suppress(OSError):
                    await self._decide(may_ask=False)
                    await asyncio.to_thread(self._inspector.let_go)
                self._cases = []

    async def _decide(self, *, may_ask: bool) -> None:
        doubts = [case for case in self._cases if case.stage is Stage.IN_DOUBT]
        if doubts:
            choice = await self._ask(doubts) if may_ask else None
            goes_back = None if choice is None else choice == _PUT_BACK.id
            ids = {case.id for case in doubts}
            self._cases = await asyncio.to_thread(self._inspector.decide, ids, goes_back=goes_back)

    async def _ask(self, doubts: Sequence[Case]) -> str | None:
        if self._was_stopped.is_set():
            return None
        text = wording.question(doubts, self._project)
        asking = asyncio.create_task(
            self._user.pick("Did you change git's hooks or settings?", text, [_KEEP, _PUT_BACK])
        )
        stopping = asyncio.create_task(self._was_stopped.wait())
        try:
            await asyncio.wait([asking, stopping], timeout=deadlines.GUARD_ANSWER, return_when=asyncio.FIRST_COMPLETED)
            return asking.result() if asking.done() else None
        finally:
            asking.cancel()
            stopping.cancel()

    async def _tell(self, agent: str) -> None:
        by_stage = {stage: [case for case in self._cases if case.stage is stage] for stage in Stage}
        notes = []
        if put_back := by_stage[Stage.PUT_BACK]:
            notes.append(wording.of_put_back(put_back, self._project, await self._keep(put_back)))
            self._news[agent].append(wording.for_the_model(put_back, self._project))
        if by_stage[Stage.LEFT]:
            notes.append(wording.of_left(by_stage[Stage.LEFT], self._project))
        if by_stage[Stage.STUCK]:
            notes.append(wording.of_stuck(by_stage[Stage.STUCK], self._project))
        if notes:
            await self._thread.calls.record_note(text="\n\n".join(notes))
            told = {case.id for cases in by_stage.values() for case in cases if case.stage is not Stage.IN_DOUBT}
            await asyncio.to_thread(self._inspector.close_cases, told)
            self._cases = [case for case in self._cases if case.id not in told]

    async def _keep(self, cases: Sequence[Case]) -> str:
        """Keeps what was taken out, and returns how the user can have it after all."""
        whole, keys = _taken_out(cases)
        contents = {**whole, **keys}
        is_inside = all(any(map(path.is_relative_to, self._thread.project.folders)) for path in contents)
        if is_inside and await self._recorder.keep(whole, "guard") and await self._recorder.keep(keys, KEPT_AS_KEYS):
            return wording.by_recover(list(contents), self._project)
        return wording.by_hand(await asyncio.to_thread(_set_aside, contents)) if contents else ""


def _taken_out(cases: Sequence[Case]) -> tuple[Contents, Contents]:
    """Returns the whole files, and for each file of settings the keys alone."""
    whole = {}
    keys: dict[Path, dict[str, list[str]]] = collections.defaultdict(dict)
    for path, key, _, after in (case.alteration for case in cases):
        if isinstance(after, Guarded):
            whole[path] = after.mode, after.content
        elif after is not None:
            keys[path][key] = after
    return whole, {path: (stat.S_IFREG | 0o600, json.dumps(values).encode()) for path, values in keys.items()}


def _set_aside(contents: Contents) -> Path:
    """For where /recover is off, or does not reach."""
    folder = folders.git_guard() / "set-aside" / str(time.time_ns())
    for number, (path, (_, content)) in enumerate(contents.items(), 1):
        write_atomically(folder / f"{number}-{path.name}", content)
    return folder
