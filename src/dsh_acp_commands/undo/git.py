"""git as a store of blobs and a reader of ignore rules.

It works in a repository of our own, with no configuration but ours, and is handed bytes, never files. So no filter,
hook or program that a project names can run, and the user's repository is never opened.
"""

import contextlib
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

LISTING_SECONDS = 60


class Off(Exception):
    """No snapshot can be made. The message says why."""


def blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


class Git:
    def __init__(self, folder: Path, untrusted: Iterable[Path]) -> None:
        self._folder, self._program = folder, _find_git(list(untrusted))
        nothing = str(folder / "no-such-file")  # Git for Windows refuses the null device as a file of ignore rules.
        self._settings = [f"core.excludesFile={nothing}", "core.longpaths=true", "core.compression=1"]
        inherited = {name: value for name, value in os.environ.items() if not name.upper().startswith("GIT_")}
        self._env = inherited | {"GIT_DIR": str(folder), "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": nothing}
        if not (folder / "HEAD").exists():
            with self._running("init", "--quiet", "--bare", "--template="):
                pass

    @contextlib.contextmanager
    def storing(self) -> Iterator[Callable[[bytes], str]]:
        """A function that stores a blob and returns its id. git starts only if it is called."""
        with contextlib.ExitStack() as stack:
            importer = None

            def store(data: bytes) -> str:
                nonlocal importer
                importer = importer or stack.enter_context(self._running("fast-import", "--quiet", "--depth=0"))
                assert importer.stdin
                importer.stdin.write(b"blob\ndata %d\n%b\n" % (len(data), data))
                return blob_id(data)

            yield store

    @contextlib.contextmanager
    def reading(self) -> Iterator[Callable[[str], bytes]]:
        with self._running("cat-file", "--batch") as reader:

            def read(blob: str) -> bytes:
                assert reader.stdin and reader.stdout
                reader.stdin.write(f"{blob}\n".encode())
                reader.stdin.flush()
                size = reader.stdout.readline().rpartition(b" ")[2].strip()
                if not size.isdigit():
                    raise OSError("its snapshot is missing")
                return reader.stdout.read(int(size) + 1)[:-1]

            yield read

    def ignored(self, folder: str) -> set[str]:
        """What the folder's .gitignore files name, but for anything inside a nested repository."""
        listing = ("status", "--porcelain", "-z", "--untracked-files=all", "--ignored=matching")
        with self._running(f"--work-tree={folder}", "--no-optional-locks", *listing) as lister:
            try:
                lines = lister.communicate(timeout=LISTING_SECONDS)[0].split(b"\0")
            except subprocess.TimeoutExpired:
                raise Off(f"listing the files of {folder} takes over {LISTING_SECONDS} seconds") from None
        return {os.fsdecode(line[3:]).rstrip("/") for line in lines if line.startswith(b"!! ")}

    @contextlib.contextmanager
    def _running(self, *arguments: str) -> Iterator[subprocess.Popen[bytes]]:
        argv = [self._program, *(word for setting in self._settings for word in ("-c", setting)), *arguments]
        no_window = 0
        if sys.platform == "win32":
            no_window = subprocess.CREATE_NO_WINDOW
        with tempfile.TemporaryFile() as complaints:
            process = subprocess.Popen(
                argv,
                cwd=self._folder.parent,
                env=self._env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=complaints,
                creationflags=no_window,
            )
            with contextlib.suppress(BrokenPipeError), process:  # A git that has closed its pipe says why.
                try:
                    yield process
                except BaseException:
                    process.kill()
                    raise
            if process.returncode:
                complaints.seek(0)
                said = complaints.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise Off(f"git failed in {self._folder} ({said or f'status {process.returncode}'})")


def _find_git(untrusted: list[Path]) -> str:
    """The model can write in the project, and the PATH can lead there."""
    name = "git.exe" if sys.platform == "win32" else "git"
    for folder in filter(Path.is_absolute, map(Path, os.get_exec_path())):
        places = (folder.resolve(), (folder / name).resolve())
        if shutil.which(str(folder / name)) and not any(
            place.is_relative_to(root) for place in places for root in untrusted
        ):
            return str(folder / name)
    raise Off("git is not installed, or not on the editor's PATH")
