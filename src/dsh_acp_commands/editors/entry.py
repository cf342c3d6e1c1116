"""Our entry in the text of a settings file."""

import json
import re
from typing import Any

from dsh_acp_commands.editors import jsonc

NAME = "DeepSeek Harness"
_SECTION = "agent_servers"
_OUR_PROGRAM = re.compile(r"(?:^|[/\\])dsh[-_]acp[-_]commands(?:\.exe)?$", re.IGNORECASE)

Earlier = dict[str, str | None]
"""The JSON text of each member that we set in an entry that was already there; None if it had no such member."""


def _objects(text: str) -> list[jsonc.Node]:
    """The root, the section and the entry, as far as they exist."""
    found: list[jsonc.Node] = []
    node = jsonc.parse(text)
    for what, inner in (("the settings", _SECTION), (f'"{_SECTION}"', NAME), (f'"{NAME}"', None)):
        if node is None:
            break
        if not isinstance(node.value, dict):
            raise jsonc.BadJsonc(text, node.start, f"expected {what} to be an object, in braces")
        found.append(node)
        node = node.members[inner].node if inner in node.members else None
    return found


def read(text: str) -> dict[str, Any] | None:
    objects = _objects(text)
    return dict(objects[2].value) if len(objects) == 3 else None


def has_section(text: str) -> bool:
    return len(_objects(text)) >= 2


def command_line(entry: dict[str, Any]) -> list[str]:
    arguments = entry.get("args")
    return [str(word) for word in [entry.get("command"), *(arguments if isinstance(arguments, list) else [])]]


def our_flags(entry: dict[str, Any] | None) -> list[str] | None:
    """The words after our program, or None if the entry runs something else."""
    words = command_line(entry) if entry else []
    return next((words[index + 1 :] for index, word in enumerate(words[:4]) if _OUR_PROGRAM.search(word)), None)


def patches_in(words: list[str]) -> list[str]:
    return [value for name, value in options_in(words) if name == "--patch" and value]


def options_in(words: list[str]) -> list[tuple[str, str]]:
    """Pairs each option with the word after it, unless that is an option too. Any other word stands alone."""
    paired: list[tuple[str, str]] = []
    for word in words:
        if word.startswith("-"):
            paired.append(word.partition("=")[::2])
        elif paired and paired[-1][0].startswith("-") and not paired[-1][1]:
            paired[-1] = paired[-1][0], word
        else:
            paired.append((word, ""))
    return paired


def earlier_members(text: str, fields: dict[str, Any]) -> Earlier | None:
    objects = _objects(text)
    if len(objects) < 3:
        return None
    nodes = {name: member.node for name, member in objects[2].members.items()}
    return {name: text[nodes[name].start : nodes[name].end] if name in nodes else None for name in fields}


def add(text: str, fields: dict[str, Any]) -> str:
    """An entry that is already there keeps its other members, such as `env`."""
    objects = _objects(text)
    if not objects:
        newline = jsonc.newline_of(text)
        gap = newline if text.strip("\ufeff") and not text.endswith("\n") else ""
        return add(f"{text}{gap}{{}}{newline}", fields)
    if len(objects) == 3:
        changed = {name: json.dumps(value) for name, value in fields.items() if objects[2].value.get(name) != value}
        return _set_members(text, dict(changed))
    entry: dict[str, Any] = fields | {"env": {}}
    name, value = (NAME, entry) if len(objects) == 2 else (_SECTION, {NAME: entry})
    return jsonc.put(text, objects[-1], name, json.dumps(value, indent=jsonc.indent_unit(text)))


def take_out(text: str, earlier: Earlier | None, *, with_section: bool) -> str:
    if earlier is not None:
        return _set_members(text, earlier)
    text = jsonc.remove(text, _objects(text)[1].members[NAME])
    root, section = _objects(text)[:2]
    is_blank = not text[section.start + 1 : section.end - 1].strip()
    return jsonc.remove(text, root.members[_SECTION]) if with_section and is_blank else text


def _set_members(text: str, members: Earlier) -> str:
    for name, value in reversed(members.items()):
        entry = _objects(text)[2]
        if value is not None:
            text = jsonc.put(text, entry, name, value)
        elif name in entry.members:
            text = jsonc.remove(text, entry.members[name])
    return text
