"""The list of stored threads: newest first, in pages, without those that were never used."""

import asyncio
import contextlib
import functools
import json
import os.path
import re
from pathlib import Path

from dsh_acp_commands.disk import folders
from dsh_acp_commands.disk.paths import real
from dsh_acp_commands.dsh.link import DshRefused
from dsh_acp_commands.dsh.supervisor import Supervisor
from dsh_acp_commands.dsh.values import StoredThread
from dsh_acp_commands.protocol.updates import ListedThread
from dsh_acp_commands.server import errors
from dsh_acp_commands.view.titles import Titles, readable

PAGE_SIZE = 100

_CURSOR = re.compile(r"(\d{1,20}):(.+)")


class History:
    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor = supervisor
        self._listed: list[StoredThread] | None = None
        self._read_titles: dict[str, tuple[float, str | None]] = {}

    async def page(
        self, cwd: str | None, cursor: str | None, *, is_thorough: bool = False
    ) -> tuple[list[ListedThread], str | None]:
        """Returns the threads, and the cursor of the next page if there is one."""
        after = _CURSOR.fullmatch(cursor or "")
        if cursor and not after:
            raise errors.invalid("That cursor is not from session/list. List again without one.")
        # Later pages reuse the first one's listing, which reads the header of every thread.
        if not after or self._listed is None:
            stored = await self._supervisor.calls.stored_threads(thorough_in=cwd if is_thorough else None)
            archived = await asyncio.to_thread(_archived)
            self._listed = sorted((each for each in stored if each.id not in archived), key=_place, reverse=True)
        listed = await asyncio.to_thread(_in_folder, self._listed, cwd) if cwd else self._listed
        sessions: list[ListedThread] = []
        last = None
        for thread in listed:
            if after and _place(thread) >= (int(after[1]), after[2]):
                continue
            if not (title := await self._title(thread)):
                continue
            if last and len(sessions) == PAGE_SIZE:
                return sessions, "{}:{}".format(*last)
            sessions.append(
                ListedThread(
                    thread.id,
                    thread.cwd,
                    title,
                    thread.updated_ms,
                    thread.other_folders,
                    thread.outcome,
                    thread.is_report_due,
                )
            )
            last = _place(thread)
        return sessions, None

    async def delete(self, thread_id: str) -> None:
        from dsh_acp_commands.changes.store.expiry import delete_thread  # Not for start-up to import.

        projects = [
            folder
            for each in await self._supervisor.calls.stored_threads()
            for folder in (each.cwd, *each.other_folders)
        ]
        await self._supervisor.calls.remove(thread_id=thread_id)
        self._listed = None
        await asyncio.to_thread(delete_thread, thread_id, [Path(real(each)) for each in set(projects)])

    async def _title(self, thread: StoredThread) -> str | None:
        if stored := readable(thread.title or ""):
            return stored
        read_at, title = self._read_titles.get(thread.id, (None, None))
        if read_at != thread.updated_ms:
            titles = Titles()
            with contextlib.suppress(DshRefused):  # One unreadable log must not hide the others.
                for event in await self._supervisor.calls.naming_events(thread_id=thread.id):
                    titles.follow(event)
            title = titles.current
            self._read_titles[thread.id] = (thread.updated_ms, title)
        return title


def _in_folder(threads: list[StoredThread], cwd: str) -> list[StoredThread]:
    canonical = functools.cache(lambda path: os.path.normcase(os.path.realpath(path)))
    return [thread for thread in threads if canonical(thread.cwd) == canonical(cwd)]


def _archived() -> set[str]:
    """Read here, because mounting the dsh service that owns this file can write to it."""
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        document = json.loads((folders.dsh_home() / "storages" / "workspace.json").read_bytes())
        return set(document["global"]["archivedSessionIds"])
    return set()


def _place(thread: StoredThread) -> tuple[int, str]:
    return int(thread.updated_ms), thread.id
