"""Checks that protect the user's work, each met with the one case that it is there for."""

import asyncio
import os
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from dsh_acp_commands.access import editing
from dsh_acp_commands.access.store import AccessFile
from dsh_acp_commands.changes.comparing import files_changed, work_since
from dsh_acp_commands.changes.record import Author, Outcome, SnapshotFailed, Version
from dsh_acp_commands.changes.scratch.copies import whole_copy
from dsh_acp_commands.changes.store.tree import DiskTree
from dsh_acp_commands.disk.checkouts import checkout_of
from dsh_acp_commands.disk.programs import find_git
from dsh_acp_commands.disk.users_git import UsersGit
from dsh_acp_commands.dsh import sleep
from dsh_acp_commands.undo import restore
from dsh_acp_commands.undo.plan import Plan, Step

from rig.platforms import WINDOWS, needs_bash, needs_links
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


def test_a_repository_inside_the_folder_cannot_claim_it_as_a_worktree(project):
    """The model can write both ends of that tie, and would get the folders of a repository that it names."""
    own = project / "inner/.git/worktrees/x"
    put(project, {".git": f"gitdir: {own}", "inner/.git/worktrees/x/gitdir": str(project / ".git")})
    assert checkout_of(project) is None


@needs_links
def test_a_copy_is_not_written_through_a_link(project):
    put(project, {"real/a": "now"})
    (project / "linked").symlink_to(project / "real")
    journal = Agent(project).journal
    journal.look()
    with journal.git.storing() as store:
        earlier = Version(0o100644, store(b"earlier"))
    (copy := project.parent / "copy").mkdir()
    with pytest.raises(SnapshotFailed, match="behind a link"):
        whole_copy(journal, copy, {project / "linked/a": earlier})
    assert (project / "real/a").read_text() == "now"


@needs_bash
def test_git_gets_no_setting_and_no_path_that_would_have_it_run_a_file_of_the_project(project, monkeypatch):
    """Up to 2.35.1, git takes any value of `core.fsmonitor` for the name of a program."""
    put(project.parent, {"bin/git": '#!/bin/sh\necho "$* $PATH"'})
    (project.parent / "bin/git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{project}/.venv/bin:{project.parent}/bin")
    seen = UsersGit([project]).ask(project.parent, "ls-files")
    assert "core.fsmonitor= " in seen
    assert ".venv" not in seen


def test_dshs_staging_folders_are_no_change(project):
    agent = Agent(project)
    span = agent.begin()
    put(project, {".a.txt.4242.0f3a-b1.tmpdir/a.txt.tmp": "x", "b.tmpdir/c": "x"})
    agent.end(span)
    assert agent.changed(Author.THREAD) == ["b.tmpdir", "c"]


def test_a_change_of_a_job_has_the_time_when_it_was_written(project):
    agent = Agent(project)
    job = agent.begin(is_job=True)
    time.sleep(0.1)
    between_ms = time.time() * 1000
    time.sleep(0.05)
    put(project, {"late": "x"})
    agent.end(job)
    assert files_changed(work_since(agent.journal, between_ms), project) == [project / "late"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("terraform*", "terraform"),
        ("terraform apply*", "terraform apply"),
        ("Bash(terraform apply:*)", "terraform apply"),
        ("“terraform apply”", "terraform apply"),
        ("terraform ...", "terraform"),
        ("kubectl * delete", "kubectl"),
        ("TF_LOG=1 terraform", "terraform"),
    ],
)
def test_a_rule_that_could_never_match_is_refused_with_the_form_that_would(project, typed, meant):
    file = AccessFile([str(project)])
    assert f"`/access deny {meant}`" in editing.add_rule(file, "deny", typed)
    assert not file.read().rules


@pytest.mark.parametrize("typed", ["go test ./...", "rm *.csv", "./deploy.sh", "git commit -m 'a b'", "部署"])
def test_any_other_rule_is_stored(project, typed):
    file = AccessFile([str(project)])
    editing.add_rule(file, "deny", typed)
    assert len(file.read().rules) == 1
