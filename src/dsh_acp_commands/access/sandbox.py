"""What a thread's sandbox can write beyond the project, and what the model is told of that."""

import sys
from collections.abc import Sequence
from pathlib import Path

from dsh_acp_commands.access import caches, ssh_settings, tool_settings
from dsh_acp_commands.access.folders import guarded, objection
from dsh_acp_commands.access.git_folders import GitFolders
from dsh_acp_commands.access.project import ProjectAccess
from dsh_acp_commands.access.rules import Access
from dsh_acp_commands.access.tool_settings import ToolSettings
from dsh_acp_commands.disk import folders
from dsh_acp_commands.dsh.launch import Launch
from dsh_acp_commands.dsh.place_values import Sandbox
from dsh_acp_commands.view.for_model import quoted

_ADVICE = (
    "Other folders in the home folder are read-only in the sandbox. If a tool must write in one, as cargo, "
    "Maven, Gradle and pnpm do, ask the user to open it once with `/access write FOLDER`, "
    "rather than asking to run with no sandbox."
)


def sandbox_for(access: Access, project: ProjectAccess, git: GitFolders, launch: Launch) -> tuple[Sandbox, str]:
    """The file can be edited by hand, so each of its folders is judged again."""
    off_limits = guarded(launch) if access.folders else []
    opened = [
        each for each in access.folders if Path(each).is_absolute() and not objection(Path(each).resolve(), off_limits)
    ]
    # On Windows a command can write in one folder alone.
    cache = None if sys.platform == "win32" else caches.prepare(str(project.file.owner))
    of_tools = tool_settings.for_project(Path(project.folders[0]), cache, opened) if cache else ToolSettings({}, [])
    sandbox = Sandbox(
        writable=[*opened, *([str(cache)] if cache else []), *of_tools.writable],
        of_project=list(map(str, git.writable)),
        shared=list(map(str, git.shared)),
        cache=str(cache) if cache else None,
        closed=list(map(str, git.closed)),
        stand_ins=ssh_settings.stand_ins(),
        environment=caches.environment(cache, of_tools.environment) if cache else {},
        read_only=[str(each.resolve()) for each in (folders.state(), folders.dsh_home())],
    )
    return sandbox, _briefing(opened, has_caches=cache is not None)


def _briefing(opened: Sequence[str], *, has_caches: bool) -> str:
    said = [
        f"The user has also opened these folders for writing: {', '.join(map(quoted, opened))}." if opened else "",
        "Under workspace-write, /tmp lasts between commands, and uv, pip, npm, "
        "yarn and go have caches that they can write."
        if has_caches
        else "",
        "A command can write in such a folder only if that is its workdir." if sys.platform == "win32" else "",
        _ADVICE,
    ]
    return " ".join(filter(None, said))
