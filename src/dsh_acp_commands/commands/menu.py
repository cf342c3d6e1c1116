"""The command menu. docs/commands.md says which wins where names clash."""

import importlib
import pkgutil
from collections.abc import Sequence
from types import ModuleType

from dsh_acp_commands.commands import of_dsh, ours, server_prompts
from dsh_acp_commands.commands.context import Command, MenuEntry, pass_on
from dsh_acp_commands.commands.written import running
from dsh_acp_commands.commands.written.finding import Written
from dsh_acp_commands.dsh.values import ThreadState
from dsh_acp_commands.protocol.updates import MenuItem


def _commands_in(package: ModuleType) -> dict[str, Command]:
    names = (f"{package.__name__}.{module.name}" for module in pkgutil.iter_modules(package.__path__))
    return {command.name: command for command in (importlib.import_module(name).COMMAND for name in names)}


_OURS, _OF_DSH = _commands_in(ours), _commands_in(of_dsh)


def menu_of(state: ThreadState, files: Sequence[Written]) -> dict[str, MenuEntry]:
    menu = {}
    for each in state.commands:
        command = _OF_DSH.get(each.name) or Command(each.name, pass_on)
        item = MenuItem(each.name, each.description, each.input.hint if each.input else command.hint)
        menu[each.name] = MenuEntry(
            item, command, in_dsh=True, takes_attachments=bool(each.input and each.input.attachments)
        )
    skills = {
        skill.name: MenuEntry(MenuItem(skill.name, skill.description, "[message]"), None) for skill in state.skills
    }
    prompts = (server_prompts.command(server, prompt) for server in state.servers for prompt in server.prompts)
    for name, own in (_OURS | {command.name: command for command in prompts}).items():
        if own.beats_skills or name not in skills:
            menu.setdefault(name, MenuEntry(MenuItem(name, own.description, own.hint), own))
    menu |= {name: skill for name, skill in skills.items() if name not in menu}
    for written in files:
        free = next((each for each in (written.name, f"{written.scope}:{written.name}") if each not in menu), None)
        if free and (from_file := running.command(written, free)):
            menu[free] = MenuEntry(MenuItem(free, from_file.description, from_file.hint), from_file)
    return menu
