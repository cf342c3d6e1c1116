"""Where on the network a `git push` would go. Blocking."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from dsh_acp_commands.access.sending.addresses import UNKNOWN, host_in, is_local, parted
from dsh_acp_commands.disk.users_git import UsersGit

_ON_THE_NETWORK = re.compile(r"(?!file:|[A-Za-z]:[\\/])(?:\w[\w+]*://[^/]*|[^/:]+:)(.*)")


def push_addresses(git: UsersGit, folder: Path) -> dict[str, list[str]]:
    """Returns the addresses of each remote, as git rewrites them. One that lies on this machine has none."""
    found: dict[str, list[str]] = {}
    for name, url in re.findall(r"(?m)^(.+)\t(.+) \(push\)", git.ask(folder, "remote", "-v") or ""):
        found.setdefault(name, []).extend(_address_in(url))
    return found


def addresses_pushed_to(commands: list[list[str]], folder: Path, git: UsersGit) -> list[str]:
    found = []
    for target in targets_of(commands):
        found += _set_by_the_line(commands, target)
        for place in _folders_of(commands, folder):
            found += _addresses_of(target or default_remote(git, place), git, place)
    return found


def targets_of(commands: Iterable[list[str]]) -> Iterator[str | None]:
    """Gives the remote or the address that each push names, or None where it names none."""
    for command in commands:
        if command[:2] != ["git", "push"]:
            continue
        options, words = parted(command[2:], "o", "repo|push-option|receive-pack|exec")
        if not {"-n", "--dry-run", "--help"} & dict(options).keys():
            yield next(iter(words), None) or dict(options).get("--repo")


def _address_in(url: str) -> list[str]:
    """It has no scheme, user or token, so that each way of spelling a repository gives the same."""
    found = _ON_THE_NETWORK.fullmatch(url)
    if not found:
        return [UNKNOWN] if re.match(r"[$\ue001]", url) and not url.startswith(("$PWD", "$HOME/", "$TMPDIR")) else []
    host = host_in(url)
    return [] if is_local(host) else [host and f"{host}/{found[1].strip('/').removesuffix('.git')}"]


def _addresses_of(target: str, git: UsersGit, folder: Path) -> list[str]:
    remotes = push_addresses(git, folder)
    if target in remotes:
        return remotes[target]
    rewritten = git.words(folder, "ls-remote", "--get-url", "--", target)
    return _address_in(rewritten[0] if rewritten else target)


def default_remote(git: UsersGit, folder: Path) -> str:
    settings = dict(git.settings(folder) or [])
    branch = "".join(git.words(folder, "symbolic-ref", "-q", "--short", "HEAD"))
    keys = (f"branch.{branch}.pushremote", "remote.pushdefault", f"branch.{branch}.remote")
    return next(filter(None, map(settings.get, keys)), "origin")


def _set_by_the_line(commands: list[list[str]], target: str | None) -> list[str]:
    """The same line may first add the remote, point it elsewhere, or clone the repository that it pushes from."""
    urls = []
    for command in (each for each in commands if each[0] == "git"):
        is_about_it = target is None or target in command or f"remote.{target}." in " ".join(command)
        if is_about_it and (command[1:3] in (["remote", "add"], ["remote", "set-url"]) or "config" in command):
            urls += [word for word in command if ":" in word or word.startswith("$")]
        if "clone" in command and target in (None, "origin"):
            urls += [word for word in command if ":" in word]
        urls += re.findall(r"(?i) remote\.\S+url=(\S+)| url\.(\S+)\.(?:push)?insteadof", " ".join(command))
    return [address for url in urls for address in _address_in("".join(url))]


def _folders_of(commands: list[list[str]], folder: Path) -> list[Path]:
    named = [each[-1] for each in commands if each[0] == "cd" and len(each) > 1]
    named += [each[each.index("-C") + 1] for each in commands if each[0] == "git" and "-C" in each[:-1]]
    return [folder, *(folder / name for name in named[:5])]
