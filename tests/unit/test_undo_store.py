"""The private store of snapshots: its expiry, its privacy, its damage and its git."""

import os
import shutil
import sqlite3
from pathlib import Path

import pytest

from dsh_acp_commands.changes.record import Off, SnapshotFailed
from dsh_acp_commands.changes.store import expiry
from dsh_acp_commands.changes.store.git import MOST_LOOSE_BLOBS
from dsh_acp_commands.disk import folders

from rig.platforms import needs_bash, needs_modes
from rig.project import Agent, put


@pytest.fixture
def agent(project):
    return Agent(project)


def test_what_only_a_deleted_thread_needed_goes_and_what_is_kept_stays(project, agent):
    other = Agent(project, "other")
    for each, name, text in [(agent, "a", "ONLY_HIS"), (other, "b", "OTHERS"), (other, "b", "2")]:
        each.write(name, text)
    agent.place = 1
    agent.write("c", "UNDONE")
    agent.undo()
    expiry.delete_thread("thread", [])
    assert [other.has_stored(text) for text in ("ONLY_HIS", "OTHERS")] == [False, True]
    expiry.delete_thread("other", [])
    assert not other.has_stored("OTHERS") and other.recoverable() == ["UNDONE"]


def test_snapshots_expire_and_the_least_recently_used_project_makes_room(project, monkeypatch):
    agents = [Agent(folder, folder.name) for folder in map(project.joinpath, "abc") if not folder.mkdir()]
    for each in agents:
        each.write("file", "text")
    agents[1].undo()
    for each in agents[:2]:
        each.journal.store.close()
    os.utime(next(agents[0].journal.store.folder.glob("threads/*")), (0, 0))
    agents[2].journal.tidy()
    assert [each.journal.store.folder.exists() for each in agents] == [False, True, True]
    monkeypatch.setattr(expiry, "MAX_TOTAL_BYTES", 1)
    Agent(project / "c", "c").journal.tidy()
    crowded_out = Agent(project / "b", "b")
    assert not crowded_out.journal.entries() and crowded_out.recoverable() == ["text"] and agents[2].journal.entries()


def test_a_later_version_or_a_damaged_store_is_refused_and_left_as_it_is(project, agent):
    agent.journal.store.close()
    ledger = agent.journal.store.folder / "ledger.sqlite"
    (database := sqlite3.connect(ledger)).execute("PRAGMA user_version = 5")
    database.close()
    for saved, said in [(ledger.read_bytes(), "newer"), (b"junk" * 999, "damaged")]:
        ledger.write_bytes(saved)
        with pytest.raises(Off, match=said):
            Agent(project)
        assert ledger.read_bytes() == saved


@needs_modes
def test_the_store_is_private(agent):
    assert {folder.stat().st_mode & 0o777 for folder in (folders.snapshots(), agent.journal.store.folder)} == {0o700}


def git_that_first(line, folder, monkeypatch):
    (script := folder / "git").write_text(f'#!/bin/sh\n{line}\nexec "{shutil.which("git")}" "$@"\n')
    script.chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)


@needs_bash
def test_the_users_git_settings_do_not_reach_the_store(project, tmp_path, monkeypatch):
    git_that_first(f'case "$* $GIT_CONFIG_GLOBAL" in *{os.devnull}*) exit 128; esac', tmp_path, monkeypatch)
    monkeypatch.setenv("GIT_DEFAULT_HASH", "sha256")
    put(Path.home(), {".config/git/config": "not a configuration"})
    put(project, {"a": "old"})
    (agent := Agent(project)).run("echo new > a")
    assert agent.undo() == {"a": "restored"}


@needs_bash
@pytest.mark.parametrize("subcommand", ["init", "check-ignore", "fast-import"])
def test_a_failure_of_git_is_given_in_its_words_and_passes(project, tmp_path, monkeypatch, subcommand):
    fail = f'[ -e {tmp_path}/broken ] && echo "fatal: no licence" >&2 && exit 128'
    git_that_first(f'case "$*" in *" {subcommand} "*) {fail}; esac', tmp_path, monkeypatch)
    put(project, {f"more/than a pipe holds {n}": "x" * 2**17 for n in range(MOST_LOOSE_BLOBS + 1)} | {"../broken": ""})
    with pytest.raises(SnapshotFailed, match="fatal: no licence"):
        Agent(project).journal.look()
    (tmp_path / "broken").unlink()
    (agent := Agent(project)).run("rm more/*0")
    assert agent.undo() == {"more/than a pipe holds 0": "restored", "more/than a pipe holds 10": "restored"}


def test_git_itself_finds_nothing_wrong_with_a_few_blobs_or_with_many(project, agent):
    texts = [b"", b"\0\xff", *(b"%d" % n for n in range(MOST_LOOSE_BLOBS + 200))]
    with agent.journal.git.storing() as store:
        blobs = list(map(store, texts))
    agent.journal.git.run("fsck", "--strict")
    with agent.journal.git.reading() as read:
        assert list(map(read, blobs)) == texts
    assert len(list(agent.journal.git.folder.glob("objects/??/*"))) == MOST_LOOSE_BLOBS


def test_a_blob_that_a_power_cut_left_empty_is_stored_again_and_does_not_block_the_clean_up(agent):
    store_of_blobs = agent.journal.git
    with store_of_blobs.storing() as store:
        met_again, lost = store(b"met again"), store(b"lost")
        for path in store_of_blobs.folder.glob("objects/??/*"):
            path.write_bytes(b"")
        store(b"met again")
    store_of_blobs.keep_only({met_again, lost})
    with store_of_blobs.reading() as read:
        assert read(met_again) == b"met again"
        with pytest.raises(OSError, match="its snapshot is missing"):
            read(lost)
