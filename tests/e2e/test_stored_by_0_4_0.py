"""What 0.4.0 stored still works. That release wrote the sample, and was killed in the middle of a command."""

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path
from types import SimpleNamespace

import pytest

from dsh_acp_commands.disk.folders import project_key

from rig.client import pick
from rig.model import call
from rig.platforms import not_on_windows
from rig.samples import unpack

pytestmark = not_on_windows("the sample holds POSIX paths")
SAMPLE = Path(__file__).parent.parent / "samples" / "stored-0.4.0" / "thread.tar.gz"
FOLDER = "/srv/project"


@pytest.fixture
def thread(world):
    """The sample, as if it had been made in this world's folder a moment ago."""
    unpack(SAMPLE, folder := world.root / "stored")
    shutil.copytree(folder / "project", world.work, dirs_exist_ok=True)
    old, new = project_key(FOLDER), project_key(world.work)
    (note,) = folder.glob("state/git-guard/*/before.json")
    note.write_text(note.read_text().replace(FOLDER, json.dumps(str(world.work))[1:-1]))
    note.parent.rename(note.parent.with_name(new))
    store = (folder / f"state/snapshots/project-{old}").rename(folder / f"state/snapshots/project-{new}")
    with contextlib.closing(sqlite3.connect(store / "picture.sqlite", isolation_level=None)) as picture:
        picture.executescript(f"UPDATE roots SET root = '{new}'; UPDATE folders SET root = '{new}'")
    for path in [*store.glob("threads/*"), *store.glob("running/*")]:
        path.touch()
    shutil.copytree(folder / "sessions", world.dsh_home / "sessions")
    shutil.copytree(folder / "state", world.home / ".local/state/dsh-acp-commands")
    client = world.connect()
    client.on_permission(pick("allow_once"))
    return client.reopen(SimpleNamespace(id=next(folder.glob("sessions/*/*")).name))


def test_its_goal_rules_snapshots_and_git_guards_note_all_open(world, thread):
    assert "**Goal complete.**" in thread.replay.text
    assert "fail without the change" in thread.replay.text

    thread.await_text("pre-commit")

    rules = thread.prompt("/access").text
    assert "terraform" in rules
    assert "people.csv" in rules
    assert "`true`" in thread.prompt("/linter").text
    world.model.script([call("read", file_path="people.csv")])
    thread.prompt("look")
    assert not world.model.heard("4000-1111")

    thread.prompt("/undo 3")
    assert (world.work / "a.py").read_text() == "one\n"
    assert (world.work / ".env").read_text() == "MODE=mine\n"
    assert not (world.work / "made.txt").exists()
