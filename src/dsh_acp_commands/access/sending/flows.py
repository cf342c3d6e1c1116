"""Splits a line into commands, and marks in their words where data of this machine flows in. No I/O."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from dsh_acp_commands.access.command_line import nodes_in, parsed

DATA = "\ue001"
"""Stands for a substitution that reads a file or a command's output."""
FED = "\ue002"
"""The last word of a command that gets something on its standard input."""

_SUBSTITUTIONS = ("command_substitution", "process_substitution")
# These tell only of the system, or fetch something that is public.
_TELLS_NOTHING = re.compile(
    r"(uname|arch|nproc|date|getconf|lsb_release|sw_vers|dpkg --print-architecture|rpm -E|go env GO(OS|ARCH)"
    r"|(\.|source|cat|grep .*) /etc/os-release$|echo \W*(ID|VERSION_\w+|UBUNTU_CODENAME)\W*$|\S+ --version$"
    r"|curl( -\w+)* \W?https://\S+( -\w+)*$|mktemp|Get-Date)"
)
_FILTERS = re.compile(r"tr|sed|cut|awk|grep|head|tail|jq")
_DEEPEST = 50


def marked_commands(line: str, powershell: bool) -> Iterator[str]:
    if powershell:
        yield from _of_powershell(line)
        return
    root = parsed(line)
    assigned: dict[str, str] = {}
    for node in nodes_in(root):
        if node.type == "variable_assignment" and (value := node.child_by_field_name("value")):
            assigned[_text(node).partition("=")[0]] = _marked(value, assigned).strip("'\"")
        elif node.type == "command" and node.child_by_field_name("name"):
            words = [each for each in node.children if each.type != "variable_assignment" and not _is_redirect(each)]
            yield " ".join([*(_marked(each, assigned) for each in words), *[FED] * _is_fed(node)])
        elif socket := node.type == "file_redirect" and re.match(r"\d*<?>+\s*\W?/dev/(?:tcp|udp)/([^/]+)", _text(node)):
            yield f"nc {socket[1]} {FED}"
    if root.has_error:
        yield from re.split(r"[;|&()`\n]", line)


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _is_redirect(node: Node) -> bool:
    return node.type.endswith("_redirect")


def _marked(node: Node, assigned: dict[str, str], depth: int = 0) -> str:
    if node.type in _SUBSTITUTIONS or depth > _DEEPEST:
        return "$PWD" if _text(node).strip("$(`)") == "pwd" else "x" if _tells_nothing(node) else DATA
    if node.type in ("simple_expansion", "expansion"):
        return assigned.get(_text(node).strip("${}"), _text(node))
    source = node.text or b""
    pieces, done = [], 0
    for child in node.children:
        pieces.append(source[done : child.start_byte - node.start_byte].decode(errors="replace"))
        pieces.append(_marked(child, assigned, depth + 1))
        done = child.end_byte - node.start_byte
    return "".join([*pieces, source[done:].decode(errors="replace")])


def _tells_nothing(substitution: Node) -> bool:
    inside = list(nodes_in(substitution))
    reads_a_file = any(each.type == "file_redirect" and _text(each).startswith("<") for each in inside)
    commands = [each for each in inside if each.type == "command"]
    return not reads_a_file and all(
        _TELLS_NOTHING.match(_text(each)) or (_FILTERS.match(_text(each)) and _is_fed(each)) for each in commands
    )


def _is_fed(command: Node) -> bool:
    redirects = [each for each in command.children if _is_redirect(each)]
    statement = command
    if statement.parent and statement.parent.type == "pipeline" and statement.prev_named_sibling:
        return _text(statement.prev_named_sibling) not in ("echo", "true")
    # The parser gives the redirections of a list's last command to the whole list.
    while statement.parent and statement.parent.type in ("list", "pipeline") and not statement.next_named_sibling:
        statement = statement.parent
    if statement.parent and statement.parent.type == "redirected_statement":
        redirects += filter(_is_redirect, statement.parent.children)
    return any(re.match(r"0?<(?!\s*/dev/null)", _text(each)) for each in redirects)


def _of_powershell(line: str) -> Iterator[str]:
    inner: list[str] = []

    def mark(found: re.Match[str]) -> str:
        inner.append(found[1])
        return "x" if _TELLS_NOTHING.match(found[1]) else DATA

    line = re.sub(r"(?:\$|(?<=[\s+]))\(([^()]*)\)", mark, line)
    line = re.sub(r"@\{[^{}]*\}", "table", line)
    for text in [line, *inner]:
        for sign, command in re.findall(r"""(\|?)((?:"[^"]*"|'[^']*'|[^;|&(){}\r\n])+)""", text):
            yield re.sub(r"^\s*\$\w+\s*=", "", command) + f" {FED}" * bool(sign)
