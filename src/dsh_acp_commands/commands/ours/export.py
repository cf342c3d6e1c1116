"""/export"""

import asyncio
import os
from datetime import datetime
from itertools import count
from pathlib import Path

from dsh_acp_commands.commands.context import Command, Context, Group
from dsh_acp_commands.commands.paths import resolve, whole_path
from dsh_acp_commands.dsh.events import Event
from dsh_acp_commands.dsh.link import DshRefused
from dsh_acp_commands.protocol.clients import Client
from dsh_acp_commands.view.markdown import code, inline
from dsh_acp_commands.view.projection import Projection
from dsh_acp_commands.view.replies import Refused

_HOLDS_A_SECRET = (
    " **It holds a secret** that was withheld from the model, so do not commit it or pass it on. "
    "An export to a `.md` path has none."
)


async def run(context: Context) -> str:
    name = whole_path(context.argument)
    path = resolve(name, context.state.cwd)
    try:
        path = _unused_name(path) if path.is_dir() or name.endswith(("/", os.sep)) else path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(exist_ok=False)  # Claims the name, so that nothing can be overwritten.
    except FileExistsError as error:
        return Refused(f"{code(error.filename)} already exists, and was left as it is. Give another path.")
    except (OSError, ValueError) as error:
        return _refusal(path, error)
    written = False
    warning = ""
    try:
        if path.suffix.lower() == ".zip":
            await context.log.export_log(path=str(path))
            warning = _HOLDS_A_SECRET if await context.holds_secrets() else ""
        else:
            events = [event async for event in context.history()]
            # A card can hold a secret that the model did not get, and a transcript is made to be passed on.
            text = await context.without_secrets(await asyncio.to_thread(_transcript, events, context.folder))
            await asyncio.to_thread(path.write_text, text, encoding="utf-8", errors="replace")
        written = True
    except (OSError, DshRefused) as error:
        return _refusal(path, error)
    finally:
        if not written:
            path.unlink()
    return f"Exported the thread to {code(str(path))}.{warning}"


def _unused_name(folder: Path) -> Path:
    stem = f"dsh-thread-{datetime.now():%Y%m%d-%H%M%S}"
    names = (folder / (f"{stem}-{number}.md" if number > 1 else f"{stem}.md") for number in count(1))
    return next(name for name in names if not name.exists())


def _refusal(path: Path, error: Exception) -> str:
    return Refused(
        f"Cannot write {code(str(path))}: {inline(str(getattr(error, 'strerror', error)))}. Give another path."
    )


def _transcript(events: list[Event], folder: str) -> str:
    from dsh_acp_commands.view.transcript import transcript  # Not for start-up to import.

    projection = Projection(Client(), folder, id_prefix="")
    updates = [update for event in events for update in projection.replay(event)]
    return transcript(projection.titles.current or "Empty thread", updates)


COMMAND = Command(
    "export",
    run,
    "Save this thread as Markdown, or as dsh's own log for a .zip path",
    "[path]",
    beats_skills=True,
    group=Group.THREAD,
)
