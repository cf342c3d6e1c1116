"""Reads a command line in two ways, which err in opposite directions. No I/O.

`plain_commands` is for `allow` rules, which are a security boundary: it gives the commands of a line only if the line
holds nothing but literal words and the operators between commands. `all_commands` is for `ask` and `deny` rules, which
catch accidents: it gives whatever looks like a command, wherever it stands.
"""

import contextlib
import functools
import re
import shlex
from collections.abc import Callable, Iterable, Iterator

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

MOST_CHARACTERS = 100_000

Split = Callable[[str, bool], Iterable[str]]
"""Takes a line and whether it is PowerShell's, and gives the text of each command in it."""

_OPERATORS = {"&&", "||", "|", ";"}
_SEQUENCES = {"program", "list", "pipeline"}
# The parser only finds the words. That bash takes each for itself is checked here, so a mistake of its own grants
# nothing.
_BARE = r"[\w@%+=:,./*?~^-]"
_LITERAL = re.compile(rf"""(?:{_BARE}|'[^'\0]*'|"[^"$`\\!\0]*")+""")
_PLAIN_POWERSHELL = re.compile(r"""(?:[\w+=:./\\*?~^-]+|'[\w +=:./\\*?~^,-]*'|"[\w +=:./\\*?~^,-]*")""")
_WRAPPERS = {
    "builtin",
    "busybox",
    "command",
    "doas",
    "env",
    "exec",
    "nice",
    "nohup",
    "setsid",
    "stdbuf",
    "sudo",
    "npx",
    "pipx",
    "uv",
    "uvx",
    "poetry",
    "python",
    "python3",
    "time",
    "timeout",
    "xargs",
}
_SHELLS = {"bash", "cmd", "dash", "eval", "powershell", "pwsh", "sh", "zsh"}
_FIND_RUNS = ("-exec", "-execdir", "-ok")
_GIT_OPTIONS_WITH_A_VALUE = {"-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"}


def plain_commands(line: str, *, powershell: bool) -> list[list[str]] | None:
    """None if the line has a substitution, a redirection, a variable, or anything else that is not plain."""
    if len(line) > MOST_CHARACTERS:
        return None
    line = re.sub(r"(?<= )2>&1(?=[ \n;|]|&&|$)", "", line)  # It joins the two outputs, and opens no file.
    if powershell:
        words = re.findall(r"""(?:'[^']*'|"[^"]*"|[^ ])+""", line.strip(" \r\n"))
        is_plain = (
            words and all(map(_PLAIN_POWERSHELL.fullmatch, words)) and words[0][0] not in "'\"" and words[0] != "."
        )
        return [[word.strip("'\"") for word in words]] if is_plain else None
    source = line.encode(errors="replace")
    commands: list[list[str]] = []
    read_to, after_operator = 0, False
    for node in _top_nodes(source):
        gap, text = source[read_to : node.start_byte], source[node.start_byte : node.end_byte].decode()
        if gap.strip(b" \t\n") or (node.type == "command" and commands and not (gap.count(b"\n") or after_operator)):
            return None
        after_operator, read_to = node.type in _OPERATORS, node.end_byte
        if not after_operator:
            if node.type != "command" or not _is_literal(text):
                return None
            commands.append(shlex.split(text))
    return commands if commands and not source[read_to:].strip(b" \t\n") else None


def without_leading_cd(line: str) -> tuple[str, str]:
    """Returns the folder that the line first changes to, or `.`, and the rest of the line."""
    found = re.match(
        r"""\s*cd +([\w./:][\w@%+=:,./-]*|[A-Za-z]:\\[\w.\\-]*|'[^'\0‘’]+'|"[^"$`!\0“”]+") *(?:&&|;)""", line
    )
    return (found[1].strip("'\""), line[found.end() :].lstrip(" ")) if found else (".", line)


def all_commands(line: str, *, powershell: bool, depth: int = 0, split: Split | None = None) -> Iterator[list[str]]:
    """Each starts with its program's bare name. What a wrapper or a shell is told to run is a command too."""
    pieces = (split or _pieces)(line, powershell)
    has_shell_on_input = False
    for words in filter(None, (_words(piece, powershell=powershell) for piece in pieces)):
        starts = list(range(len(words[:12])) if program_of(words[0]) in _WRAPPERS else [0])
        starts += [index + 1 for index, word in enumerate(words[:-1]) if word in _FIND_RUNS]
        for start in starts:
            program, arguments = program_of(words[start]), words[start + 1 :]
            yield [program, *arguments]
            if program == "git":
                yield [program, *_without_git_options(arguments)]
            if program in _SHELLS and depth < 3:
                flag = next((at for at, word in enumerate(arguments) if re.fullmatch(r"-[a-z]*c", word)), -1)
                rest = arguments[flag + 1 :]
                script = " ".join(word for word in rest if program == "eval" or not re.fullmatch(r"[-/][-\w]+", word))
                yield from all_commands(
                    script, powershell=powershell and program != "bash", depth=depth + 1, split=split
                )
                has_shell_on_input |= not script and not powershell
    if has_shell_on_input:
        yield from all_commands("\n".join(_texts_fed_in(line)), powershell=False, depth=depth + 1, split=split)


def _pieces(line: str, powershell: bool) -> Iterable[str]:
    return re.split(r"[;|&(){}\r\n]", line) if powershell else _command_texts(line)


def parsed(line: str) -> Node:
    return Parser(_language()).parse(line.encode(errors="replace")).root_node


def nodes_in(root: Node) -> Iterator[Node]:
    """In the order of the text."""
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.children)


def program_of(word: str) -> str:
    return re.sub(r"\.(exe|cmd|bat)$", "", re.split(r"[/\\]", word)[-1].lower())


@functools.cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())


def _top_nodes(source: bytes) -> Iterator[Node]:
    """The commands and operators in order, or a node of another kind where there is anything else."""
    root = Parser(_language()).parse(source).root_node
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if node.type in _SEQUENCES and not root.has_error:
            waiting += reversed(node.children)
        else:
            yield node


def _is_literal(command: str) -> bool:
    words = _LITERAL.findall(command)
    return (
        bool(words) and not _LITERAL.sub("", command).strip(" \t") and re.fullmatch(r"[\w./+-]+", words[0]) is not None
    )


def _command_texts(line: str) -> Iterator[str]:
    source = line.encode(errors="replace")
    root = parsed(line)
    for node in nodes_in(root):
        if node.type == "command" and (name := node.child_by_field_name("name")):
            yield source[name.start_byte : node.end_byte].decode(errors="replace").replace("\\\n", "")
    if root.has_error:
        yield from re.split(r"[;|&()`\n]", line)


def _texts_fed_in(line: str) -> Iterator[str]:
    """What a here-document or an `echo` can give to a shell that reads its commands from its input."""
    for node in nodes_in(parsed(line)):
        if node.type == "heredoc_body" and node.text:
            yield node.text.decode(errors="replace")
    for words in (_words(text, powershell=False) for text in _command_texts(line)):
        if words[:1] in (["echo"], ["printf"]):
            yield " ".join(words[1:])


def _words(text: str, *, powershell: bool) -> list[str]:
    with contextlib.suppress(ValueError):
        words = shlex.split(text[:MOST_CHARACTERS], posix=not powershell)
        return (
            [word.strip("'\"") for word in words]
            if powershell
            else [each for word in words for each in _unbraced(word)]
        )
    return text.split()


def _unbraced(word: str) -> list[str]:
    """Expands the first pair of braces, as in `{.git,build}`. A script in quotes is left whole."""
    found = None if " " in word else re.search(r"\{([^{}]*,[^{}]*)\}", word)
    return [word.replace(found[0], part, 1) for part in found[1].split(",")] if found else [word]


def _without_git_options(arguments: list[str]) -> list[str]:
    index = 0
    while index < len(arguments) and arguments[index].startswith("-"):
        index += 2 if arguments[index] in _GIT_OPTIONS_WITH_A_VALUE else 1
    return arguments[index:]
