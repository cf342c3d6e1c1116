"""The command menu. A dsh command wins over one of ours, and either over a skill."""

from dataclasses import dataclass
from typing import Literal

from dsh_acp_commands.commands import export, file, help, mcp, status
from dsh_acp_commands.core.updates import Json
from dsh_acp_commands.dsh.records import Command, CommandInput, ThreadState

OWN = {module.COMMAND.entry.name: module.COMMAND for module in (help, status, mcp, export, file)}


@dataclass(frozen=True)
class Entry:
    command: Command
    owner: Literal["dsh", "ours", "skill"]


def menu_of(state: ThreadState) -> dict[str, Entry]:
    menu = {command.name: Entry(command, "dsh") for command in state.commands}
    for name, own in OWN.items():
        menu.setdefault(name, Entry(own.entry, "ours"))
    for skill in state.skills:
        menu.setdefault(skill.name, Entry(skill.replacing(input=CommandInput(hint="[message]")), "skill"))
    return menu


def menu_update(state: ThreadState) -> Json:
    commands = [
        entry.command.model_dump(exclude={"input": {"attachments"}}, exclude_none=True)
        for entry in menu_of(state).values()
    ]
    return {"sessionUpdate": "available_commands_update", "availableCommands": commands}
