"""Asks each module of this folder about one call. Blocking."""

import re
from collections.abc import Sequence
from pathlib import Path

from dsh_acp_commands.access import dangers
from dsh_acp_commands.access.command_line import all_commands
from dsh_acp_commands.access.origin import OriginFinder
from dsh_acp_commands.access.sending import containers, flows, pushes, transfers
from dsh_acp_commands.access.sending.addresses import host_in, is_local
from dsh_acp_commands.disk.users_git import UsersGit
from dsh_acp_commands.dsh import tools
from dsh_acp_commands.dsh.asks import CallProposed


def sendings_of(
    call: CallProposed, project: Sequence[str], git: UsersGit, origin: OriginFinder
) -> list[dangers.Sending]:
    if call.name == tools.FETCH:
        host = host_in(call.composed_url or "")
        return [dangers.Sending(dangers.FETCH_QUERY, host)] if call.composed_url and not is_local(host) else []
    if call.name not in (*tools.SHELLS, tools.TERMINAL_INPUT) or not call.command:
        return []
    commands = list(all_commands(call.command, powershell=call.name == "pwsh", split=flows.marked_commands))
    folder = Path(call.folder)
    pushed_to = pushes.addresses_pushed_to(commands, folder, git)
    found = {
        dangers.SEND_DATA: [host for each in commands for host in transfers.hosts_sent_to(each)],
        dangers.PUSH_ELSEWHERE: [each for each in pushed_to if each not in origin.find().remotes],
        dangers.MAKE_ON_GITHUB: list(filter(None, map(_made_on_github, commands))),
        dangers.OPEN_CONTAINER: [grant for each in commands for grant in containers.grants_in(each, folder, project)],
    }
    return [dangers.Sending(danger, each) for danger, subjects in found.items() for each in dict.fromkeys(subjects)]


def _made_on_github(command: list[str]) -> str | None:
    line = re.sub(r" (-R|--repo)[ =]\S+", "", " ".join(command))
    if command[0] != "gh" or {"--help", "-h"} & set(command):
        return None
    if found := re.match(r"gh ((repo|gist|release) (create|new)|release upload|repo edit(?=.*--visibility))\b", line):
        return found[0]
    posts = re.search(r" (-[fF]|--(raw-)?field|--input)\b|POST", line)
    found = re.match(r"gh api .*?\b(gists|(user|orgs/\S+)/repos|releases)( |$)", line)
    return f"gh api {found[1]}" if found and posts else None
