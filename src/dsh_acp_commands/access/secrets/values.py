"""Picks the secret values out of a file's text. No I/O.

A value that could be an everyday word, such as `postgres`, is secret only right after its name, or in its URL.
"""

import io
import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

SHORTEST_LINE = 8

_SECRET_NAME = re.compile(
    r"(KEY|TOKEN|SECRET|PASS(WORD|WD|PHRASE|CODE)?|PWD|PW|CREDENTIAL|AUTH|AUTHORIZATION|SALT|PEPPER|COOKIE|MNEMONIC|"
    r"^SIG(NATURE)?|密码|密钥|秘钥|令牌|口令)S?\d*(_|$)"
)
_HARMLESS_NAME = re.compile(
    r"PUBLISHABLE|^PUBLIC_KEY|^GIT_CONFIG_KEY|^(OLD)?PWD$|_(URL|URI|ENDPOINT|PATH|FILE|DIR|SOCK|HOST|PORT|DOMAIN|NAME|USER|USERNAME|"
    r"TTL|EXPIRES?|EXPIRY|EXPIRATION|IN|TIMEOUT|LENGTH|ENABLED|ALGORITHM|TYPE|METHOD|MODE|PROVIDER|PREFIX|HEADER|MODEL)$"
)
# A password can hold an `@` that nobody escaped.
_URL_PASSWORD = re.compile(
    r"""(?<![\w.%+-])([\w.%+-]{0,100}:)(?!//)([^\s/@]{1,500}+(?:@[^\s/@:"',]{0,100}+){0,5})(?=@)"""
)
_NAME = re.compile(r"""(?<![\w-])([\w-]{2,80})["']?(?:[ \t]*[=:＝：][ \t]*|(?<=password)[ \t]+)["']?(?:Bearer )?""")
_VALUE = re.compile(r"""[^\s"',;&]*""")
_TOKEN = re.compile(r"[\w+=-]{20,}", re.ASCII)


class Value(NamedTuple):
    name: str
    text: str
    after: str | None = None
    """For an everyday word, the name behind which alone it is secret."""


def in_dotenv(text: str) -> Iterator[Value]:
    from dotenv.parser import parse_stream  # Most projects have no such file.

    # An old key is often only commented out.
    uncommented = re.sub(r"^[ \t]*#+[ \t]*(?=(export )?\w+=)", "", text, flags=re.MULTILINE)
    for binding in parse_stream(io.StringIO(uncommented)):
        if binding.key and binding.value:
            yield from in_setting(binding.key, binding.value)
        elif binding.value is None:  # Programs skip such a line, but the model would read it.
            yield from in_credentials(binding.original.string)


def in_setting(name: str, value: str) -> Iterator[Value]:
    """Judges one variable, by its name and by the look of its value."""
    if _is_secret_name(name) and not re.fullmatch(
        r"(?i:true|false|yes|no|on|off|none|null)|\d{1,3}|\$\{?\w+\}?", value
    ):
        yield Value(name, value, None if _is_distinctive(value) else name)
        # The file spells a line break or a quote inside the value with an escape.
        pieces = re.split(r"""[\r\n\\"']""", value)
        yield from (
            Value(name, piece)
            for piece in pieces
            if len(piece) >= SHORTEST_LINE and piece != value and not piece.startswith("-----")
        )
    else:
        yield from (each._replace(name=name) for each in in_credentials(value))
        if "HOOK" in name.upper():  # Whoever knows a webhook's address can post to it.
            yield from (Value(name, token) for token in _TOKEN.findall(value) if re.search(r"\d", token))


def in_credentials(text: str) -> Iterator[Value]:
    """Serves any format: INI, YAML, JSON, netrc, or a bare token."""
    for user, password in _URL_PASSWORD.findall(text):
        for spelling in {password, unquote(password)} if not password.startswith("$") else ():
            yield Value("password", spelling, None if _is_distinctive(spelling) else user.rstrip(":"))
    for name, value in _pairs_with_secret_names(text):
        if len(value) > 3 and value[0] not in "${" and value.lower() not in ("true", "false"):
            yield Value(name, value, None if _is_distinctive(value) else name)
    yield from (Value("token", token) for token in _TOKEN.findall(text) if _looks_random(token))


def in_lines(text: str) -> Iterator[Value]:
    """For a file that is secret as a whole."""
    lines = (line.strip() for line in text.splitlines())
    yield from (Value("line", line) for line in lines if len(line) >= SHORTEST_LINE and not line.startswith("-----"))
    yield from in_credentials(text)


def _pairs_with_secret_names(text: str) -> Iterator[tuple[str, str]]:
    """The search goes on inside a harmless name's value, which can be a URL with a token in its query."""
    position = 0
    while name := _NAME.search(text, position):
        position = name.end()
        if _is_secret_name(name[1]) and (value := _VALUE.match(text, position)):
            position = value.end()
            yield name[1], value[0]


def _is_secret_name(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[-.]", "_", name).upper()
    return bool(_SECRET_NAME.search(words)) and not _HARMLESS_NAME.search(words)


def _is_distinctive(value: str) -> bool:
    return len(value) >= (12 if value.isalpha() else 8 if value.isdigit() else 6)


def _looks_random(token: str) -> bool:
    """A model's name or a UUID is long too, but has no long run of mixed letters and digits."""
    runs = re.findall(r"[A-Za-z0-9]{16,}", token)
    return bool(re.match(r"sk-|gh[opsu]_|github_pat_|xox[abp]-|glpat-", token)) or any(
        re.search(r"\d", run) and re.search(r"[A-Za-z]", run) for run in runs
    )
