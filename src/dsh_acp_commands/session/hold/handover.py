"""Passes a thread between two of our processes. dsh's lock alone decides who writes: this only asks for it.

Each process has a folder that only its user can enter, with a file for each thread that it holds. A request is a file
too, so there is no port or socket. docs/formats.md has the format.
"""

import asyncio
import contextlib
import shutil
import time
import uuid
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Literal

from dsh_acp_commands import deadlines
from dsh_acp_commands.disk import folders, owners
from dsh_acp_commands.dsh.link import DshRefused
from dsh_acp_commands.dsh.thread import HELD_ELSEWHERE
from dsh_acp_commands.dsh.values import Occupation, Record
from dsh_acp_commands.session.tasks import Tasks
from dsh_acp_commands.view.markdown import code, headline

# A window that was killed a moment ago leaves a dsh that needs this long to store its threads.
_EXIT_SECONDS = 2.5
_LOOK_SECONDS = 0.2
_SWEEP_ABOVE = 20
_PRESENCE_BYTES = 80

_INSISTS = "-take-over"

GiveUp = Callable[[bool], Awaitable[Occupation | None]]
"""Takes whether to stop the thread's work first."""


class HeldElsewhere(Exception):
    """The message says who holds the thread, and what to do."""

    def __init__(self, message: str, doing: str | None = None) -> None:
        """`doing` is given, in Markdown, only for a holder that can be told to stop."""
        super().__init__(message)
        self.doing = doing


class _Answer(Record):
    kept_for: Occupation | None = None


class Presence(Record):
    """What a holder is at. It is written down, because asking for a thread would take an idle one."""

    version: int = 1
    state: Literal["working", "waiting", "idle"] = "idle"
    is_away: bool = False
    """It is the process of a goal that runs by itself."""


class Handover:
    def __init__(self) -> None:
        self._own = folders.handover() / owners.THIS_PROCESS
        self._held: dict[str, GiveUp] = {}
        self._tasks = Tasks()
        self._is_listening, self._dropped_at = False, 0.0

    def hold(self, thread_id: str, give_up: GiveUp) -> None:
        self._held[folders.file_name_for(thread_id)] = give_up
        with contextlib.suppress(OSError):  # Others then take us for another program.
            self._own.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._own.mkdir(mode=0o700, exist_ok=True)
            (self._own / f"{folders.file_name_for(thread_id)}.held").touch()
        if not self._is_listening:
            self._is_listening = True
            self._tasks.spawn(self._listen())

    def publish(self, thread_id: str, presence: Presence) -> None:
        """It is one write of a fixed length, so that no reader finds the file empty."""
        with contextlib.suppress(OSError), (self._own / f"{folders.file_name_for(thread_id)}.held").open("r+b") as file:
            file.write(presence.model_dump_json().encode().ljust(_PRESENCE_BYTES))

    def presence_of(self, thread_id: str) -> Presence | None:
        """Blocking. Returns None unless another of our processes holds the thread."""
        holder = self._holder_of(thread_id)
        if not holder:
            return None
        try:
            return Presence.model_validate_json((holder / f"{folders.file_name_for(thread_id)}.held").read_bytes())
        except (OSError, ValueError):
            return Presence()

    async def stop_elsewhere(self, thread_id: str) -> None:
        """Has the holder stop its work and let the thread go."""
        if holder := await asyncio.to_thread(self._holder_of, thread_id):
            await _ask(holder, thread_id, insist=True)

    def drop(self, thread_id: str) -> None:
        if self._held.pop(folders.file_name_for(thread_id), None):
            self._dropped_at = time.monotonic()
            with contextlib.suppress(OSError):
                (self._own / f"{folders.file_name_for(thread_id)}.held").unlink()

    def close(self) -> None:
        self._tasks.cancel()
        shutil.rmtree(self._own, ignore_errors=True)

    async def take(self, thread_id: str, attempt: Callable[[], Awaitable[None]], *, insist: bool = False) -> None:
        """Runs `attempt`, which needs dsh's lock, asking the holder for it if there is one."""
        deadline = time.monotonic() + _EXIT_SECONDS
        while True:
            try:
                return await attempt()
            except DshRefused as error:
                if error.kind != HELD_ELSEWHERE:
                    raise
            if holder := await asyncio.to_thread(self._holder_of, thread_id):
                await _ask(holder, thread_id, insist=insist)
            elif time.monotonic() < deadline:
                await asyncio.sleep(_LOOK_SECONDS)
            else:
                raise HeldElsewhere(
                    "This thread is open in another window or program, such as `dsh web`, which cannot hand it over. "
                    "Nothing was changed. Close it there, or quit that program, then try again."
                )

    def _holder_of(self, thread_id: str) -> Path | None:
        holders = (held.parent for held in self._own.parent.glob(f"*/{folders.file_name_for(thread_id)}.held"))
        return next((folder for folder in holders if folder != self._own and _still_runs(folder)), None)

    async def _listen(self) -> None:
        """Only while a thread is held, so that a sleeping window never wakes."""
        await asyncio.sleep(_LOOK_SECONDS)
        await asyncio.to_thread(self._sweep)
        while self._held or self._requests_are_due():
            for request in await asyncio.to_thread(self._claim_requests):
                self._tasks.spawn(self._answer(request))
            await asyncio.sleep(_LOOK_SECONDS)
        self._is_listening = False

    def _requests_are_due(self) -> bool:
        """Somebody may have seen the last thread as held, just before it was dropped."""
        return time.monotonic() < self._dropped_at + 5 * _LOOK_SECONDS

    def _sweep(self) -> None:
        if len(others := list(self._own.parent.glob("*-*"))) > _SWEEP_ABOVE:
            for folder in others:
                _still_runs(folder)

    def _claim_requests(self) -> list[Path]:
        claimed = []
        with contextlib.suppress(OSError):
            for request in self._own.glob("*.ask"):
                # Whoever removes the request first has it, so one that was withdrawn is never served.
                request.unlink()
                claimed.append(request)
        return claimed

    async def _answer(self, request: Path) -> None:
        give_up = self._held.get(request.name.partition(".")[0])
        answer = _Answer(kept_for=await give_up(request.stem.endswith(_INSISTS)) if give_up else None)
        with contextlib.suppress(OSError):
            request.with_suffix(".draft").write_text(answer.model_dump_json(), encoding="utf-8")
            request.with_suffix(".draft").rename(request.with_suffix(".answer"))


async def _ask(holder: Path, thread_id: str, *, insist: bool) -> None:
    request = holder / f"{folders.file_name_for(thread_id)}.{uuid.uuid4().hex}{_INSISTS * insist}.ask"
    reply, who = request.with_suffix(".answer"), f"another window (process {holder.name.partition('-')[0]})"
    try:
        request.touch()
        async with asyncio.timeout(deadlines.HANDOVER_ANSWER + 2 * deadlines.STOP * insist):
            while not reply.exists() and holder.exists():
                await asyncio.sleep(0.02)
        answer = _Answer.model_validate_json(reply.read_bytes())
    except FileNotFoundError:
        return  # It has exited.
    except (OSError, ValueError):
        raise HeldElsewhere(
            f"This thread is open in {who}, which does not answer. Nothing was changed. "
            "Close that window, or end that process, then try again."
        ) from None
    finally:
        for path in (request, reply):
            with contextlib.suppress(OSError):
                path.unlink()
    if not (kept_for := answer.kept_for):
        return
    if kept_for.is_away:
        state = "This thread's goal is running by itself."
        advice = "`/away` watches it, and `/goal pause` stops it."
    elif kept_for.job:
        state = f"This thread is open in {who}, where the background job {code(headline(kept_for.job))} still runs."
        advice = "Stop the job there, or close that window, then try again."
    else:
        state = f"This thread is {'waiting for an answer' if kept_for.is_waiting else 'working'} in {who}."
        advice = "Wait for it, or stop it there, then try again."
    doing = f"{state} It is at {code(headline(kept_for.work))}." if kept_for.work else state
    raise HeldElsewhere(f"{state} Nothing was changed. {advice}", None if insist else doing)


def _still_runs(folder: Path) -> bool:
    """Removes the folder of a process that has gone. Editors kill us, so most are left behind."""
    if owners.still_runs(folder.name):
        return True
    shutil.rmtree(folder, ignore_errors=True)
    return False
