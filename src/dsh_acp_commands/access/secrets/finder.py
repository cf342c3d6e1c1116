"""Knows which files and values are secret for one thread. Blocking.

A value stays secret after it has left its file, and after git has begun to track that file, because the model can
bring about both.
"""

import collections
import contextlib
import itertools
import json
import os
import re
import stat
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from dsh_acp_commands.access.rules import Access
from dsh_acp_commands.access.secrets import places, values
from dsh_acp_commands.access.secrets.values import Value
from dsh_acp_commands.disk.landmarks import Landmarks, is_dotenv
from dsh_acp_commands.disk.paths import real
from dsh_acp_commands.disk.stamps import stamp_at
from dsh_acp_commands.disk.users_git import UsersGit
from dsh_acp_commands.dsh.values import Withheld
from dsh_acp_commands.view.for_model import notice
from dsh_acp_commands.view.markdown import short_path

MOST_BYTES = 1024 * 1024
MOST_FILES_IN_A_FOLDER = 1000

Reader = Callable[[str], Iterable[Value]]


def _placeholder(name: str) -> str:
    """The plugin knows one in a call only if its name is short and plain."""
    plain = re.split(r"[^\w.-]", name)[-1][-80:]
    return f"[secret withheld: {plain or 'value'}]"


class SecretFinder:
    def __init__(self, project: Path, landmarks: Landmarks, git: UsersGit, settings: Mapping[str, str]) -> None:
        """`settings` are variables that we were given: our environment, and the settings of MCP servers."""
        self._project, self._landmarks, self._git, self._lock = project, landmarks, git, threading.Lock()
        self._credentials = [*places.stored_keys(), *places.credential_files()]
        self._closed_folders = places.closed_folders()
        self._stamps: dict[tuple[Path, Reader], object] = {}
        self._values: dict[Path, set[Value]] = collections.defaultdict(set)
        self._dotenvs: set[Path] = set()
        # A long number or name in the environment is no secret unless its variable's name says so.
        found = (each for name, value in settings.items() for each in values.in_setting(name, value))
        self._given = {
            each
            for each in found
            if each.after is None
            and each.text == settings[each.name]
            and re.search("KEY|TOKEN|SECRET|PASSWORD|AUTH", each.name.upper())
        }

    def look(self, access: Access, *, everywhere: bool, named: Iterable[Path] = ()) -> list[Withheld]:
        """Returns all that is to be withheld. `named` are paths that a call has mentioned."""
        with self._lock:
            nearby = [*self._landmarks.at_the_top(), *named]
            found = self._landmarks.everywhere(may_be_late=True) if everywhere else []
            self._dotenvs.update(path for path in [*nearby, *found] if is_dotenv(path.name))
            for path in self._dotenvs:
                self._read(path, values.in_dotenv)
            for paths, reader in (
                (self._credentials, values.in_credentials),
                (places.private_keys(), values.in_lines),
                (self._paths(access.hidden), values.in_lines),
            ):
                for path in paths:
                    if os.access(path, os.F_OK):  # Few of them exist, and this way of asking raises no error.
                        self._read(path, reader)
            return self._withheld(access)

    def learn_unsaved(self, path: Path, text: str) -> None:
        """The editor's text can hold a secret that is not on the disk yet."""
        if is_dotenv(path.name):
            with self._lock:
                self._take(path, values.in_dotenv, text)

    def is_closed(self, path: Path, access: Access) -> bool:
        """Whether the file tools must leave this real path alone."""
        if any(map(path.is_relative_to, self._paths(access.shown))):
            return False
        closed = [*self._paths(access.hidden), *self._closed_folders, *places.private_keys(), *self._credentials]
        names, holders = set(path.parts), {path, *path.parents}
        return any(
            Path(real(each)) in holders
            for each in closed
            if each.name in names or (os.access(each, os.F_OK) and each.is_symlink())
        ) or not holders.isdisjoint(closed)

    def masked(self, access: Access, project_folders: Sequence[str]) -> list[str]:
        """What the sandbox is to hide. Nothing of the project is, or git would take it for an emptied file."""
        paths = [*places.stored_keys(), *places.private_keys(), *self._closed_folders, *self._paths(access.hidden)]
        open_to_it = [*self._paths(access.shown), *map(Path, project_folders)]
        found = [Path(real(path)) for path in paths if os.path.lexists(path)]
        return [
            str(path)
            for path in found
            if not any(map(path.is_relative_to, open_to_it))
            and not any(each.is_relative_to(path) for each in open_to_it)
        ]

    def _paths(self, names: Iterable[str]) -> list[Path]:
        return [self._project / name for name in names]

    def _read(self, path: Path, reader: Reader) -> None:
        with contextlib.suppress(OSError):
            facts = path.stat()
            if stat.S_ISDIR(facts.st_mode) and reader is not values.in_dotenv:
                for inner in itertools.islice(filter(Path.is_file, path.rglob("*")), MOST_FILES_IN_A_FOLDER):
                    self._read(inner, reader)
            stamp = stamp_at(path)
            if stat.S_ISREG(facts.st_mode) and self._stamps.get((path, reader)) != stamp:
                with path.open("rb") as file:
                    data = file.read(MOST_BYTES)
                self._take(path, reader, data.decode(json.detect_encoding(data), errors="replace"))
                self._stamps[path, reader] = stamp

    def _take(self, path: Path, reader: Reader, text: str) -> None:
        known = self._values[Path(real(path))]
        found = set(reader(text)) - known
        if found and reader is values.in_dotenv:
            found -= self._committed_beside(path, is_known=bool(known))
        known |= found

    def _committed_beside(self, path: Path, *, is_known: bool) -> set[Value]:
        """Returns the values of the file as it is committed, and those of its committed templates."""
        tracked = (self._git.ask(path.parent, "ls-tree", "-z", "--name-only", "HEAD") or "").split("\0")
        public = [name for name in tracked if "env" in name.lower() and not is_dotenv(name)]
        if path.name in tracked and not is_known:
            public.append(path.name)
        texts = (self._git.ask(path.parent, "cat-file", "blob", f"HEAD:./{name}") or "" for name in public)
        return {value for text in texts for value in values.in_dotenv(text[:MOST_BYTES])}

    def _withheld(self, access: Access) -> list[Withheld]:
        shown, hidden = self._paths(access.shown), self._paths(access.hidden)
        for path in [path for path, reader in self._stamps if reader is values.in_lines and ".ssh" not in path.parts]:
            if not any(map(path.is_relative_to, hidden)):  # The user has taken it off the list.
                self._values.pop(Path(real(path)), None)
                self._stamps = {key: stamp for key, stamp in self._stamps.items() if key[0] != path}
        sources: dict[Path | None, set[Value]] = {None: self._given} | dict(self._values)
        allowed = {
            each.text for path, found in self._values.items() if any(map(path.is_relative_to, shown)) for each in found
        }
        by_value = {
            (each.text, each.after): (path, each)
            for path, found in sources.items()
            for each in sorted(found, key=lambda each: each.name.isupper())
        }
        return [
            Withheld(
                text=each.text,
                after=each.after,
                placeholder=_placeholder(each.name),
                advice=self._advice(path),
            )
            for path, each in sorted(by_value.values(), key=lambda pair: (-len(pair[1].text), pair[1].text))
            if each.text not in allowed
        ]

    def _advice(self, path: Path | None) -> str:
        how = (
            f"If you need one, ask the user to type `/access read {short_path(path, self._project)}`."
            if path
            else "They come from the editor's own settings. If you need one, ask the user."
        )
        return notice(
            "Secret values were replaced with `[secret withheld: …]` in what you read. The files still hold the real "
            f"ones, and programs can use them. Never write such a placeholder anywhere. {how}"
        )
