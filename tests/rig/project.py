"""A project with threads that record into its real store, and no dsh."""

import os
import subprocess
import time
import uuid

from dsh_acp_commands.changes.journal import Journal, Write
from dsh_acp_commands.changes.record import Author, Operation
from dsh_acp_commands.changes.running import board
from dsh_acp_commands.changes.running.spans import Span
from dsh_acp_commands.disk.folders import file_name_for
from dsh_acp_commands.undo import taking_back
from dsh_acp_commands.undo.choosing import reversal, select

from rig import portable
from rig.platforms import WINDOWS


class Killed(BaseException):
    pass


def put(folder, contents):
    """Files that the user made some time ago."""
    for name, text in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
        os.utime(folder / name, (time.time() - 3600,) * 2)


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes().decode(errors="replace") for path in found}


def run(folder, line):
    portable.run(line, folder) if WINDOWS else subprocess.run(line, shell=True, cwd=folder, check=True)


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    return subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout


def repository(folder, contents):
    put(folder, contents)
    if not (folder / ".git").exists():  # git can forget a repository's format when it is set up again.
        git(folder, "init", "-qb", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Start")


class Agent:
    def __init__(self, root, name="thread", others=()):
        self.root, self.name, self.place, self.fuse = root, name, 0, None
        self.journal = Journal(name, [root, *others], self._check)

    def _check(self):
        """With a fuse, it is killed at that many checks from now."""
        if self.fuse is not None:
            self.fuse -= 1
            if self.fuse < 0:
                raise Killed

    def begin(self, command="", **more):
        span = Span(uuid.uuid4().hex, file_name_for(self.name), self.place, command, 0, project=str(self.root), **more)
        self.journal.look(opening=span)
        return span

    def end(self, span, *, was_cut_short=False):
        board.end(span.id, time.time_ns(), was_cut_short=was_cut_short)
        self.journal.look()

    def run(self, command):
        time.sleep(0.03)  # What was there before is then older by the file system's clock too.
        span = self.begin(command)
        run(self.root, command)
        self.end(span)

    def write(self, name, text):
        entry = self.journal.before_write(self.place, Write([self.root / name], None, text.encode()))
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_bytes(text.encode())
        self.journal.after_write(entry)

    def changed(self, *authors):
        entries = (entry for entry in self.journal.entries() if entry.author in authors)
        return sorted({change.path.name for entry in entries for change in entry.changes})

    def take_back(self, wanted, operation):
        entries = list(filter(wanted, self.journal.entries()))
        selection = select(entries) if operation.name == "undo" else reversal(entries)
        outcomes = taking_back.take_back(self.journal, selection, set(), operation)
        return {path.relative_to(self.root).as_posix(): outcome.value for path, outcome in outcomes.items()}

    def undo(self, key="undo", authors=(Author.THREAD,)):
        return self.take_back(
            lambda entry: entry.author in authors and entry.place == self.place, Operation(key, "undo")
        )

    def redo(self, key="undo"):
        return self.take_back(lambda entry: entry.operation and entry.operation.key == key, Operation("", "redo"))

    def recoverable(self):
        with self.journal.git.reading() as read:
            return [read(each.version.blob).decode(errors="replace") for each in self.journal.kept()]

    def has_stored(self, text):
        return text.encode() in self.journal.git.run("cat-file", "--batch-all-objects", "--batch")
