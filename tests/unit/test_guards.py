"""Checks that protect the user's work, each met with the one case that it is there for."""

import asyncio
import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from dsh_acp_commands.disk.programs import find_git
from dsh_acp_commands.dsh import sleep
from dsh_acp_commands.undo import restore
from dsh_acp_commands.undo.plan import Plan, Step
from dsh_acp_commands.undo.record import Outcome
from dsh_acp_commands.undo.tree import DiskTree

from rig.platforms import WINDOWS
from rig.project import Agent, put


def test_a_git_inside_the_project_is_not_trusted(project, monkeypatch):
    (planted := project / ("git.exe" if WINDOWS else "git")).write_text("")
    planted.chmod(0o755)
    monkeypatch.setenv("PATH", os.pathsep.join([str(project), os.environ["PATH"]]))
    assert Path(find_git([])) == planted and Path(find_git([project])) != planted


def test_a_moved_file_stays_if_its_source_does_not_come_back(project):
    agent = Agent(project)
    put(project, {"new": "the only copy", "old": "saved meanwhile"})
    with agent.journal.tree(DiskTree) as tree:
        moved = tree.at(project / "new")
        steps = [Step(project / "old", None, moved), Step(project / "new", moved, None, needs=project / "old")]
        outcomes = restore.carry_out(Plan(steps, {}, {}), tree, lambda: None)
    assert outcomes[project / "new"] is Outcome.SOURCE_NOT_BACK and (project / "new").exists()


@pytest.mark.parametrize("feeds", [{}, {"thread": print}])
def test_dsh_is_not_put_to_sleep_while_it_holds_a_thread(feeds):
    link = SimpleNamespace(open_calls=0, ended=SimpleNamespace(done=bool), feeds=feeds)
    assert asyncio.run(sleep._close_all(SimpleNamespace(is_starting=False), link, list)) == (not feeds)
