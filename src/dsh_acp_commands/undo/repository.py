"""What the user's repository ignores, and where its HEAD is.

Its files are read as plain data, by us or by git in our own repository. Nothing that it configures is ever run.
"""

import contextlib
import os
import re
import stat
import zlib
from collections.abc import Sequence
from pathlib import Path

from dsh_acp_commands.disk import folders
from dsh_acp_commands.undo.git import Git

_MOST_BYTES = 32 * 1024 * 1024


def top_above(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if os.path.lexists(each / ".git")), None)


class Repository:
    """A folder with no repository counts as an empty one, so that its .gitignore files hold."""

    def __init__(self, git: Git, top: Path) -> None:
        self.top, self._git = top, git
        # Each is kept with the stamps of the files that it came from.
        self._tracked: tuple[object, list[str]] = None, []
        self._configured: tuple[object, tuple[str, str]] = None, ("", "")

    def head(self) -> str | None:
        """The commit, then the branch if it is on one. None without a repository."""
        own, common = self._folders()
        if not (head := _text(own / "HEAD").strip()):
            return None
        if not (branch := re.fullmatch(r"ref: (refs/heads/(\S+))", head)):
            return head if re.fullmatch(r"[0-9a-f]{40,64}", head) else "-"
        found = re.fullmatch(r"([0-9a-f]{40,64})\s*", _text(common / branch[1])) or re.search(
            rf"^([0-9a-f]{{40,64}}) {re.escape(branch[1])}$", _text(common / "packed-refs"), re.MULTILINE
        )
        return f"{found[1] if found else '-'} {branch[2]}"

    def rules_digest(self, start: Path) -> int:
        """Changes with all that decides what is ignored in `start`, but for the .gitignore files in it."""
        above = [_text(each / ".gitignore") for each in start.parents if each.is_relative_to(self.top)]
        index = _stamp(self._folders()[0] / "index")
        if self._tracked[0] != (key := (index, above, self._other_rules())):
            self._tracked = key, sorted(self._tracked_but_matched())
        return zlib.crc32(ascii([above, self._other_rules(), self._tracked[1]]).encode())

    def ignored_among(self, paths: Sequence[str]) -> set[str]:
        start = len(os.path.join(self.top, ""))  # noqa: PTH118
        names = {path[start:].replace(os.sep, "/"): path for path in paths}
        # With "./" in front, a name that starts with a colon is still a name.
        given = b"".join(b"./%b\0" % os.fsencode(name) for name in names)
        matched = self._ask("check-ignore", "--no-index", "--stdin", "-z", given=given) if names else []
        tracked = self._tracked_but_matched() if matched else set()
        return {names[name[2:]] for name in matched if name[2:] not in tracked}

    def _tracked_but_matched(self) -> set[str]:
        """git never ignores a tracked file. The folders on the way to one are included."""
        if not _stamp(index := self._folders()[0] / "index"):
            return set()
        names = self._ask("ls-files", "-z", "--cached", "--ignored", "--exclude-standard", index=index)
        return {
            "/".join(parts[:end]) for parts in (name.split("/") for name in names) for end in range(1, len(parts) + 1)
        }

    def _ask(self, *arguments: str, given: bytes = b"", index: Path | None = None) -> list[str]:
        rules = self._git.folder / "ignored-here"  # The scan's lock covers it.
        rules.write_bytes(os.fsencode(self._other_rules()))
        env = {"GIT_WORK_TREE": str(self.top)} | ({"GIT_INDEX_FILE": str(index)} if index else {})
        blind = "true" if self._settings()[1].lower() in ("true", "yes", "on", "1") else "false"
        settings = ["-c", f"core.excludesFile={rules}", "-c", f"core.ignoreCase={blind}"]
        # An index in a format that this git cannot read counts as empty.
        output = self._git.run(*settings, *arguments, given=given, env=env, fine=(0, 128) if index else (0, 1))
        return [os.fsdecode(name) for name in output.split(b"\0") if name]

    def _other_rules(self) -> str:
        """The user's own list, and then the repository's, which wins."""
        users = self._settings()[0] or folders.named_by("XDG_CONFIG_HOME", ".config") / "git" / "ignore"
        return f"{_text(self.top / users)}\n{_text(self._folders()[1] / 'info' / 'exclude')}"

    def _settings(self) -> tuple[str, str]:
        """core.excludesFile and core.ignoreCase."""
        config = self._folders()[1] / "config"
        files = [config, Path.home() / ".gitconfig", folders.named_by("XDG_CONFIG_HOME", ".config") / "git" / "config"]
        if self._configured[0] != (key := list(map(_stamp, files))):
            names = ("core.excludesFile", "core.ignoreCase")
            excludes, blind = (self._git.users_setting(name, config) if key[0] else "" for name in names)
            self._configured = key, (excludes or self._git.users_setting(names[0]), blind)
        return self._configured[1]

    def _folders(self) -> tuple[Path, Path]:
        """This work tree's git folder, and the one that it shares with the others."""
        own = self.top / (_text(self.top / ".git").removeprefix("gitdir:").strip() or ".git")
        return own, own / _text(own / "commondir").strip()


def _stamp(path: Path) -> tuple[int, ...] | None:
    """None for anything but a file: reading a pipe would never end."""
    with contextlib.suppress(OSError, ValueError):
        if stat.S_ISREG((facts := path.stat()).st_mode):
            return facts.st_size, facts.st_ino, facts.st_mtime_ns
    return None


def _text(path: Path) -> str:
    with contextlib.suppress(OSError):
        if (stamp := _stamp(path)) and stamp[0] <= _MOST_BYTES:
            return path.read_bytes().decode("utf-8-sig", errors="replace")
    return ""
