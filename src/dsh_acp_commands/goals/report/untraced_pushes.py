"""Finds the pushes that git's reflogs cannot show, so that a report does not say "not pushed" of them. Blocking.

git logs a push only in a remote-tracking branch. An address has none, and a bare or shallow clone may lack it.
"""

import re
import sys
from collections.abc import Iterable
from pathlib import Path

from dsh_acp_commands.access.command_line import all_commands
from dsh_acp_commands.access.sending import pushes
from dsh_acp_commands.disk.users_git import UsersGit


def targets_among(lines: Iterable[str], git: UsersGit, top: Path) -> list[str]:
    """Returns each as it was typed, but with no user's name, password or query."""
    powershell = sys.platform == "win32"
    commands = (each for line in lines if "push" in line for each in all_commands(line, powershell=powershell))
    targets = {target or pushes.default_remote(git, top) for target in set(pushes.targets_of(commands))}
    settings = (git.settings(top) or []) if targets else []
    return sorted({re.sub(r"[^/]*@|\?.*", "", each) for each in targets if _leaves_no_trace(each, settings)})


def _leaves_no_trace(target: str, settings: list[tuple[str, str]]) -> bool:
    if f"remote.{target}.url" not in dict(settings):
        return bool(re.search(r"[/\\:]", target))
    fetched = (value for key, value in settings if key == f"remote.{target}.fetch")
    return not any("refs/heads/*:refs/remotes/" in each for each in fetched)
