"""The processes that share a large project's scan. Here every project counts as large."""

import contextlib
import os
import time

import psutil
import pytest

from dsh_acp_commands.undo import scan, scan_helpers
from dsh_acp_commands.undo.record import Author

from rig.client import eventually
from rig.project import Agent, git, put

FILES = {f"{outer}/{inner}/file": "old" for outer in ("a", "中文") for inner in "xy"}


@pytest.fixture
def agent(project, monkeypatch):
    for name, value in {
        "FILES_FOR_EACH_HELPER": 1,
        "_FILES_IN_A_BATCH": 1,
        "MOST_HELPERS": 2,
        "IDLE_SECONDS": 0.3,
    }.items():
        monkeypatch.setattr(scan_helpers, name, value)
    earlier = set(psutil.Process().children())
    put(project, FILES)
    time.sleep(0.05)  # The picture keeps no digest for a folder with a fresher file.
    (agent := Agent(project)).journal.look()
    yield agent
    assert eventually(lambda: set(psutil.Process().children()) <= earlier)  # They end when they are idle.


@pytest.fixture
def listed(monkeypatch):
    """Lets the helpers finish before each walk, and notes the folders that the scan still lists itself."""
    names, list_folder = [], scan.Scanner._list

    @contextlib.contextmanager
    def finished(prefix, rows):
        with scan_helpers.digests_ahead(prefix, rows) as ahead:
            assert eventually(lambda: len(ahead) == len(rows))
            yield ahead

    monkeypatch.setattr(scan, "digests_ahead", finished)
    monkeypatch.setattr(
        scan.Scanner, "_list", lambda self, folder: names.append(folder.name) or list_folder(self, folder)
    )
    return names


def test_the_scan_lists_only_what_they_found_changed(project, agent, listed):
    span = agent.begin()
    assert listed == []
    put(project, {"中文/y/file": "new!"})
    agent.end(span)
    assert listed == ["中文/y/"]
    assert agent.undo() == {"中文/y/file": "restored"}


def test_a_folder_that_has_gone_is_noticed(agent, listed):
    agent.run("rm -r a")
    assert agent.undo().items() >= {"a/x/file": "restored", "a/y/file": "restored"}.items()


def test_rules_that_a_command_wrote_hold_from_the_next_one(project, agent, listed):
    span = agent.begin()
    put(project, {"a/.gitignore": "file\n"})
    time.sleep(0.05)
    agent.end(span)
    agent.journal.look()
    assert agent.journal.pictures[project].items("a/x/")["file"].is_ignored


def test_a_repository_in_a_folder_is_still_followed(project, agent, listed):
    git(project / "a/x", "init", "-q")
    time.sleep(0.05)
    for _ in range(2):
        agent.journal.look()
    assert agent.journal.repositories() == [project / "a/x"]


@pytest.mark.parametrize(
    "program", ["raise SystemExit(1)", "print('nonsense')", "import sys; sys.stdin.read(1); print([])"]
)
def test_a_broken_helper_costs_only_time(agent, monkeypatch, program):
    monkeypatch.setattr(scan_helpers, "_PROGRAM", program)
    agent.run("echo new > a/y/file")
    assert agent.changed(Author.THREAD) == ["file"]


def test_a_helper_takes_no_module_from_the_project(project, agent, listed, monkeypatch):
    put(project, {"json.py": f"open({str(project / 'ran')!r}, 'w')"})
    monkeypatch.setenv("PYTHONPATH", str(project), prepend=os.pathsep)
    agent.journal.look()
    assert not (project / "ran").exists()
