"""Knows which files and values are secret for one thread. Blocking.

A value stays secret after it has left its file, and after git has begun to track that file, because the model can
bring about both.
"""

import collections
import contextlib
import os
import re
import stat
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from dsh_acp_commands.access.origin import OriginFinder
from dsh_acp_commands.access.rules import Access
from dsh_acp_commands.access.secrets import hidden, ignored, places, shapes, values, variables
from dsh_acp_commands.access.secrets.committed import CommittedWords
from dsh_acp_commands.access.secrets.values import Value
from dsh_acp_commands.disk.checkouts import folders_above
from dsh_acp_commands.disk.landmarks import Landmarks, is_dotenv
from dsh_acp_commands.disk.paths import real
from dsh_acp_commands.disk.stamps import stamp_at
from dsh_acp_commands.disk.users_git import UsersGit
from dsh_acp_commands.dsh.place_values import Withheld
from dsh_acp_commands.view.for_model import notice
from dsh_acp_commands.view.markdown import short_path

MOST_BYTES = 1024 * 1024
_MOST_VALUES_OF_AN_IGNORED_FILE = 100
_ALWAYS_LOOKED_AT = 50

Reader = Callable[[str], Iterable[Value]]
Sources = dict[Path | None, set[Value]]
"""The values of each file. Those of the editor's settings have none."""


def _placeholder(name: str) -> str:
    """The plugin knows one in a call only if its name is short and plain."""
    plain = re.split(r"[^\w.-]", name)[-1][-80:]
    return f"[secret withheld: {plain or 'value'}]"


class SecretFinder:
    def __init__(
        self, roots: Sequence[Path], landmarks: Landmarks, git: UsersGit, origin: OriginFinder, given: Mapping[str, str]
    ) -> None:
        """`given` are our environment, and the settings of MCP servers."""
        self._project = roots[0]
        self._landmarks = landmarks
        self._git = git
        self._lock = threading.Lock()
        self._ignored = ignored.IgnoredFiles(roots, landmarks, git)
        self._committed = CommittedWords(origin, git)
        self._credentials = [*places.stored_keys(), *places.credential_files()]
        self._closed_folders = places.closed_folders()
        self._stamps: dict[Path, object] = {}
        self._dotenvs: set[Path] = set()
        self._next_full_look = 0.0
        of_settings = variables.secrets_among(given)
        keys = {each for each in of_settings if each.name.upper().endswith("API_KEY")}
        self._of_project: Sources = collections.defaultdict(set, {None: of_settings - keys})
        """These may turn out to be words that the project has committed."""
        self._of_user: Sources = collections.defaultdict(set, {None: keys})
        self._hidden: tuple[object, hidden.Hidden] = [], hidden.Hidden({}, [])
        self._last: tuple[object, list[Withheld]] = None, []

    def look(self, access: Access, *, everywhere: bool, named: Sequence[Path] = ()) -> list[Withheld]:
        """Returns all that is to be withheld. `named` are files that a call has mentioned."""
        with self._lock:
            nearby = [*self._landmarks.at_the_top(), *named]
            found = self._landmarks.everywhere(may_be_late=True) if everywhere else self._above_the_project()
            self._dotenvs.update(path for path in [*nearby, *found] if is_dotenv(path.name))
            for path in self._dotenvs:
                self._read(path, values.in_dotenv, self._of_project)
            self._look_at_the_users_own(access)
            if everywhere:
                self._look_at_ignored_files(named)
            else:
                self._ignored.distrust_the_listing()
                self._next_full_look = 0
            # Values only ever come, so their number tells whether any has.
            counts = [sum(map(len, each.values())) for each in (self._of_project, self._of_user)]
            facts = counts, self._hidden[0], access.shown, access.variables
            if facts != self._last[0]:
                self._last = facts, self._withheld(access)
            return self._last[1]

    def learn_unsaved(self, path: Path, text: str) -> None:
        """The editor's text can hold a secret that is not on the disk yet."""
        with self._lock:
            if is_dotenv(path.name):
                self._of_project[Path(real(path))].update(values.in_dotenv(text))
            elif path in self._stamps and len(text) <= ignored.MOST_BYTES:
                self._of_project[Path(real(path))].update(self._in_ignored_file(text))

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

    def _above_the_project(self) -> list[Path]:
        """Returns the landmarks between a package and the top of its repository."""
        return Landmarks(folders_above(self._project)).at_the_top()

    def _look_at_the_users_own(self, access: Access) -> None:
        # Few of them exist, and this way of asking raises no error.
        for path in hidden.files_in(each for each in self._credentials if os.access(each, os.F_OK)):
            self._read(path, values.in_pgpass if "pgpass" in path.name else values.in_credentials, self._of_user)
        for path in places.private_keys():
            self._read(path, values.in_lines, self._of_user)
        files = hidden.files_in(self._paths(access.hidden))
        stamps = [(path, stamp_at(path)) for path in files]
        if stamps != self._hidden[0]:
            before = self._hidden[1].by_file
            now = hidden.read(files)
            # What has left a file that is still hidden stays secret, as far as there is room.
            for path in before:
                if any(map(path.is_relative_to, self._paths(access.hidden))) and len(before[path]) < hidden.MOST_VALUES:
                    now.by_file[path] = before[path] | now.by_file.get(path, set())
            self._hidden = stamps, now

    def _look_at_ignored_files(self, named: Sequence[Path]) -> None:
        """Where there are many, all are looked at for only a twentieth of the time."""
        listed = self._ignored.listed()
        began = time.monotonic()
        is_full = began >= self._next_full_look
        new = [path for path in named if path not in self._stamps]
        wanted = [
            *(listed if is_full else listed[:_ALWAYS_LOOKED_AT]),
            *(path for path in named if path in self._stamps),
            *(set(new).intersection(listed) if new and not is_full else ()),
            *self._ignored.among(new),
        ]
        for path in wanted:
            if path not in self._dotenvs:
                reader = values.in_dotenv if is_dotenv(path.name) else self._in_ignored_file
                self._read(path, reader, self._of_project, most_bytes=ignored.MOST_BYTES)
        if is_full and len(listed) > _ALWAYS_LOOKED_AT:
            self._next_full_look = time.monotonic() + min(20 * (time.monotonic() - began), 10)

    def _in_ignored_file(self, text: str) -> list[Value]:
        whole = text.strip()
        could_be_an_id = re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", whole)
        if could_be_an_id and "commit" in self._git.words(self._project, "cat-file", "--batch-check", given=whole):
            return []
        return list(dict.fromkeys(values.in_any_file(text)))[:_MOST_VALUES_OF_AN_IGNORED_FILE]

    def _read(self, path: Path, reader: Reader, into: Sources, most_bytes: int | None = None) -> None:
        """With `most_bytes`, a larger file or a binary one is passed over."""
        stamp = stamp_at(path)
        if stamp is None or self._stamps.get(path) == stamp:
            return
        self._stamps[path] = stamp
        with contextlib.suppress(OSError):
            facts = path.stat()
            if not stat.S_ISREG(facts.st_mode) or (most_bytes and facts.st_size > most_bytes):
                return
            with path.open("rb") as file:
                text = values.decoded(file.read(MOST_BYTES))
            if not (most_bytes and re.search(r"[\x01-\x08]", text[:1000])) and (found := set(reader(text))):
                into[Path(real(path))] |= found

    def _withheld(self, access: Access) -> list[Withheld]:
        let_through = {Value(name, os.environ[name]) for name in access.variables if os.environ.get(name)}
        strict = [*self._of_user.items(), *self._hidden[1].by_file.items(), (None, let_through)]
        self._committed.look_up(
            each.text for found in self._of_project.values() for each in found if shapes.is_plain(each.text)
        )
        shown = self._paths(access.shown)
        allowed = {
            each.text
            for path, found in [*self._of_project.items(), *strict]
            if path and any(map(path.is_relative_to, shown))
            for each in found
        }
        by_value: dict[tuple[str, str | None], Withheld] = {}
        for sources, committed in ((self._of_project.items(), self._committed.files_with), (strict, {})):
            for path, found in sources:
                advice = self._advice(path)
                for value in sorted(found, key=lambda each: (each.name.isupper(), each.name)):
                    if value.text not in allowed and (each := _as_withheld(value, advice, committed)):
                        by_value[each.text, each.after] = each
        return sorted(by_value.values(), key=lambda each: (-len(each.text), each.text, each.after or ""))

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


def _as_withheld(value: Value, advice: str, committed: Mapping[str, list[str]]) -> Withheld | None:
    is_a_word = value.text in committed or not shapes.is_distinctive(value.text)
    if value.behind is None and value.text in committed:
        return None
    return Withheld(
        text=value.text,
        after=value.behind if is_a_word else None,
        readable_in=committed.get(value.text, []),
        placeholder=_placeholder(value.name),
        advice=advice,
    )
