"""The snapshots' stored format, and their limits."""

import hashlib
import os
import shutil
import threading

import pytest

from dsh_acp_commands.disk import folders
from dsh_acp_commands.undo import restore, snapshot
from dsh_acp_commands.undo.git import Off
from dsh_acp_commands.undo.journal import Journal

from rig.samples import posix_only

VERSION_1 = """{"version": 1}
{"id": "a", "place": 4, "root": ".", "time_ns": 1, "changes": {"\\u540d.txt": [[33188, \
"3367afdbbf91e638efe983616377c60477cc6612"], null]}, "unless_still": null, "missed": false}
{"id": "cut short by a cra"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name in ("XDG_STATE_HOME", "LOCALAPPDATA"):
        monkeypatch.setenv(name, str(tmp_path / "state"))
    (tmp_path / "project").mkdir()
    return (tmp_path / "project").resolve()


def stored(text):
    folder = folders.snapshots() / hashlib.sha256(b"thread").hexdigest()[:32]
    folder.mkdir(parents=True)
    (folder / "ledger.jsonl").write_text(text)
    return folder / "ledger.jsonl"


@posix_only
def test_a_ledger_of_version_1_is_read(project):
    stored(VERSION_1)
    journal = Journal("thread", [project], threading.Event())
    with journal.git.storing() as store:
        store(b"old\n")
    restore.carry_out(journal, restore.plan(journal, journal.entries()), set())
    assert (project / "名.txt").read_bytes() == b"old\n"


def test_a_later_version_is_refused_and_left_as_it_is(project):
    ledger = stored('{"version": 2}')
    with pytest.raises(Off, match="newer"):
        Journal("thread", [project], threading.Event())
    assert ledger.read_text() == '{"version": 2}'


def test_only_files_that_are_not_ignored_count_towards_the_limit(project, monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_FILES", 3)
    for name in "abcd":
        (project / f"{name}.log").touch()
    journal = Journal("thread", [project], threading.Event())
    with pytest.raises(Off, match="over 3 files"):
        journal.look()
    (project / ".gitignore").write_text("*.log\n")
    assert list(journal.look()["."].files) == [".gitignore"]


def git_that_first(line, folder, monkeypatch):
    (script := folder / "git").write_text(f'#!/bin/sh\n{line}\nexec "{shutil.which("git")}" "$@"\n')
    script.chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)


@posix_only
def test_the_users_git_settings_are_left_out_without_the_null_device(project, tmp_path, monkeypatch):
    git_that_first(f'case "$* $GIT_CONFIG_GLOBAL" in *{os.devnull}*) exit 128; esac', tmp_path, monkeypatch)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    (settings := tmp_path / "config" / "git").mkdir(parents=True)
    (settings / "ignore").write_text("*\n")
    (settings / "config").write_text("not a configuration")
    (project / "a").touch()
    assert list(Journal("thread", [project], threading.Event()).look()["."].files) == ["a"]


@posix_only
@pytest.mark.parametrize("subcommand", ["init", "status", "fast-import"])
def test_a_failure_of_git_is_given_in_its_words(project, tmp_path, monkeypatch, subcommand):
    git_that_first(
        f'case "$*" in *" {subcommand} "*) echo "fatal: no licence" >&2; exit 1; esac', tmp_path, monkeypatch
    )
    (project / "more than a pipe holds").write_bytes(bytes(2**20))
    with pytest.raises(Off, match="fatal: no licence"):
        Journal("thread", [project], threading.Event()).look()
