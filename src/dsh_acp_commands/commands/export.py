"""/export"""

from datetime import datetime
from itertools import count
from pathlib import Path

from dsh_acp_commands.commands.context import Context, OwnCommand
from dsh_acp_commands.core.markdown import code, inline
from dsh_acp_commands.core.projection import Projection
from dsh_acp_commands.core.transcript import transcript
from dsh_acp_commands.core.updates import Client
from dsh_acp_commands.dsh.link import DshRefused
from dsh_acp_commands.dsh.records import Command, CommandInput
from dsh_acp_commands.dsh.thread import Thread


async def run(context: Context) -> str:
    first, rest = context.split_path()
    path = context.resolve(context.argument if rest else first)
    try:
        path = _unused_name(path) if path.is_dir() else path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(exist_ok=False)  # Claims the name, so that nothing can be overwritten.
    except FileExistsError as error:
        return f"{code(error.filename)} already exists, and was left as it is. Give another path."
    except (OSError, ValueError) as error:
        return _refusal(path, error)
    written = False
    try:
        if path.suffix.lower() == ".zip":
            await context.thread.export_log(str(path))
        else:
            path.write_text(await _transcript(context.thread), encoding="utf-8", errors="replace")
        written = True
    except (OSError, DshRefused) as error:
        return _refusal(path, error)
    finally:
        if not written:
            path.unlink()
    return f"Exported the thread to {code(str(path))}."


def _unused_name(folder: Path) -> Path:
    stem = f"dsh-thread-{datetime.now():%Y%m%d-%H%M%S}"
    names = (folder / (f"{stem}-{number}.md" if number > 1 else f"{stem}.md") for number in count(1))
    return next(name for name in names if not name.exists())


def _refusal(path: Path, error: Exception) -> str:
    return f"Cannot write {code(str(path))}: {inline(str(getattr(error, 'strerror', error)))}. Give another path."


async def _transcript(thread: Thread) -> str:
    projection = Projection(Client(), thread.cwd, id_prefix="", replaying=True)
    updates = [update async for event in thread.history() for update in projection.project(event)]
    return transcript(projection.titles.current or "Empty thread", updates)


COMMAND = OwnCommand(
    Command(
        name="export",
        description="Save this thread as Markdown, or as dsh's own log for a .zip path",
        input=CommandInput(hint="[path]"),
    ),
    run,
)
