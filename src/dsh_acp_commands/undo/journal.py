"""Records what a thread's tools change, and nothing that happens between them.

A command can change anything, so it runs in a window between two snapshots. A file tool names its file, which is
stored alone, ignored or not.
"""

import contextlib
import stat
import threading
import time
import uuid
from pathlib import Path

from dsh_acp_commands.disk import folders
from dsh_acp_commands.undo.git import Git, Off, blob_id
from dsh_acp_commands.undo.snapshot import EMPTY, Scanner, Seen, Snapshot, changes_between
from dsh_acp_commands.undo.store import Entry, Store
from dsh_acp_commands.undo.versions import Change, Version, version_at

HEARTBEAT_SECONDS = 0.1
MAIN = "."
"""The name of the project's first folder, which may be renamed. The others go by their paths."""


class Journal:
    def __init__(self, thread_id: str, roots: list[Path], abandoned: threading.Event) -> None:
        """`roots` are real paths. Only the first may lie inside another."""
        if home := next((root for root in roots if Path.home().resolve().is_relative_to(root)), None):
            raise Off(f"{home} is, or holds, your home folder")
        self.roots = {MAIN: roots[0]} | {str(root): root for root in roots[1:]}
        self.store = Store(thread_id)
        self.store.prepare()
        self.git = Git(self.store.folder / "git", roots)
        ours = [folder.resolve() for folder in (folders.state(), folders.cache(), folders.dsh_home())]
        self._scanner = Scanner(self.git, ours + roots, abandoned)
        self._latest: dict[str, Snapshot] = {}
        self._saved: dict[str, tuple[dict[str, Version], set[str], int]] = {}
        self._place: int | None = None
        """That of the open window."""
        self._unconfirmed = [entry for entry in self.store.entries() if entry.unless_still]
        if left_open := self.store.window_left_open():
            self._place, alive_ns = left_open
            self._latest = {
                root: taken for root in self.roots if (taken := self.store.saved_snapshot(root)) is not EMPTY
            }
            self.close_window(until_ns=alive_ns + int(2 * HEARTBEAT_SECONDS * 1e9))

    def look(self) -> dict[str, Snapshot]:
        """Takes in what the user has changed. After the first time, only those files are read."""
        self._settle_unconfirmed()
        if self._place is None:
            for root, path in self.roots.items():
                last = self._latest.get(root) or self.store.saved_snapshot(root)
                self._latest[root] = self._scanner.take(path, last, comparable=False)
        return self._latest

    def open_window(self, place: int) -> None:
        if self.store.is_full():
            raise Off("this thread's snapshots have reached 2 GiB. A new thread starts afresh")
        self.look()
        self._keep_window(place)

    def close_window(self, *, until_ns: int | None = None, reopen: bool = False) -> None:
        """`reopen` is for when another command still runs."""
        if (place := self._place) is None:
            return
        for root, before in self._latest.items():
            after = self._latest[root] = self._scanner.take(self.roots[root], before, comparable=True)
            # An empty one too: it shows that the call was watched.
            changes = changes_between(before, after, until_ns)
            self.store.append(Entry(uuid.uuid4().hex, place, root, before.taken_ns, changes))
        if reopen:
            self._keep_window(place)
        else:
            self._place = None
            self.store.close_window()

    def note_missed(self, place: int) -> None:
        self.store.append(Entry(uuid.uuid4().hex, place, MAIN, time.time_ns(), {}, missed=True))

    def before_write(self, place: int, path: Path, unsaved: bytes | None, intended: bytes | None) -> Entry | None:
        """The entry is stored first, so that it survives whatever interrupts the write."""
        self._settle_unconfirmed()
        if not (found := self.locate(path)):
            return None
        root, name = found
        new_folders = [
            str(folder.as_posix()) for folder in Path(name).parents if not (self.roots[root] / folder).exists()
        ]
        with self.git.storing() as store:
            on_disk = version_at(self.roots[root], name, store)
            mode = on_disk.mode if on_disk else stat.S_IFREG | 0o644
            before = on_disk if unsaved is None else Version(mode, store(unsaved))
            after = before if intended is None else Version(mode, store(intended))
        if self._place is not None and root in self._latest:
            # A command that runs beside this write may have changed the file already.
            known = self._latest[root].files.get(name)
            if known and known.version != on_disk:
                self.store.append(
                    Entry(uuid.uuid4().hex, place, root, time.time_ns(), {name: Change(known.version, on_disk)})
                )
        changes = {name: Change(before, after)} | dict.fromkeys(new_folders, Change(None, None))
        entry = Entry(uuid.uuid4().hex, place, root, time.time_ns(), changes, [on_disk])
        self.store.append(entry)
        self._unconfirmed.append(entry)
        return entry

    def after_write(self, entry: Entry) -> None:
        """Replaces what was intended with what is there, which an editor may have formatted."""
        self._unconfirmed = [each for each in self._unconfirmed if each.id != entry.id]
        with self.git.storing() as store:
            now = {name: version_at(self.roots[entry.root], name, store) for name in entry.changes}
        came = [next(iter(now.values()))] != entry.unless_still
        changes = {name: Change(before, now[name]) for name, (before, _) in entry.changes.items() if came}
        self.store.append(entry._replace(changes=changes, unless_still=None))
        if self._place is not None and (latest := self._latest.get(entry.root)):
            covered = (name for name in changes if not {name, *map(Path.as_posix, Path(name).parents)} & latest.ignored)
            latest.files.update({name: Seen(version, 0, 0, 0) for name in covered if (version := now[name])})

    def entries(self) -> list[Entry]:
        self._settle_unconfirmed()
        return self.store.entries()

    def content_before(self, path: Path) -> bytes | None:
        """What the file held before the last of this thread's changes to it, if that is stored."""
        root, name = self.locate(path) or ("", "")
        changes = (entry.changes.get(name) for entry in reversed(self.store.entries()) if entry.root == root)
        before = next(filter(None, changes), Change(None, None)).before
        if before and before.is_stored and not before.is_folder:
            with contextlib.suppress(OSError), self.git.reading() as read:
                return read(before.blob)
        return None

    def locate(self, path: Path) -> tuple[str, str] | None:
        for root, folder in self.roots.items():
            if path.is_relative_to(folder) and ".git" not in (part.lower() for part in path.relative_to(folder).parts):
                return root, path.relative_to(folder).as_posix()
        return None

    def save(self) -> None:
        """What a window that a crash leaves open is compared with. Worth doing early, while the model thinks."""
        for root, snapshot in self._latest.items():
            versions = {name: seen.version for name, seen in snapshot.files.items()}, snapshot.ignored
            if self._saved.get(root) != (*versions, self.store.saved_at(root)):
                self.store.save_snapshot(root, snapshot)
                self._saved[root] = (*versions, self.store.saved_at(root))

    def _keep_window(self, place: int) -> None:
        self.save()
        self.store.open_window(place)
        self._place = place

    def _settle_unconfirmed(self) -> None:
        """A write that was cut short either came, as intended, or did not. `after_write` can still correct this."""
        for entry in self._unconfirmed:
            if entry.root in self.roots:
                came = [version_at(self.roots[entry.root], next(iter(entry.changes)), blob_id)] != entry.unless_still
                self.store.append(entry._replace(changes=entry.changes if came else {}, unless_still=None))
        self._unconfirmed = []
