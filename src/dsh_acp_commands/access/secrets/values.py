"""Picks the secret values out of a file's text. No I/O.

A value that could be an everyday word, such as `postgres`, is secret only right behind its name, or in its URL.
"""

import io
import json
import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from dsh_acp_commands.access.secrets import shapes

SHORTEST_LINE = 8

# A password can hold an `@` that nobody escaped.
_URL_PASSWORD = re.compile(
    r"""(?<![\w.%+-])((?://)?[\w.%+-]{0,100}):(?!//)([^\s/@]{1,500}+(?:@[^\s/@:"',]{0,100}+){0,5})(?=@)"""
)
_URL_USER = re.compile(r"://([\w-]{16,200})@")
_NAME = re.compile(
    r"""(?<![\w-])(?:<(?P<tag>[\w.-]{2,80})>|define\(\s*['"](?P<constant>\w{2,80})['"],\s*|(?P<name>[\w-]{2,80})"""
    r"""(?:["']?\]?[ \t]*(?:=>|:=|[=:＝：])[ \t]*|" value=|(?<=password)[ \t]+))"""
)
_VALUE = re.compile(r"""(?:"(?P<double>[^"\n]{0,2000})"|'(?P<single>[^'\n]{0,2000})'|["']?(?:Bearer )?[^\s"',;&<]*)""")
_TOKEN = re.compile(r"[\w+=-]{20,}", re.ASCII)
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----((?:(?!-----).){0,20000})", re.DOTALL)
_VARIABLE = re.compile(r"\$(\{[^}]*\}|[A-Z_][A-Z0-9_]*|\(.*\))")


class Value(NamedTuple):
    name: str
    text: str
    behind: str | None = None
    """What stands before it: its name, or the user in a URL. None if it is secret by its look."""


def decoded(data: bytes) -> str:
    """PowerShell's `>>` adds UTF-16 to a file of any encoding."""
    return data.decode(json.detect_encoding(data), errors="replace").replace("\0", "")


def in_dotenv(text: str) -> Iterator[Value]:
    from dotenv.parser import parse_stream  # Most projects have no such file.

    for binding in parse_stream(io.StringIO(text)):
        written = binding.original.string.strip()
        if binding.key and binding.value is not None:
            for reading in _readings(binding.value, written.partition("=")[2].strip()):
                yield from in_setting(binding.key, reading)
            yield from in_credentials("".join(re.findall(r"\s#.*", written)))
        # An old key is often only commented out.
        elif uncommented := re.fullmatch(r"(?:[#;/]+[ \t]*)+((?:export )?\w+[ \t]*=.*)", written):
            yield from in_dotenv(uncommented[1])
        else:  # Programs skip such a line, but the model would read it.
            yield from in_credentials(written)


def _readings(as_python_reads_it: str, written: str) -> set[str]:
    """Returns the value as python-dotenv, Node's dotenv, Compose and a shell each read it."""
    if written.startswith("'"):
        return {as_python_reads_it, written[1:].partition("'")[0]}
    if _VARIABLE.fullmatch(as_python_reads_it):
        return set()
    found = {as_python_reads_it, as_python_reads_it.replace("$$", "$"), as_python_reads_it.strip("`")}
    shorter = [re.sub(r"\$(\w+|\{[^}]*\})", "", as_python_reads_it)]
    if not written.startswith('"'):
        found.add(written.partition("#")[0].strip())
        shorter.append(as_python_reads_it.partition(" ")[0])
    return found | {each for each in shorter if len(each) >= SHORTEST_LINE and not each.isalpha()}


def in_setting(name: str, value: str) -> Iterator[Value]:
    """Judges one line of a .env file, by its name and by the look of its value."""
    yield from in_variable(name, value)
    tokens = _TOKEN.findall(value)
    yield from (Value(name, token) for token in tokens if shapes.looks_random(token))
    if "HOOK" in name.upper():  # Whoever knows a webhook's address can post to it.
        yield from (Value(name, token) for token in tokens if re.search(r"\d", token))


def in_variable(name: str, value: str) -> Iterator[Value]:
    """Judges by the name and by places in a URL, never by the look alone."""
    yield from (each._replace(name=name) for each in _named_in(value))
    if not shapes.is_secret_name(name) or shapes.is_never_secret(value):
        return
    yield Value(name, value, name)
    # A file spells a line break or a quote inside the value with an escape.
    without_field_names = re.sub(r'\\?"[^"\n]{0,100}"\s*:', '"', value)
    for piece in re.split(r"""\\n|[\r\n\\"']""", without_field_names):
        if len(piece) >= SHORTEST_LINE and piece != value and not re.match(r"-----|https?://|[\s\[\]{}:,]", piece):
            yield Value(name, piece, name)


def in_credentials(text: str) -> Iterator[Value]:
    """Serves any format: INI, YAML, JSON, XML, netrc, or a bare token."""
    yield from _named_in(text)
    yield from (Value("token", token) for token in _TOKEN.findall(text) if shapes.looks_random(token))


def in_pgpass(text: str) -> Iterator[Value]:
    for user, password in re.findall(r"(?m)^(?:(?:\\.|[^:\\\n])*:){3}((?:\\.|[^:\\\n])*):([^\r\n]+)", text):
        for spelling in {password, re.sub(r"\\(.)", r"\1", password)}:
            yield Value("password", spelling, user)


def in_any_file(text: str) -> Iterator[Value]:
    """For an ignored file, which may as well be code, a log or somebody's notes."""
    whole = text.strip()
    if (
        re.fullmatch(r"[\w+/=.-]{20,4096}", whole, re.ASCII)
        and shapes.looks_random(whole)
        and not shapes.is_plain(whole)
    ):
        yield Value("key", whole)
    yield from _named_in(text, may_be_code=True)
    yield from (Value("token", token) for token in _TOKEN.findall(text) if _is_surely_a_key(token))
    for body in _PRIVATE_KEY.findall(text):
        lines = re.findall(r"[A-Za-z0-9+/=]{16,}", body.replace("\\n", "\n"))
        yield from (Value("private_key", line) for line in lines)


def in_lines(text: str) -> Iterator[Value]:
    """For a file that is secret as a whole."""
    lines = (line.strip() for line in text.splitlines())
    yield from (Value("line", line) for line in lines if len(line) >= SHORTEST_LINE and not line.startswith("-----"))
    yield from in_credentials(text)


def _is_surely_a_key(token: str) -> bool:
    return shapes.has_a_keys_prefix(token) and bool(re.search(r"\d", token))


def _named_in(text: str, *, may_be_code: bool = False) -> Iterator[Value]:
    if "@" in text:
        for user, password in _URL_PASSWORD.findall(text):
            spellings = () if _VARIABLE.fullmatch(password) else {password, unquote(password)}
            if "//" in user or not may_be_code:
                yield from (Value("password", each, user) for each in spellings)
        yield from (Value("token", user) for user in _URL_USER.findall(text) if shapes.looks_random(user))
    # The search goes on inside a harmless name's value, which can be a URL with a token in its query.
    position = 0
    while found := _NAME.search(text, position):
        position = found.end()
        name = found["name"] or found["tag"] or found["constant"]
        if shapes.is_secret_name(name) and (written := _VALUE.match(text, position)):
            position = written.end()
            yield from (Value(name, each, name) for each in _meant_by(name, written, may_be_code=may_be_code))


def _meant_by(name: str, written: re.Match[str], *, may_be_code: bool) -> set[str]:
    quoted = written["double"] or written["single"]
    value = (quoted or written[0].strip("'\"")).removeprefix("Bearer ")
    is_expression = not quoted and re.search(r"[()\[\]]|^\w+(\.[a-z_]\w*)+$", value)
    # Data calls any field's name a key, and any word a token.
    is_only_a_label = shapes.is_plain(value) and not re.search(r"(?i)pass|pwd|secret|api|密|口令", name)
    if may_be_code and (is_expression or is_only_a_label):
        return set()
    if len(value) <= 3 or value[0] == "{" or shapes.is_never_secret(value):
        return set()
    if _VARIABLE.fullmatch(value) and not written["single"]:
        return set()
    return {value} if quoted else {each for each in (value, value.partition("#")[0]) if len(each) > 3}
