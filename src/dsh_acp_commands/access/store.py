"""One project's file of rules, folders, check and linter. A stored format: docs/formats.md describes it.

All work trees of a repository share the file of its main checkout.
"""

import contextlib
import json
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from dsh_acp_commands.access.rules import Access
from dsh_acp_commands.disk import folders
from dsh_acp_commands.disk.atomic import write_atomically
from dsh_acp_commands.disk.checkouts import in_linked_worktrees, in_main_checkout
from dsh_acp_commands.view.markdown import code

_MOST_BYTES = 1024 * 1024
_LOCK_SECONDS = 10
_QUOTED = r'"(?:[^"\\\n]|\\.)+"'
_NOTHING_SET = Access.model_construct()


class RulesUnusable(Exception):
    """The file grants nothing, and is left as it is. The message names it, the cause and the next step."""


class AccessFile:
    def __init__(self, project_folders: Sequence[str]) -> None:
        self._folders, self.project = project_folders, Path(project_folders[0])
        self.owner = in_main_checkout(self.project)
        self.path = _file_of(self.owner)
        self._earlier = {_file_of(folder): folder for folder in in_linked_worktrees(self.project)}
        self.conflicts: list[str] = []
        """What a merge could not keep, in Markdown. Whoever tells the user takes it out."""

    def take_in(self, folder: Path) -> None:
        """Merges in what the project had under that name, at the next reading."""
        self._earlier = self._earlier | {_file_of(folder): folder}

    def read(self) -> Access:
        """Afresh each time, so that a change holds at once in every thread and window."""
        access = self._read(self.path)
        return self.change(lambda merged: merged) if self._not_yet_in(access) else access

    def change(self, edit: Callable[[Access], Access]) -> Access:
        from filelock import FileLock  # Not for start-up to import.

        self._refuse_if_writable()
        try:
            with FileLock(self.path.with_suffix(".lock"), timeout=_LOCK_SECONDS):
                access = edit(self._with_earlier(self._read(self.path))).replacing(project=str(self.owner))
                text = access.model_dump_json(indent=2, exclude_none=True)
                write_atomically(self.path.resolve(), f"{text}\n".encode())
        except (OSError, ValueError) as error:
            raise RulesUnusable(f"{self.path} cannot be written ({getattr(error, 'strerror', error)})") from None
        self.copy_hidden(access)
        return access

    def copy_hidden(self, access: Access) -> None:
        """Keeps the hidden files' names apart too, for when the file cannot be read."""
        copy = self.path.with_suffix(".hidden")
        text = json.dumps({"version": 1, "hidden": access.hidden}).encode()
        with contextlib.suppress(OSError):
            if not access.hidden:
                copy.unlink(missing_ok=True)
            elif not copy.exists() or copy.read_bytes() != text:
                write_atomically(copy, text)

    def hidden_despite_damage(self) -> list[str]:
        """Returns the names in that copy, and those that can still be made out in the file itself."""
        names: list[str] = []
        for path in (self.path.with_suffix(".hidden"), self.path):
            with contextlib.suppress(OSError), path.open("rb") as file:
                saved = file.read(_MOST_BYTES)
                names += _hidden_in(saved.decode(json.detect_encoding(saved), errors="replace"))
        return names

    def _not_yet_in(self, access: Access) -> list[Path]:
        return [
            path for path in self._earlier if path != self.path and path.stem not in access.merged and path.exists()
        ]

    def _with_earlier(self, access: Access) -> Access:
        for path in self._not_yet_in(access):
            earlier = self._read(path)
            access = access.with_those_of(earlier.replacing(merged=[*earlier.merged, path.stem]))
            if earlier.check not in (None, access.check):
                self.conflicts.append(
                    f"**{code(str(self._earlier[path]))} had a check of its own,** {code(earlier.check or '')}. It now "
                    f"shares this project's, {code(access.check or '')}. `/check COMMAND` sets the one that you want."
                )
        return access

    def _read(self, path: Path) -> Access:
        try:
            with path.open("rb") as file:
                saved = file.read(_MOST_BYTES)
        except (FileNotFoundError, NotADirectoryError):
            return _NOTHING_SET
        except OSError as error:
            raise RulesUnusable(f"{path} cannot be read ({error.strerror}). Correct its permissions") from None
        self._refuse_if_writable()
        return _parsed(saved, path)

    def _refuse_if_writable(self) -> None:
        if folder := next(filter(self.path.resolve().is_relative_to, self._folders), None):
            raise RulesUnusable(f"{self.path} lies in {folder}, where the model could change it. Open a smaller folder")


def _file_of(folder: Path) -> Path:
    return folders.state() / "access" / f"{folders.project_key(folder)}.json"


def _hidden_in(damaged: str) -> Iterator[str]:
    for listed in re.findall(rf'"hidden"[\s:]*\[?((?:[\s,]*{_QUOTED})*)(?!\s*:)', damaged):
        for quoted in re.findall(_QUOTED, listed):
            try:
                yield json.loads(quoted)
            except ValueError:  # A Windows path that was typed with single backslashes.
                yield quoted[1:-1]


def _parsed(saved: bytes, path: Path) -> Access:
    try:
        document = json.loads(saved)
        if isinstance(document["version"], int) and document["version"] > 3:
            raise RulesUnusable(f"{path} is from a newer dsh-acp-commands. Upgrade, or delete that file")
        # Each version only adds fields to the one before.
        is_older = document["version"] in (1, 2)
        return Access.model_validate(document | {"version": 3} if is_older else document, extra="forbid")
    except json.JSONDecodeError as error:
        problem = f"line {error.lineno}: {error.msg}"
    except UnicodeError:
        problem = "it is not saved as UTF-8"
    except (ValueError, LookupError, TypeError, RecursionError):
        problem = "it has a missing, unknown or wrong field"
    raise RulesUnusable(f"{path} is damaged ({problem}). Correct it, or delete it")
