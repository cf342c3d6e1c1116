"""git as a store of blobs, a merger of texts and a reader of ignore rules.

It works in a repository of our own, with no configuration but ours, and is handed bytes, never the project's files. So
no filter, hook or program that a project names can run.
"""

import contextlib
import errno
import hashlib
import itertools
import os
import re
import subprocess
import tempfile
import uuid
import zlib
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from pathlib import Path

from dsh_acp_commands.changes.record import Off, SnapshotFailed
from dsh_acp_commands.disk.atomic import write_atomically
from dsh_acp_commands.disk.helpers import running
from dsh_acp_commands.disk.programs import find_git, trusted_path

MOST_LOOSE_BLOBS = 16
_ANSWER_SECONDS = 60
_MOST_CONFLICTS = 127


def _header(data: bytes) -> bytes:
    return b"blob %d\0" % len(data)


def blob_id(data: bytes) -> str:
    digest = hashlib.sha1(_header(data), usedforsecurity=False)
    digest.update(data)
    return digest.hexdigest()


def _holds_a_blob(path: Path) -> bool:
    """A power cut can leave a new file empty, and git refuses to pack a store that has such a one."""
    return path.exists() and path.stat().st_size > 0


def _remove(path: Path) -> None:
    path.chmod(0o600)  # git makes its files read-only, which on Windows keeps them from being removed.
    path.unlink()


class Git:
    def __init__(
        self,
        folder: Path,
        untrusted: Sequence[Path],
        also_read: Sequence[Path] = (),
        check_wanted: Callable[[], None] = lambda: None,
    ) -> None:
        """`also_read` are other stores' repositories. `check_wanted` raises to end a slow answer."""
        program = find_git(untrusted)
        if not program:
            raise Off("git is not installed, or not on the editor's PATH")
        self.folder, self._program, self._check_wanted = folder, program, check_wanted
        nothing = str(folder / "no-such-file")  # Git for Windows refuses the null device as a file of ignore rules.
        self._settings = [
            f"core.excludesFile={nothing}",
            "core.fsmonitor=",
            "core.longpaths=true",
            "core.compression=1",
        ]
        self._env = {name: value for name, value in os.environ.items() if not name.upper().startswith("GIT_")}
        self._env |= {"GIT_DIR": str(folder), "GIT_DEFAULT_HASH": "sha1", "GIT_OPTIONAL_LOCKS": "0"}
        self._env |= {"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": nothing, "PATH": trusted_path(untrusted)}
        # Only for reading: git stores no blob that it can find elsewhere, and the others may go first.
        quoted = (str(each / "objects").replace("\\", "\\\\").replace('"', '\\"') for each in also_read)
        self._others = {"GIT_ALTERNATE_OBJECT_DIRECTORIES": os.pathsep.join(f'"{each}"' for each in quoted)}
        if not (folder / "objects" / "pack").exists():
            self.run("init", "--quiet", "--bare", "--template=")

    def run(
        self, *arguments: str, given: bytes = b"", env: Mapping[str, str] = {}, fine: Container[int] = (0,)
    ) -> bytes:
        return self._answer([*self._with_settings(), *arguments], given, self._env | dict(env), fine)[0]

    @contextlib.contextmanager
    def storing(self) -> Iterator[Callable[[bytes], str]]:
        """A function that stores a blob and returns its id. git starts only if there are many, which it then packs."""
        with contextlib.ExitStack() as stack:
            importer, numbers = None, itertools.count()

            def store(data: bytes) -> str:
                nonlocal importer
                blob = blob_id(data)
                if next(numbers) < MOST_LOOSE_BLOBS:
                    self._store_loose(blob, data)
                    return blob
                importer = importer or stack.enter_context(self._running("fast-import", "--quiet", "--depth=0"))
                assert importer.stdin
                importer.stdin.writelines([b"blob\ndata %d\n" % len(data), data, b"\n"])
                return blob

            yield store

    @contextlib.contextmanager
    def reading(self) -> Iterator[Callable[[str], bytes]]:
        """A function that reads a blob. git starts only if it is called."""
        with contextlib.ExitStack() as stack:
            reader = None

            def read(blob: str) -> bytes:
                nonlocal reader
                reader = reader or stack.enter_context(self._running("cat-file", "--batch", env=self._others))
                assert reader.stdin and reader.stdout
                reader.stdin.write(f"{blob}\n".encode())
                reader.stdin.flush()
                size = reader.stdout.readline().rpartition(b" ")[2].strip()
                data = reader.stdout.read(int(size)) if size.isdigit() else None
                if data is None or reader.stdout.read(1) != b"\n":
                    raise OSError("its snapshot is missing")
                return data

            yield read

    def merge(self, now: bytes, base: bytes, other: bytes) -> tuple[bytes, bool]:
        """Returns the result, and whether it has a conflict. That part then stays as it is now."""
        if any(b"\0" in text for text in (now, base, other)):
            return now, True
        marked, ours = self._merged(now, base, other)
        return ours, marked != ours

    def merge_many(self, triples: Sequence[tuple[bytes, bytes, bytes]]) -> list[tuple[bytes, bool]]:
        """Merges texts as one, with a border between them, because starting git costs more than the merge."""
        border = uuid.uuid4().hex.encode()
        borders = [
            b"".join(b"\n%b %d %d" % (border, n, line) for line in range(8)) + b"\n" for n in range(len(triples))
        ]
        joined = [b"".join(each[side] + end for each, end in zip(triples, borders, strict=True)) for side in range(3)]
        # It starts with plain text, which the search then skips to.
        pattern = re.compile(rb"(\n%b \d+ 0(?:\n%b \d+ \d){7}\n)" % (border, border))
        marked, ours = map(pattern.split, self._merged(*joined))
        if marked[1::2] != borders or ours[1::2] != borders:
            return [self.merge(*each) for each in triples]
        return [(text, text != with_marks) for with_marks, text in zip(marked[:-1:2], ours[:-1:2], strict=True)]

    def _merged(self, *texts: bytes) -> tuple[bytes, bytes]:
        """Returns the merge with its conflicts marked, and with them left as in the first text."""
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            files = [str(Path(folder, name)) for name in "123"]
            for file, text in zip(files, texts, strict=True):
                Path(file).write_bytes(text)
            argv = [*self._with_settings(), "merge-file", "--stdout", "--quiet"]
            marked, conflicts = self._answer([*argv, *files], b"", self._env, range(_MOST_CONFLICTS + 1))
            return marked, self._answer([*argv, "--ours", *files], b"", self._env, [0])[0] if conflicts else marked

    def count_lines(self, pairs: Sequence[tuple[str, str]]) -> tuple[int, int]:
        """Returns the lines added and removed from each first blob to its second. An empty id stands for no file."""
        if not pairs:
            return 0, 0
        listings = [
            "".join(f"100644 blob {pair[side]}\t{n}\n" for n, pair in enumerate(pairs) if pair[side]) for side in (0, 1)
        ]
        trees = [self.run("mktree", "--missing", given=each.encode()).decode().strip() for each in listings]
        # A moved file is then counted by what changed in it.
        counts = self.run("diff-tree", "--numstat", "-M", *trees, env=self._others)
        rows = re.findall(rb"(?m)^(\d+)\t(\d+)\t", counts)
        return sum(int(added) for added, _ in rows), sum(int(removed) for _, removed in rows)

    def keep_only(self, needed: set[str]) -> None:
        """Nothing may be stored meanwhile."""
        objects = self.folder / "objects"
        for path in objects.glob("??/*"):
            if not _holds_a_blob(path):
                _remove(path)
        stored = set(self.run("cat-file", "--batch-all-objects", "--batch-check=%(objectname)").decode().split())
        old = [*objects.glob("pack/*"), *objects.glob("??/*")]
        kept = "".join(f"{blob}\n" for blob in stored & needed).encode()
        name = self.run("pack-objects", "--quiet", "--window=0", str(objects / "pack" / "pack"), given=kept)
        for path in old:
            if name.decode().strip() not in path.name:
                _remove(path)

    def _store_loose(self, blob: str, data: bytes) -> None:
        """Writes git's plain form of one object. Having git do that takes two processes, for every edit of a file."""
        # What a file tool has just written is met again by its confirmation, and by the next scan.
        if not _holds_a_blob(path := self.folder / "objects" / blob[:2] / blob[2:]):
            write_atomically(path, zlib.compress(_header(data) + data, level=1), waits_for_disk=False)

    def _with_settings(self) -> list[str]:
        return [self._program, *(word for setting in self._settings for word in ("-c", setting))]

    def _answer(self, argv: list[str], given: bytes, env: dict[str, str], fine: Container[int]) -> tuple[bytes, int]:
        with running(argv, self._folder_for(env), env, self._check_wanted, seconds=_ANSWER_SECONDS) as process:
            output, complaints = process.communicate(given)
        if process.returncode not in fine:
            raise self._failure(complaints, process.returncode)
        return output, process.returncode

    @contextlib.contextmanager
    def _running(self, *arguments: str, env: Mapping[str, str] = {}) -> Iterator[subprocess.Popen[bytes]]:
        with tempfile.TemporaryFile() as complaints:
            argv = [*self._with_settings(), *arguments]
            whole_env = self._env | dict(env)
            with running(
                argv, self.folder.parent, whole_env, self._check_wanted, stderr=complaints.fileno()
            ) as process:
                try:
                    yield process
                except BaseException as error:
                    # A git that has closed its pipe says why. Windows calls that an invalid argument.
                    if getattr(error, "errno", None) not in (errno.EPIPE, errno.EINVAL) or not _has_failed(process):
                        process.kill()
                        raise
                finally:
                    with contextlib.suppress(OSError):
                        assert process.stdin
                        process.stdin.close()
            if process.returncode:
                complaints.seek(0)
                raise self._failure(complaints.read(), process.returncode)

    def _folder_for(self, env: Mapping[str, str]) -> str | Path:
        return env.get("GIT_WORK_TREE", self.folder.parent)

    def _failure(self, complaints: bytes, status: int) -> SnapshotFailed:
        said = complaints.decode(errors="replace").strip().rpartition("\n")[2]
        return SnapshotFailed(f"git failed in {self.folder} ({said or f'status {status}'})")


def _has_failed(process: subprocess.Popen[bytes]) -> bool:
    with contextlib.suppress(subprocess.TimeoutExpired):
        return process.wait(1) != 0
    return False
