"""The editor's folders and servers as dsh gets them, with what the model is told of them."""

import json
import sys
from pathlib import Path

from dsh_acp_commands.disk import paths
from dsh_acp_commands.dsh.place_values import Project
from dsh_acp_commands.session.mcp_servers import McpServers

_SERVERS = (
    "A process that a sandboxed command leaves behind ends with that command, even with nohup or &. "
    "Start a server or watcher with run_in_background."
)


def project_of(folders: list[str], servers: McpServers, *, uses_buffers: bool) -> Project:
    """The first folder is the main one."""
    real = list(dict.fromkeys(map(paths.real, folders)))
    real[1:] = [folder for folder in real[1:] if not set(map(Path, real)) & set(Path(folder).parents)]
    notes = [_SERVERS]
    if real[1:]:
        notes.append(
            f"The project also has these folders, which you may write wherever you may write the workspace: "
            f"{json.dumps(real[1:], ensure_ascii=False)}."
            + (" A command can write only in the folder that holds its workdir." if sys.platform == "win32" else "")
        )
    if uses_buffers:
        notes.append("read, write and edit work on the user's editor, unsaved text included. Other tools see the disk.")
    return Project(
        cwd=folders[0],
        folders=real,
        other_folders=folders[1:],
        briefing=" ".join(notes),
        uses_buffers=uses_buffers,
        servers=servers.configs,
    )
