"""Tells from a command's output that the sandbox is the likely cause of its trouble, and gives the way round. Blocking.

A message alone is weak evidence, because a file can be closed to the user too. So where it names a path, the system is
asked whether the user could write there.
"""

import os
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from dsh_acp_commands.access.command_line import all_commands, nodes_in, parsed
from dsh_acp_commands.disk.checkouts import top_above
from dsh_acp_commands.disk.paths import real
from dsh_acp_commands.dsh import tools

_ASK = "ask to run it outside the sandbox, with sandbox_permissions"
_READ_ONLY = re.compile(r"(?i)read-only file ?system|\bEROFS\b")
_DENIED = re.compile(
    r"(?i)permission denied|\bE(ACCES|PERM)\b|operation not permitted|access (is )?denied|not ?write?-?able|"
    r"write permission|read-only file ?system|\bEROFS\b|拒绝访问|权限不够|只读文件系统"
)
_PATH = re.compile(r"""(?<=['"‘“`])(?:/|[A-Za-z]:\\)[^'"’”`\n]+|(?<![\w:/.'"‘“`])(?:~?/|[A-Za-z]:\\)[^\s'"’”`:,;)]+""")
_SIGNING = re.compile(
    r"(?i)(gpg|ssh-keygen) failed to sign|can't connect to the (gpg-)?agent|no agent running|signing failed"
)
_GITS_SETTINGS = re.compile(r"could not (write|lock) config file|unable to write upstream|packed-refs\.lock")
_ONLY_QUOTES = {"cat", "grep", "rg", "head", "tail", "less", "sed", "awk", "echo", "printf", "cd", "ls", "wc", "sort"}
_MOST_LINES = 20


class Scene(NamedTuple):
    command: str
    output: str
    level: str
    project: Sequence[str]
    writable: Sequence[str]
    """All that the sandbox can write."""


def explanation(scene: Scene) -> str | None:
    """Returns one line of plain text."""
    return next(filter(None, (cause(scene) for cause in _CAUSES)), None)


def only_reads(line: str) -> bool:
    writes = re.search(r">(?!&|\s*/dev/null)|\s(-i|--in-place)", line)
    return bool(line) and not writes and all(each[0] in _ONLY_QUOTES for each in all_commands(line, powershell=False))


def _signing(scene: Scene) -> str | None:
    if not _SIGNING.search(scene.output) or only_reads(scene.command):
        return None
    return (
        "the sandbox is the likely cause, because no signing agent can start in it and it hides private keys. "
        f"Leave signing on. Have the user start their agent in a terminal, or {_ASK}"
    )


def _gits_settings(scene: Scene) -> str | None:
    is_refused = _DENIED.search(scene.output) or "busy" in scene.output
    if not (is_refused and _GITS_SETTINGS.search(scene.output)) or only_reads(scene.command):
        return None
    return f"the sandbox keeps the repository's shared settings closed. Look at git status, and then {_ASK}"


def _refused_write(scene: Scene) -> str | None:
    lines = [line for line in scene.output.split("\n") if _DENIED.search(line)][-_MOST_LINES:]
    if not lines or only_reads(scene.command):
        return None
    named = [Path(real(os.path.expanduser(each))) for line in lines for each in _PATH.findall(line[:2000])]  # noqa: PTH111
    # A line often starts with the program's own path.
    refused = [path for path in named if _is_closed_by_the_sandbox_alone(path, scene) and not _is_a_program(path)]
    if not refused and not any(map(_READ_ONLY.search, lines)):
        return None
    if scene.level == tools.READ_ONLY:
        return "the sandbox is the cause, because the project is read-only for now. $TMPDIR may be writable"
    top = top_above(Path(scene.project[0]))
    if refused and top and refused[-1].is_relative_to(top):
        return (
            f"the sandbox is the cause, because {refused[-1]} lies above this project's folder. "
            f"Have the user open {top} as the project, or {_ASK}"
        )
    place = refused[-1] if refused else "that place"
    return (
        f"the sandbox is the cause, because it cannot write {place}. Keep an environment inside the project, as in "
        f".venv, or have the user open the tool's folder with /access write FOLDER, or {_ASK}"
    )


def _is_closed_by_the_sandbox_alone(path: Path, scene: Scene) -> bool:
    nearest = next((each for each in (path, *path.parents) if os.path.lexists(each)), path)
    return not any(map(path.is_relative_to, [*scene.writable, "/dev", "/proc", "/sys"])) and os.access(nearest, os.W_OK)


def _is_a_program(path: Path) -> bool:
    return os.path.isfile(path) and path.parent.name in ("bin", "sbin")  # noqa: PTH113


def _left_behind(scene: Scene) -> str | None:
    if not _leaves_something_running(scene.command):
        return None
    return "what this command left running with & has ended with its sandbox. Start it with run_in_background"


def _leaves_something_running(line: str) -> bool:
    if not re.search(r"(?<![&>|])&(?![&>])", line):
        return False
    if sys.platform == "win32":
        # Before a command, PowerShell's & only calls it.
        return bool(re.search(r"(?m)[^&]&\s*(;|$)", line)) and not re.search(r"(?i)\b(wait|receive|stop)-job\b", line)
    else:
        operators = (node for node in nodes_in(parsed(line)) if node.type == "&")
        sends_one_off = any(node.parent and node.parent.type != "binary_expression" for node in operators)
        programs = {each[0] for each in all_commands(line, powershell=False)}
        return sends_one_off and programs.isdisjoint({"wait", "kill", "pkill", "trap"})


_CAUSES: tuple[Callable[[Scene], str | None], ...] = (_signing, _gits_settings, _refused_write, _left_behind)
