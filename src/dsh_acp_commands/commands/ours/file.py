"""/file"""

import asyncio
import json
import stat
from pathlib import Path

from dsh_acp_commands.commands.context import Command, Context, Group
from dsh_acp_commands.commands.paths import resolve, split_path
from dsh_acp_commands.view.markdown import code, inline
from dsh_acp_commands.view.prompt import Prompt
from dsh_acp_commands.view.replies import Refused

MAX_FILE_BYTES = 1024 * 1024

_USAGE = "Usage: `/file PATH [message]`. Put a path that has spaces in quotes."


class _Unusable(Exception):
    pass


async def run(context: Context) -> str | None:
    name, message = split_path(context.argument)
    if not name:
        return Refused(f"Sends a text file to the model. {_USAGE}")
    path = resolve(name, context.state.cwd)
    try:
        body = await asyncio.to_thread(_read, path)
    except FileNotFoundError:
        return Refused(f"There is no file {code(str(path))}. {_USAGE}")
    except UnicodeDecodeError:
        return Refused(
            f"{code(name)} is binary, or text in a legacy encoding such as GBK. Save text as UTF-8 and try again."
        )
    except (OSError, ValueError, _Unusable) as error:
        return Refused(f"Cannot attach {code(name)}: {inline(str(getattr(error, 'strerror', error)))}.")
    prompt = Prompt(files=list(context.prompt.files))
    prompt.add_file(path.as_uri(), body, context.state.cwd)
    prompt.add_text(f" {message}".rstrip())
    prompt.parts += context.prompt.images
    await context.send(prompt)
    return None


def _read(path: Path) -> str:
    facts = path.stat()
    if not stat.S_ISREG(facts.st_mode):
        raise _Unusable("it is a folder or a device. Name a text file")
    if facts.st_size > MAX_FILE_BYTES:
        raise _Unusable(
            f"it is too large, at {facts.st_size:,} bytes, and the limit is 1 MiB. Ask the agent to read it"
        )
    data = path.read_bytes()
    text = data.decode(json.detect_encoding(data))
    if "\0" in text:
        raise _Unusable("it is binary. Name a text file")
    return text


COMMAND = Command(
    "file", run, "Send a text file to the model", "<path> [message]", waits=bool, beats_skills=True, group=Group.WORK
)
