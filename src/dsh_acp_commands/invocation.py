"""How this program is run, for an editor's entry and for the commands that our messages give."""

import functools
import os
import re
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path

NAME = "dsh-acp-commands"
IS_ARCHIVE = hasattr(sys, "frozen")


def program() -> list[str]:
    """It works whatever the PATH."""
    if IS_ARCHIVE:
        return [sys.executable]
    script = Path(sysconfig.get_path("scripts"), NAME + (".exe" if sys.platform == "win32" else ""))
    # -P: a project's own json.py must not be imported in place of Python's.
    return [str(script)] if script.is_file() else [sys.executable, "-P", "-m", "dsh_acp_commands"]


def command(*arguments: str) -> str:
    """In backticks, as the user can paste it into a terminal."""
    return f"`{to_paste([*_typed_program(), *arguments])}`"


def windows_program(name: str) -> Path:
    """Windows would look for a bare name in the project first."""
    return Path(os.environ.get("SYSTEMROOT", "C:/Windows"), "System32", name)


def to_paste(words: Sequence[str]) -> str:
    return for_powershell(words) if sys.platform == "win32" else shlex.join(words)


def as_argument(word: str) -> str:
    """For the shell that dsh runs commands in."""
    return _quoted_for_powershell(word) if sys.platform == "win32" else shlex.quote(word)


def _quoted_for_powershell(word: str) -> str:
    is_plain = re.fullmatch(r"[\w:\\/][\w.:\\/-]*|-[\w-]+", word)
    return word if is_plain else "'" + re.sub("(['‘’])", r"\1\1", word) + "'"


def for_powershell(words: Sequence[str]) -> str:
    line = " ".join(map(_quoted_for_powershell, words))
    return f"& {line}" if line.startswith("'") else line


@functools.cache
def _typed_program() -> list[str]:
    """Our own folder may be on the PATH only for us, as under uvx. A link to it from elsewhere is the user's."""
    own, found = program(), shutil.which(NAME)
    is_linked = found and Path(found).is_absolute() and Path(found) != Path(own[0]) and Path(found).samefile(own[0])
    return [NAME] if is_linked else own
