"""What `login` last wrote of a server's models, so that the next can tell it from what the user wrote by hand.

A stored format: docs/formats.md describes it. Where it is damaged, every value counts as the user's.
"""

import contextlib
from pathlib import Path
from typing import Any, Literal

from dsh_acp_commands.disk import folders
from dsh_acp_commands.disk.atomic import write_atomically
from dsh_acp_commands.dsh.values import Record
from dsh_acp_commands.signin.servers.settings import Entries


class _Written(Record):
    version: Literal[1] = 1
    models: dict[str, dict[str, Any]]


def read(provider: str) -> Entries | None:
    try:
        return _Written.model_validate_json(_path(provider).read_bytes()).models
    except FileNotFoundError:
        return None
    except (OSError, ValueError):
        return {}


def write(provider: str, models: Entries) -> None:
    with contextlib.suppress(OSError):
        write_atomically(_path(provider), _Written(models=models).model_dump_json(indent=2).encode())


def _path(provider: str) -> Path:
    return folders.dsh_home() / "dsh-acp-commands" / "servers" / f"{provider.encode().hex()}.json"
