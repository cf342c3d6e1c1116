"""The commands that ask first unless the user says otherwise, because /undo cannot reverse them. No I/O."""

import fnmatch
import itertools
import re
from collections.abc import Callable, Sequence
from pathlib import PurePath
from typing import NamedTuple

REMOVERS = {"rm", "remove-item", "ri", "rmdir", "rd", "del", "erase"}
_MOVERS = {"mv", "move-item", "move"}
_PUBLISHES = re.compile(
    r"((npm|pnpm|yarn( npm)?|bun|deno|jsr|lerna|cargo|uv|poetry|pdm|hatch|flit|maturin|vsce|dart pub|gradlew?)"
    r" (un)?publish|twine upload|gem push|(dotnet )?nuget push|mvnw?( \w+)* deploy|(docker|podman|helm) push)( |$)"
)
# These can stand before the subcommand, with their value as the next word.
_PUBLISHERS_OPTIONS = re.compile(
    r" (--(filter|workspace|tag|prefix|registry|dir|directory|project|cwd)|-[FwC]|workspace) (?!publish( |$))\S+"
)
_HISTORY = re.compile(r"(^|[/\\])\.git[/\\](objects([/\\]pack)?|refs([/\\]heads)?)[/\\*]*$")


class Danger(NamedTuple):
    id: str
    what: str
    """Completes "a command that …"."""
    is_in: Callable[[list[str]], bool] = lambda _: False


class Sending(NamedTuple):
    danger: Danger
    subject: str
    """The machine, the address or the mount. It is empty where a variable hides that."""

    @property
    def as_agreed(self) -> str:
        return f"{self.danger.id} {self.subject}"


def _has(arguments: list[str], letters: str, *long: str) -> bool:
    options = arguments[: arguments.index("--")] if "--" in arguments else arguments
    return any(
        each.startswith(long) or (re.fullmatch(r"-[A-Za-z]+", each) and set(each) & set(letters)) for each in options
    )


def _git(command: list[str], subcommand: str) -> list[str]:
    """Its arguments and the subcommand itself, or nothing for another command."""
    return command[1:] if command[:2] == ["git", subcommand] else []


def as_meant(commands: list[list[str]], folders: Sequence[str]) -> list[list[str]]:
    """Spells a project's own folder as `.`, and adds the `rm` that each list of files is piped into."""
    own = {"$PWD", "${PWD}", "$(pwd)", *folders, *(f"../{PurePath(each).name}" for each in folders)}
    commands = [["." if word.rstrip("/\\") in own else word for word in command] for command in commands]
    if any(command[0] == "cd" and PurePath(command[-1]).name == ".git" for command in commands):
        commands += [["rm", *(f".git/{word}" for word in each[1:])] for each in commands if each[0] in REMOVERS]
    if any(command[0] == "xargs" and REMOVERS.intersection(command) for command in commands):
        commands += [[*each, "-delete"] for each in commands if each[0] == "find"]
        commands += [["rm", *each[1:]] for each in commands if each[0] in ("echo", "printf")]
        commands += [
            ["rm", "."]
            for each in commands
            if each[0] == "ls" and _has(each, "aA") and all(word[0] in "-." for word in each[1:])
        ]
    return commands


def _could_be_git(pattern: str) -> bool:
    return fnmatch.fnmatch(".git", re.split(r"[/\\]", re.sub(r"(?<=.)[/\\]+\*?$", "", pattern))[-1].lower())


def _removes_git(command: list[str]) -> bool:
    if command[0] == "find":
        return ("-delete" in command or "rm" in command) and _finds_git(command[1:])
    if command[0] in _MOVERS:
        return any(PurePath(word).name == ".git" for word in command[1:-1])
    # A pattern matches a name that starts with a dot only if it does too.
    names = (word for word in command[1:] if re.search(r"(^|[/\\])\.[^/\\]*[/\\*]*$", word))
    return command[0] in REMOVERS and (
        any(name == "." or _could_be_git(name) for name in names) or any(map(_HISTORY.search, command[1:]))
    )


def _finds_git(arguments: list[str]) -> bool:
    starts = list(itertools.takewhile(lambda word: word[0:1] not in "-(!", arguments)) or ["."]
    wanted, spared = list[str](), list[str]()
    for index, word in enumerate(arguments[:-1]):
        if word in ("-name", "-iname", "-path", "-ipath", "-wholename", "-regex"):
            is_spared = arguments[index - 1] in ("!", "-not") or " -prune -o" in " ".join(arguments[index : index + 6])
            (spared if is_spared else wanted).append(arguments[index + 1])
    if wanted or any(map(_could_be_git, starts)):
        return any(map(_could_be_git, [*wanted, *starts]))
    tests = " ".join(arguments)
    is_narrow = re.search(r"-empty|-x?type l", tests) or ("-maxdepth 1" in tests and "-type f" in tests)
    return (
        not {".", "./", ".."}.isdisjoint(starts)
        and not is_narrow
        and not any(".git" in each or each == "*/.*" for each in spared)
    )


def _publishes(command: list[str]) -> bool:
    words = _PUBLISHERS_OPTIONS.sub("", " ".join(command)).split()
    return (
        bool(_PUBLISHES.match(" ".join(word for word in words if word[0] not in "-+"))) and "--dry-run" not in command
    )


def _deletes_remote_branch(command: list[str]) -> bool:
    arguments = _git(command, "push")
    deletes = _has(arguments, "d", "--delete", "--prune") or any(re.match(r":\w", each) for each in arguments)
    return deletes and not _has(arguments, "n", "--dry-run")


def _cleans_ignored(command: list[str]) -> bool:
    return _has(arguments := _git(command, "clean"), "xX") and not _has(arguments, "n", "--dry-run")


def _forces_push(command: list[str]) -> bool:
    arguments = _git(command, "push")
    forces = _has(arguments, "f", "--force", "--mirror") or any(each.startswith("+") for each in arguments)
    return forces and not _has(arguments, "n", "--dry-run")


def _drops_unmerged_branch(command: list[str]) -> bool:
    if _has(_git(command, "update-ref"), "d"):
        return any(word.startswith("refs/heads/") for word in command)
    arguments = _git(command, "branch")
    return _has(arguments, "D") or (_has(arguments, "d", "--delete") and _has(arguments, "f", "--force"))


LOSE_DATA = Danger("lose-data", "removes data that has no copy in git or for `/undo`")
"""The words of a command cannot tell. removals.py finds the files that it names."""

# sending/ finds these.
SEND_DATA = Danger("send-data", "sends data to another machine")
PUSH_ELSEWHERE = Danger("push-elsewhere", "pushes to an address that was none of the project's remotes")
MAKE_ON_GITHUB = Danger("make-on-github", "makes a repository, a gist or a release on GitHub")
OPEN_CONTAINER = Danger("open-container", "gives a container a mount outside the project, or privileges")
FETCH_QUERY = Danger("fetch-query", "asks for a page with a query that the model composed")

DANGERS = (
    Danger("remove-git", "removes `.git`", _removes_git),
    Danger("clean-ignored", "removes ignored files with `git clean`", _cleans_ignored),
    Danger("force-push", "forces a `git push`", _forces_push),
    Danger("drop-stash", "drops a git stash", lambda command: _git(command, "stash")[1:2] in (["drop"], ["clear"])),
    Danger("drop-branch", "deletes a git branch that may be unmerged", _drops_unmerged_branch),
    Danger("drop-remote-branch", "deletes a branch on a remote", _deletes_remote_branch),
    Danger("publish", "publishes a package", _publishes),
    LOSE_DATA,
    SEND_DATA,
    PUSH_ELSEWHERE,
    MAKE_ON_GITHUB,
    OPEN_CONTAINER,
    FETCH_QUERY,
)
