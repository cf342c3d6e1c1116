"""A folder's entries, each with the facts that change when it does."""

import contextlib
import ctypes
import os
import struct
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import cast

from dsh_acp_commands.disk.paths import reachable
from dsh_acp_commands.disk.stamps import FIELDS, TICK_NS, is_settled, stamp_of, tick_ns


def listing(folder: str) -> dict[str, os.stat_result]:
    return Lister().listing(folder)


if sys.platform == "win32":
    import _winapi

    _TICKS_BEFORE_1970 = 116_444_736 * 10**9

    class Lister:
        def listing(self, folder: str) -> dict[str, os.stat_result]:
            """Python's own listing has no inode here, and the time of creation for `st_ctime`. Ours is as on POSIX."""
            place, found = reachable(Path(folder)), {}
            more = dict(_inodes_and_change_times(str(place)))
            with os.scandir(place) as entries:
                for entry in entries:
                    facts = entry.stat(follow_symlinks=False)
                    fields = {name: getattr(facts, name) for name in (*FIELDS, "st_reparse_tag")}
                    inode, changed_ns = more.get(entry.name, (0, 0))
                    fields |= {"st_ino": inode, "st_ctime_ns": max(changed_ns, facts.st_ctime_ns)}
                    found[entry.name] = cast(os.stat_result, SimpleNamespace(**fields, created_ns=facts.st_ctime_ns))
            return found

    def _inodes_and_change_times(folder: str) -> Iterator[tuple[str, tuple[int, int]]]:
        """Reads FILE_ID_BOTH_DIR_INFO records. A file system that has none gives nothing."""
        list_folder, share_all, opens_a_folder, with_ids = 1, 7, 0x02000000, 10
        ask, records = ctypes.windll.kernel32.GetFileInformationByHandleEx, ctypes.create_string_buffer(65536)
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            handle = _winapi.CreateFile(folder, list_folder, share_all, 0, _winapi.OPEN_EXISTING, opens_a_folder, 0)
            stack.callback(_winapi.CloseHandle, handle)
            while ask(ctypes.c_void_p(handle), with_ids, records, len(records)):
                data, at, step = records.raw, 0, 1
                while step:
                    step, changed, length, inode = struct.unpack_from("<I28xq20xI32xq", data, at)
                    name = data[at + 104 : at + 104 + length].decode("utf-16-le", "surrogatepass")
                    # ReFS gives -1 for an id that does not fit.
                    yield name, (0 if inode == -1 else inode, (changed - _TICKS_BEFORE_1970) * 100)
                    at += step

else:

    class Lister:
        """Reads a folder's names again only when the folder's own facts have changed."""

        def __init__(self) -> None:
            self._names: dict[str, tuple[object, list[str]]] = {}

        def listing(self, folder: str) -> dict[str, os.stat_result]:
            # The system then resolves no path for each file.
            descriptor, lstat = os.open(folder, os.O_RDONLY | os.O_DIRECTORY), os.lstat
            try:
                names = self._names_in(folder, descriptor)
                with contextlib.suppress(FileNotFoundError):
                    return {name: lstat(name, dir_fd=descriptor) for name in names}
                # A file has just gone. This way is slower, and copes with that.
                found = {}
                for name in names:
                    with contextlib.suppress(FileNotFoundError):
                        found[name] = lstat(name, dir_fd=descriptor)
                return found
            finally:
                os.close(descriptor)

        def _names_in(self, folder: str, descriptor: int) -> list[str]:
            stamp, names = self._names.get(folder, (None, []))
            if stamp != stamp_of(facts := os.fstat(descriptor)):
                # A disk that keeps no fractions of a second, such as FAT, may not keep a folder's time at all.
                can_be_trusted = tick_ns(facts) == TICK_NS and is_settled(facts, time.time_ns())
                names = os.listdir(descriptor)
                self._names[folder] = stamp_of(facts) if can_be_trusted else None, names
            return names
