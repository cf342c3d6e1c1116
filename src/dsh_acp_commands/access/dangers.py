"""The commands that ask first unless the user says otherwise, because /undo cannot reverse them. No I/O."""

import fnmatch
import re
from collections.abc import Callable
from typing import NamedTuple

_REMOVERS = {"rm", "remove-item", "ri", "rmdir", "rd", "del", "erase"}


class Danger(NamedTuple):
    id: str
    what: str
    """Completes "a command that …"."""
    is_in: Callable[[list[str]], bool]


def _has(arguments: list[str], letters: str, *long: str) -> bool:
    options = arguments[: arguments.index("--")] if "--" in arguments else arguments
    return any(
        each.startswith(long) or (re.fullmatch(r"-[A-Za-z]+", each) and set(each) & set(letters)) for each in options
    )


def _git(command: list[str], subcommand: str) -> list[str]:
    """Its arguments and the subcommand itself, or nothing for another command."""
    return command[1:] if command[:2] == ["git", subcommand] else []


def _removes_git(command: list[str]) -> bool:
    names = (re.split(r"[/\\]", re.sub(r"[/\\]+\*?$", "", word))[-1].lower() for word in command[1:])
    # A pattern matches a name that starts with a dot only if it does too.
    names_it = any(name.startswith(".") and fnmatch.fnmatch(".git", name) for name in names)
    deletes_found = (
        command[0] == "find"
        and ("-delete" in command or "rm" in command)
        and not {"-prune", "-not", "!"} & set(command)
    )
    return names_it and (command[0] in _REMOVERS or deletes_found)


def _cleans_ignored(command: list[str]) -> bool:
    return _has(arguments := _git(command, "clean"), "xX") and not _has(arguments, "n", "--dry-run")


def _forces_push(command: list[str]) -> bool:
    arguments = _git(command, "push")
    forces = _has(arguments, "f", "--force", "--mirror") or any(each.startswith("+") for each in arguments)
    return forces and not _has(arguments, "n", "--dry-run")


def _drops_unmerged_branch(command: list[str]) -> bool:
    arguments = _git(command, "branch")
    return _has(arguments, "D") or (_has(arguments, "d", "--delete") and _has(arguments, "f", "--force"))


DANGERS = (
    Danger("remove-git", "removes `.git`", _removes_git),
    Danger("clean-ignored", "removes ignored files with `git clean`", _cleans_ignored),
    Danger("force-push", "forces a `git push`", _forces_push),
    Danger("drop-stash", "drops a git stash", lambda command: _git(command, "stash")[1:2] in (["drop"], ["clear"])),
    Danger("drop-branch", "deletes a git branch that may be unmerged", _drops_unmerged_branch),
)
