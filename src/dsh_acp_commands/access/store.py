"""One project's file of rules, folders and check. A stored format: docs/formats.md describes it."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

from dsh_acp_commands.access.rules import Access
from dsh_acp_commands.disk import folders
from dsh_acp_commands.disk.atomic import write_atomically

_MOST_BYTES = 1024 * 1024
_LOCK_SECONDS = 10


class RulesUnusable(Exception):
    """The file grants nothing, and is left as it is. The message names it, the cause and the next step."""


class AccessFile:
    def __init__(self, project_folders: Sequence[str]) -> None:
        self._folders, self.project = project_folders, Path(project_folders[0])
        self.path = folders.state() / "access" / f"{folders.project_key(project_folders[0])}.json"

    def read(self) -> Access:
        """Afresh each time, so that a change holds at once in every thread and window."""
        try:
            with self.path.open("rb") as file:
                saved = file.read(_MOST_BYTES)
        except (FileNotFoundError, NotADirectoryError):
            return Access.model_construct()
        except OSError as error:
            raise RulesUnusable(f"{self.path} cannot be read ({error.strerror}). Correct its permissions") from None
        self._refuse_if_writable()
        try:
            document = json.loads(saved)
            if isinstance(document["version"], int) and document["version"] > 2:
                raise RulesUnusable(f"{self.path} is from a newer dsh-acp-commands. Upgrade, or delete that file")
            # Version 2 only adds fields to version 1.
            return Access.model_validate(
                document | {"version": 2} if document["version"] == 1 else document, extra="forbid"
            )
        except json.JSONDecodeError as error:
            problem = f"line {error.lineno}: {error.msg}"
        except UnicodeError:
            problem = "it is not saved as UTF-8"
        except (ValueError, LookupError, TypeError, RecursionError):
            problem = "it has a missing, unknown or wrong field"
        raise RulesUnusable(f"{self.path} is damaged ({problem}). Correct it, or delete it")

    def change(self, edit: Callable[[Access], Access]) -> Access:
        from filelock import FileLock  # Not for start-up to import.

        self._refuse_if_writable()
        try:
            with FileLock(self.path.with_suffix(".lock"), timeout=_LOCK_SECONDS):
                access = edit(self.read()).replacing(project=self._folders[0])
                text = access.model_dump_json(indent=2, exclude_none=True)
                write_atomically(self.path.resolve(), f"{text}\n".encode())
        except (OSError, ValueError) as error:
            raise RulesUnusable(f"{self.path} cannot be written ({getattr(error, 'strerror', error)})") from None
        return access

    def _refuse_if_writable(self) -> None:
        if folder := next(filter(self.path.resolve().is_relative_to, self._folders), None):
            raise RulesUnusable(f"{self.path} lies in {folder}, where the model could change it. Open a smaller folder")
