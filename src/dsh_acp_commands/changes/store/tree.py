"""The project's folders on the disk, as plan.py reads them and restore.py writes them."""

import contextlib
import errno
import os
import stat
import sys
import uuid
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from dsh_acp_commands.changes.record import Version
from dsh_acp_commands.changes.store.git import Git, blob_id
from dsh_acp_commands.changes.store.versions import MAX_FILE_BYTES, content_of, mark_of, version_of
from dsh_acp_commands.disk.atomic import insisting
from dsh_acp_commands.disk.facts import is_real_folder
from dsh_acp_commands.disk.paths import reachable

DRAFT = ".dsh-undo-draft"
"""One name, so that a draft which a kill leaves behind is taken up by the next attempt."""


def version_at(path: Path, identify: Callable[[bytes], str] = blob_id) -> Version | None:
    """Raises OSError where it cannot tell: a file that cannot be looked at is not a missing one."""
    try:
        return version_of(path, reachable(path).lstat(), identify)
    except (FileNotFoundError, NotADirectoryError):
        return None


class DiskTree:
    def __init__(
        self, roots: Sequence[Path], git: Git, read: Callable[[str], bytes], check_wanted: Callable[[], None]
    ) -> None:
        self._roots, self._git, self._read, self._check_wanted = roots, git, read, check_wanted
        self._linked: dict[tuple[int, int, Version], Path] = {}
        """What has taken the place of a file with several names, so that the others can share it again."""

    def at(self, path: Path) -> Version | None:
        self._check_wanted()
        return version_at(path) if self.is_inside(path) else None

    def holds(self, path: Path, version: Version) -> bool:
        if version.is_stored:
            return self.at(path) == version
        if not os.path.lexists(path := reachable(path)):
            return False
        # Programs write into an ignored folder all the time, and it is still the same folder.
        return is_real_folder(path.lstat()) if stat.S_ISDIR(version.mode) else mark_of(path.lstat()) == version.blob[1:]

    def is_inside(self, path: Path) -> bool:
        """Returns whether the path lies in the project, with no link on the way to it."""
        root = next(filter(path.parent.is_relative_to, self._roots), None)
        if root is None or Path(os.path.realpath(root)) != root:
            return False
        return not any(map(_leads_elsewhere, path.parents[: len(path.parts) - len(root.parts) - 1]))

    def is_one_place(self, one: Path, other: Path) -> bool:
        depth = next(index for index, part in enumerate(one.parts) if part != other.parts[index])
        parent, names = reachable(Path(*one.parts[:depth])), {one.parts[depth], other.parts[depth]}
        return all(os.path.lexists(parent / name) for name in names) and not names <= set(os.listdir(parent))  # noqa: PTH208

    def content(self, path: Path, version: Version) -> bytes:
        """From the disk if it is there, and otherwise from the store."""
        with contextlib.suppress(OSError):
            if (data := content_of(path, reachable(path).lstat())) is not None and blob_id(data) == version.blob:
                return data
        return self._read(version.blob)

    def text(self, path: Path, version: Version, most_bytes: int = MAX_FILE_BYTES) -> str | None:
        """None for what is binary, too large, or not to be had."""
        with contextlib.suppress(OSError, UnicodeDecodeError):
            if version.is_stored and len(data := self.content(path, version)) <= most_bytes and b"\0" not in data:
                return data.decode()
        return None

    def merge(self, path: Path, now: Version, base: Version, other: Version) -> tuple[str, bool]:
        try:
            texts = [self.content(path, version) for version in (now, base, other)]
        except OSError:  # It has just been saved again.
            return now.blob, True
        merged, has_conflict = self._git.merge(*texts)
        with self._git.storing() as store:
            return store(merged), has_conflict

    def put(self, path: Path, version: Version) -> None:
        path = reachable(path)
        if version.is_folder:
            with _writable(path.parent):
                path.mkdir(parents=True, exist_ok=True)
            path.chmod(stat.S_IMODE(version.mode) | (0o111 if sys.platform == "win32" else 0))
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        with _writable(path.parent):
            self._replace(path, version)

    def _replace(self, path: Path, version: Version) -> None:
        """A new file takes the name, so neither a link nor a name outside the project is written through."""
        _unlink(draft := path.with_name(DRAFT))
        old = path.lstat() if os.path.lexists(path) else None
        try:
            self._draft(draft, version, old and self._linked.get((old.st_dev, old.st_ino, version)))
            if old and sys.platform != "win32":
                with contextlib.suppress(PermissionError):
                    os.lchown(draft, old.st_uid, old.st_gid)
            insisting(lambda: draft.replace(path), path)
        finally:
            _unlink(draft)
        if old and old.st_nlink > 1:
            self._linked[old.st_dev, old.st_ino, version] = path

    def rename(self, path: Path, new: Path) -> None:
        path, new = reachable(path), reachable(new)
        new.parent.mkdir(parents=True, exist_ok=True)
        with _writable(path.parent), _writable(new.parent):
            insisting(lambda: path.replace(new))
        # Some file systems take a change of the case alone for no change.
        if path.name.casefold() == new.name.casefold() and new.name not in os.listdir(new.parent):  # noqa: PTH208
            aside = new.with_name(f"{new.name}.{uuid.uuid4().hex[:8]}")
            insisting(lambda: new.rename(aside))
            insisting(lambda: aside.rename(new))

    def remove(self, path: Path) -> bool:
        with _writable((path := reachable(path)).parent):
            return self._remove(path)

    def _remove(self, path: Path) -> bool:
        if not is_real_folder(path.lstat()):
            _unlink(path)
            return True
        try:
            _unlink(path / DRAFT)
            path.rmdir()
        except OSError as error:
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                raise
            return False
        return True

    def _draft(self, draft: Path, version: Version, twin: Path | None) -> None:
        if twin:
            draft.hardlink_to(twin)
        elif stat.S_ISLNK(version.mode):
            draft.symlink_to(os.fsdecode(self._read(version.blob)))
        else:
            with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(self._read(version.blob))
            draft.chmod(stat.S_IMODE(version.mode))


@contextlib.contextmanager
def _writable(folder: Path) -> Iterator[None]:
    """Opens a read-only folder for a moment."""
    mode = stat.S_IMODE(folder.stat().st_mode) if folder.is_dir() else stat.S_IWUSR
    with contextlib.ExitStack() as stack:
        if not mode & stat.S_IWUSR:
            folder.chmod(mode | stat.S_IWUSR)
            stack.callback(folder.chmod, mode)
        yield


def _leads_elsewhere(path: Path) -> bool:
    try:
        facts = reachable(path).lstat()
    except OSError:  # Nothing can be written through it either.
        return False
    return stat.S_ISLNK(facts.st_mode) or (stat.S_ISDIR(facts.st_mode) and not is_real_folder(facts))


def _unlink(path: Path) -> None:
    insisting(lambda: path.unlink(missing_ok=True), path)
