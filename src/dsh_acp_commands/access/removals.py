"""Finds the files and folders that a command line would remove. Blocking.

It errs as the `ask` rules do: it catches an accident, and a script gets past it. A loss that it misses is told
afterwards.
"""

import fnmatch
import glob
import itertools
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from dsh_acp_commands.access.command_line import all_commands
from dsh_acp_commands.access.dangers import REMOVERS
from dsh_acp_commands.disk.paths import real
from dsh_acp_commands.disk.users_git import UsersGit

_DESTROYERS = {*REMOVERS, "unlink", "shred", "truncate"}
_SIGN = re.compile(rf"(?<![\w.-])({'|'.join(_DESTROYERS)}|clean)\b|-delete\b", re.IGNORECASE)
_MOST_PATHS = 100_000


def may_remove(line: str) -> bool:
    """A quick test, so that most commands are not parsed for this."""
    return _SIGN.search(line) is not None


def paths_removed(line: str, folder: Path, git: UsersGit, *, powershell: bool) -> list[Path]:
    commands = list(all_commands(line, powershell=powershell))
    # The commands come in no order, so each is tried in every folder that the line changes to.
    entered = [folder / each[-1] for each in commands if each[0] in ("cd", "pushd", "set-location") and each[1:]]
    starts_by_moving = re.match(r"\s*(cd|pushd)\s", line) and entered
    places = [Path(real(each)) for each in (entered if starts_by_moving else [folder, *entered])]
    feeds_a_remover = any(each[0] == "xargs" and _DESTROYERS.intersection(each) for each in commands)
    found = (
        path
        for command in commands
        for place in places
        for path in _removed_by(command, place, git, feeds_a_remover=feeds_a_remover)
    )
    return list({Path(real(path.parent), path.name) for path in itertools.islice(found, _MOST_PATHS)})


def _removed_by(command: list[str], folder: Path, git: UsersGit, *, feeds_a_remover: bool) -> Iterator[Path]:
    program, *arguments = command
    if program in _DESTROYERS:
        yield from _expanded([word for word in arguments if not word.startswith("-")], folder)
    elif program == "find" and (feeds_a_remover or "-delete" in arguments or _DESTROYERS.intersection(arguments)):
        yield from _found_by(arguments, folder)
    elif command[:2] == ["git", "clean"] and not re.search(r" (-[a-z]*n[a-z]*|--dry-run)\b", " ".join(command)):
        yield from _cleaned_by(arguments[1:], folder, git)


def _expanded(words: Sequence[str], folder: Path) -> Iterator[Path]:
    for word in words:
        spelled = re.sub(r"^\$(PWD|\{PWD\}|\(pwd\))", ".", os.path.expanduser(word))  # noqa: PTH111
        for name in {spelled, *glob.glob(spelled, root_dir=folder)}:  # noqa: PTH207
            if name and os.path.lexists(folder / name):
                yield Path(os.path.normpath(folder / name))


def _found_by(arguments: list[str], folder: Path) -> Iterator[Path]:
    """Of find's tests it knows only those of a name, so it can name more than would go."""
    starts = list(itertools.takewhile(lambda word: word[:1] not in "-(!", arguments)) or ["."]
    patterns = [value.lower() for test, value in itertools.pairwise(arguments) if test in ("-name", "-iname")]
    if "-empty" in arguments:
        return
    for start in _expanded(starts, folder):
        if not patterns or {"!", "-not"}.intersection(arguments):
            yield start
            continue
        for place, subfolders, names in os.walk(start):
            subfolders[:] = [name for name in subfolders if name != ".git"]
            matched = (
                name for name in [*subfolders, *names] if any(fnmatch.fnmatch(name.lower(), each) for each in patterns)
            )
            yield from (Path(place, name) for name in matched)


def _cleaned_by(arguments: list[str], folder: Path, git: UsersGit) -> Iterator[Path]:
    """Another default asks about ignored files."""
    names = [word for word in arguments if not word.startswith("-")]
    listed = git.ask(folder, "ls-files", "-z", "--others", "--exclude-standard", "--", *names) or ""
    return (folder / name for name in listed.split("\0") if name)
