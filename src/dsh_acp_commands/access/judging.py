"""What the rules say of a command line. Deny wins, then ask. No I/O."""

import re
import shlex
from typing import NamedTuple

from dsh_acp_commands.access.command_line import all_commands, plain_commands, program_of
from dsh_acp_commands.access.dangers import DANGERS
from dsh_acp_commands.access.rules import Access, Kind, Rule
from dsh_acp_commands.view.markdown import code

# Each of these runs whatever its arguments name. An entry of two words is a subcommand.
_RUNS_ANYTHING = re.compile(
    r"""(ba|da|z|k|c|tc|fi|a|nu)?sh|pwsh|powershell|cmd|wsl|busybox|eval|exec|source|command|builtin|trap|alias|export|cd|set
    |py|pyw|(python|pypy|perl|ruby|php|lua|luajit|tclsh|ipython)[\d.w]*|node|nodejs|deno|bun|bunx|tsx|ts-node|java|jshell
    |groovy|scala|kotlin|julia|r|rscript|osascript|swift|erl|elixir|iex|guile|sqlite3|psql|gdb|lldb|expect
    |env|xargs|sudo|doas|su|runuser|pkexec|nice|ionice|nohup|setsid|stdbuf|time|timeout|watch|parallel|flock|chroot|unshare
    |nsenter|strace|ltrace|perf|valgrind|script|screen|tmux|at|crontab|systemd-run|xvfb-run|hyperfine|open|xdg-open|start
    |find|fd|[gmn]?awk|sed|vim?|nvim|ex|ed|emacs|less|man|tar|zip|rsync|ssh|scp|make|just|task|rake|ninja|tox|nox|pytest
    |npx|pnpx|uvx|nix|nix-shell|invoke-[a-z]+|start-[a-z]+|saps|icm|foreach-object|foreach|where-object
    |(uv|poetry|pdm|pipenv|pipx|hatch|rye|pixi|conda|mamba|micromamba|cargo|go|dotnet|rustup|mise|flatpak)
     [ ](run|tool|generate)
    |(npm|pnpm|yarn|bundle|composer|mise|asdf|rbenv|pyenv|direnv)[ ](run|run-script|exec|x|dlx|node|create|init|explore)
    |(docker|podman|kubectl)[ ](run|exec|compose|container|create)|gh[ ](alias|extension)
    |git[ ](config|rebase|bisect|submodule|filter-branch|difftool|mergetool|grep)""",
    re.VERBOSE,
)
_HAS_SUBCOMMANDS = re.compile(
    r"git|gh|npm|pnpm|yarn|uv|pip3?|pipx|poetry|pdm|pipenv|hatch|rye|pixi|conda|(micro)?mamba|cargo|rustup|go|dotnet|docker"
    r"|podman|kubectl|bundle|composer|mise|asdf|rbenv|pyenv|direnv|flatpak|brew|apt(-get)?"
)


class Verdict(NamedTuple):
    kind: Kind
    why: str = ""
    """In Markdown, for `ask` and `deny`."""


def judge(line: str, access: Access, *, powershell: bool, level: str | None, with_defaults: bool) -> Verdict | None:
    """`level` is the access that the call asks for, if it asks for more than it has."""
    commands = list(all_commands(line, powershell=powershell))
    for kind, verb in (("deny", "denies"), ("ask", "asks about")):
        for rule in access.rules:
            if rule.kind == kind and any(_roughly_starts(command, rule.words, powershell) for command in commands):
                return Verdict(rule.kind, f"The user's rule for this project {verb} {code(shlex.join(rule.words))}.")
    for danger in DANGERS if with_defaults else ():
        if danger.id not in access.removed_defaults and any(map(danger.is_in, commands)):
            return Verdict("ask", f"This command {danger.what}, which `/undo` cannot reverse.")
    return Verdict("allow") if level and _uncovered(line, access, powershell, level) == [] else None


def prefix_to_offer(line: str, access: Access, *, powershell: bool, level: str) -> Rule | None:
    """The one rule that would allow this line, unless it would allow anything."""
    prefixes = {_prefix(command) for command in _uncovered(line, access, powershell, level) or []}
    prefix = prefixes.pop() if len(prefixes) == 1 else None
    return Rule(kind="allow", words=list(prefix), level=level) if prefix else None


def _uncovered(line: str, access: Access, powershell: bool, level: str) -> list[list[str]] | None:
    """None if no rule could cover the line."""
    allowed = [
        rule.words for rule in access.rules if rule.kind == "allow" and rule.words and rule.level in (None, level)
    ]
    commands = plain_commands(line, powershell=powershell)
    return commands and [each for each in commands if not any(each[: len(words)] == words for words in allowed)]


def _roughly_starts(command: list[str], words: list[str], powershell: bool) -> bool:
    wanted, found = [*map(program_of, words[:1]), *words[1:]], command[: len(words)]
    return list(map(str.lower, found)) == list(map(str.lower, wanted)) if powershell else found == wanted


def _prefix(command: list[str]) -> tuple[str, ...] | None:
    program = program_of(command[0])
    has_subcommand = len(command) > 1 and re.fullmatch(r"[a-z][a-z-]*", command[1])
    # A program that is named by its path may be one that the model has written.
    if re.search(r"[/\\]|\.ps1$|^\.$", command[0]) or _RUNS_ANYTHING.fullmatch(program):
        return None
    if has_subcommand:
        return None if _RUNS_ANYTHING.fullmatch(f"{program} {command[1]}") else (command[0], command[1])
    return None if _HAS_SUBCOMMANDS.fullmatch(program) else (command[0],)
