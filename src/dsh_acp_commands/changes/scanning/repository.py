"""What the user's repository ignores, and where its HEAD is.

git is asked, and each answer is kept for as long as the files behind it have the same stamps, so that most scans start
no program. Nothing that the repository configures is ever run. Paths are plain text here, because making a `Path` for
each stamp costs more than taking it.
"""

import contextlib
import os
import time
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from dsh_acp_commands.changes.store.git import Git
from dsh_acp_commands.disk import folders
from dsh_acp_commands.disk.checkouts import as_git_finds_it
from dsh_acp_commands.disk.stamps import stamp_at
from dsh_acp_commands.disk.users_git import UsersGit

_MOST_BYTES = 32 * 1024 * 1024
# Settings can come from any included file, whose stamps we do not follow.
_SETTINGS_SECONDS = 60

T = TypeVar("T")


class Repository:
    """A folder with no repository counts as an empty one, so that its .gitignore files hold."""

    def __init__(self, git: Git, users_git: UsersGit, top: Path) -> None:
        self.top, self._git, self._users_git = top, git, users_git
        self._answers: dict[str, tuple[object, Any]] = {}
        self._users_folder = folders.named_by("XDG_CONFIG_HOME", ".config") / "git"
        self._users_settings = [str(Path.home() / ".gitconfig"), str(self._users_folder / "config")]

    def head(self) -> str | None:
        """Returns the commit, or `-` before the first, and then the branch if there is one."""
        if not (found := self._folders()):
            return None
        own, common = found
        stamps = [stamp_at(f"{folder}/{name}") for folder in found for name in ("HEAD", "reftable/tables.list")]
        branch = self._kept("branch", stamps, lambda: self._line("symbolic-ref", "-q", "HEAD"))
        stamps = [*stamps, *map(stamp_at, (f"{common}/{branch}", f"{common}/packed-refs", f"{own}/logs/HEAD"))]
        commit = self._kept("commit", stamps, lambda: self._line("rev-parse", "-q", "--verify", "HEAD"))
        return f"{commit or '-'} {branch.removeprefix('refs/heads/')}".strip()

    def rules_digest(self, start: Path) -> int:
        """Returns a number that changes with what is ignored in `start`. The .gitignore files in it do not count."""
        above, found = start.parents[: len(start.parts) - len(self.top.parts)], self._folders()
        rules = [*(_text(f"{each}/.gitignore") for each in above), self._other_rules(found)]
        index = found and stamp_at(f"{found[0]}/index")
        tracked = self._kept("tracked", (index, rules), lambda: sorted(self._tracked_but_matched()))
        return zlib.crc32(ascii([rules, tracked]).encode())

    def ignored_among(self, paths: Sequence[str]) -> set[str]:
        start = len(os.path.join(self.top, ""))  # noqa: PTH118
        names = {path[start:].replace(os.sep, "/"): path for path in paths}
        # With "./" in front, a name that starts with a colon is still a name.
        matched = self._matched(b"".join(b"./%b\0" % os.fsencode(name) for name in names)) if names else []
        tracked = self._tracked_but_matched() if matched else set()
        return {names[name[2:]] for name in matched if name[2:] not in tracked}

    def _tracked_but_matched(self) -> set[str]:
        """git never ignores a tracked file. The folders on the way to one are included."""
        arguments = ("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
        listed = self._users_git.ask(self.top, *arguments) if self._folders() else None
        names = [name.split("/") for name in (listed or "").split("\0") if name]
        return {"/".join(parts[:end]) for parts in names for end in range(1, len(parts) + 1)}

    def _matched(self, names: bytes) -> list[str]:
        """Asks in our own repository, which works where the project has none."""
        rules = self._git.folder / "ignored-here"  # The scan's lock covers it.
        rules.write_bytes(os.fsencode(self._other_rules(found := self._folders())))
        blind = self._settings(found).get("core.ignorecase", "false").lower() in ("true", "yes", "on", "1", "")
        settings = ["-c", f"core.excludesFile={rules}", "-c", f"core.ignoreCase={blind}"]
        arguments, env = ["check-ignore", "--no-index", "--stdin", "-z"], {"GIT_WORK_TREE": str(self.top)}
        output = self._git.run(*settings, *arguments, given=names, env=env, fine=(0, 1))
        return [os.fsdecode(name) for name in output.split(b"\0") if name]

    def _other_rules(self, git_folders: list[str]) -> str:
        """The user's own list, and then the repository's, which wins."""
        users = self._settings(git_folders).get("core.excludesfile") or f"{self._users_folder}/ignore"
        own = _text(f"{git_folders[1]}/info/exclude") if git_folders else ""
        return f"{_text(os.path.join(self.top, os.path.expanduser(users)))}\n{own}"  # noqa: PTH111, PTH118

    def _settings(self, git_folders: list[str]) -> dict[str, str]:
        files = [*self._users_settings, *(f"{folder}/config" for folder in git_folders)]
        key = [*map(stamp_at, files), time.monotonic() // _SETTINGS_SECONDS]
        return self._kept("settings", key, lambda: dict(self._users_git.settings(self.top) or []))

    def _folders(self) -> list[str]:
        """Returns this work tree's git folder, and the one that it shares with the others. Empty if it has none."""
        checkout = as_git_finds_it(self.top)
        return [str(checkout.own), str(checkout.common)] if checkout else []

    def _line(self, *arguments: str) -> str:
        return (self._users_git.ask(self.top, *arguments) or "").strip()

    def _kept(self, name: str, key: object, ask: Callable[[], T]) -> T:
        if name not in self._answers or self._answers[name][0] != key:
            self._answers[name] = key, ask()
        answer: T = self._answers[name][1]
        return answer


def _text(path: str) -> str:
    file = Path(path)
    with contextlib.suppress(OSError, ValueError):
        # Reading a pipe would never end.
        if file.is_file() and file.stat().st_size <= _MOST_BYTES:
            return file.read_bytes().decode("utf-8-sig", errors="replace")
    return ""
