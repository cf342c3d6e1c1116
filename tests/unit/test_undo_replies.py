"""What /undo, /redo and /diff do with ignored files, single files and git's state, and what they say of it."""

import os
import shlex
import subprocess
from pathlib import Path

import pytest

from dsh_acp_commands import deadlines
from dsh_acp_commands.changes.scanning import ignored

from rig.platforms import needs_bash, needs_git_push, needs_links, needs_modes
from rig.project import files, git, put, repository
from rig.undoing import Talk, lists_in

GIT = "git -c user.name=T -c user.email=t@example.invalid"


@pytest.fixture
def talk(project):
    talk = Talk(project)
    talk.prompt()
    return talk


@pytest.fixture
def with_data(project):
    repository(project, {".gitignore": ".env*\ndata/\nnode_modules/\n*.log\n", "a.py": "A\n"})
    put(project, {".env": "REAL\n", "data/db": "ROWS", "node_modules/dep/index.js": "DEPENDENCY", "dev.log": "LOG"})
    return files(project)


def follow_advice(reply, project):
    for line in reply.split("run ")[-1].partition("\n")[0].split("`")[1::2]:
        git(project, *shlex.split(line)[1:])


def test_a_removed_ignored_file_comes_back_unasked(project, with_data, talk):
    talk.run("rm .env && rm -r data")
    talk.type("undo", 1)
    assert files(project) == with_data and not talk.questions
    assert not talk.has_stored("DEPENDENCY") and not talk.has_stored("LOG")


@pytest.mark.parametrize(("choice", "left"), [("take-back", "REAL\n"), ("leave", "EMPTY\n")])
def test_an_overwritten_ignored_file_is_asked_about_and_its_backup_stays(project, with_data, talk, choice, left):
    talk.run("cp .env backup && echo EMPTY > .env")
    talk.choice = choice
    talk.type("undo", 1)
    assert ".env" in talk.questions[0][0] and files(project)[".env"] == left
    assert ("backup" in files(project)) == (choice == "leave")


def test_a_new_ignored_file_of_a_command_stays(project, with_data, talk):
    talk.run("echo NEW > data/upload")
    assert "git ignores it" in dict(lists_in(talk.type("undo", 1)))["data/upload"]
    assert files(project)["data/upload"] == "NEW\n"


def test_adding_a_file_to_gitignore_does_not_end_its_protection(project, talk):
    put(project, {"notes.log": "NOTES", "build/mine": "MINE"})
    before = files(project)
    talk.write(".gitignore", "*.log\nbuild/\n")
    talk.run("true")
    talk.run("echo lost > notes.log && rm build/mine")
    talk.type("undo", 1)
    assert files(project) == before


def test_a_loss_where_nothing_is_watched_is_not_called_no_change(project, with_data, talk, monkeypatch):
    monkeypatch.setattr(ignored, "MOST_FILES_IN_A_FOLDER", 2)
    put(project, {f"data/deep/{name}": "LARGE" for name in "abc"})
    talk.run("rm data/deep/a")
    for reply in (talk.type("diff"), talk.type("undo", 1)):
        assert "not watched" in reply and "`data`" in reply and "No file" not in reply
    assert not talk.has_stored("LARGE")


def test_undo_of_a_path_leaves_the_rest_tells_the_model_and_can_be_redone(project, talk):
    put(project, {"src/a": "0", "b": "0"})
    for text in "12":
        talk.prompt()
        for name in ("src/a", "b"):
            talk.write(name, text)
    talk.type("undo_files", [project / "src"])
    assert files(project) == {"src/a": "0", "b": "2"} and [name for name, _ in lists_in(talk.type("diff"))] == ["b"]
    talk.type("redo")
    assert files(project) == {"src/a": "2", "b": "2"}
    talk.type("undo_files", [project / "b"])
    assert "/undo" in talk.prompt() and not talk.told


def test_undo_of_a_path_that_the_thread_did_not_change_does_nothing(project, talk):
    talk.write("a", "1")
    assert "no recorded change" in talk.type("undo_files", [project / "a", project / "typo"]) and files(project)


@pytest.mark.parametrize("has_forms", [True, False])
def test_doubtful_changes_can_be_chosen_file_by_file_in_a_form(project, talk, monkeypatch, has_forms):
    monkeypatch.setattr(deadlines, "QUICK_COMMAND", 0)
    talk.run("touch agents mine")
    talk.has_forms, talk.choice, talk.ticked = has_forms, "choose" if has_forms else "leave", ["agents"]
    talk.type("undo", 1)
    assert talk.questions[0][1] == ["take-back", "leave", "choose"][: 2 + has_forms]
    assert set(files(project)) == ({"mine"} if has_forms else {"agents", "mine"})
    assert "mine" in talk.type("diff")


@pytest.mark.parametrize("skip", [False, True])
def test_unsaved_text_leaves_the_undo_unfinished(project, talk, skip):
    talk.write("good", "1")
    talk.prompt()
    talk.write("bad", "1")
    talk.unsaved = {project / "bad"}
    assert "not finished" in talk.type("undo", 1) and not talk.told
    talk.unsaved = talk.unsaved if skip else set()
    assert "Took back" in talk.type("undo", 1, skip=skip)
    assert set(files(project)) == ({"good", "bad"} if skip else {"good"})


def test_the_model_hears_that_a_rejected_new_file_is_empty(project, talk):
    talk.write("new.py", "x = 1\n")
    put(project, {"new.py": ""})
    assert "empty file" in talk.prompt()


@needs_bash
@pytest.mark.parametrize("verb", ["merge", "rebase", "cherry-pick"])
def test_an_open_operation_is_named_with_the_command_that_ends_it(project, talk, verb):
    repository(project, {"a": "base\n"})
    git(project, "checkout", "-qb", "other")
    repository(project, {"a": "other\n", "b": "B\n"})
    git(project, "checkout", "-q", "main")
    repository(project, {"a": "main\n"})
    before = git(project, "status")
    talk.run(f"{GIT} {verb} other >/dev/null 2>&1; true")
    reply = talk.type("undo", 1)
    assert f"{verb} is still open" in reply
    for paragraph in reply.split("\n\n"):
        if ", run " in paragraph:
            follow_advice(paragraph, project)
    assert git(project, "status") == before


def test_a_staged_change_is_named_and_the_users_own_stays_staged(project, talk):
    repository(project, {"a": "1\n", "mine": "1\n"})
    put(project, {"mine": "22\n"})
    git(project, "add", "mine")
    talk.run("echo 2 > a && git add a")
    follow_advice(talk.type("undo", 1), project)
    assert git(project, "status", "--porcelain") == "M  mine\n"


@needs_git_push
def test_a_pushed_commit_is_to_be_reverted(project, talk):
    repository(project, {"a": "1\n"})
    git(project, "init", "-q", "--bare", "../remote.git")
    git(project, "remote", "add", "origin", "../remote.git")
    talk.run(f"echo 2 > a && {GIT} commit -qam Two && git push -q origin main")
    assert "git revert" in (reply := talk.type("undo", 1)) and "git reset" not in reply


@pytest.mark.parametrize("option", ["--object-format=sha256", "--ref-format=reftable"])
def test_other_formats_of_a_repository_behave_as_any(project, talk, option):
    if subprocess.run(["git", "init", "-qb", "main", option], cwd=project, capture_output=True).returncode:
        pytest.skip("this git is too old")
    repository(project, {"build/core.py": "1\n"})
    put(project, {".gitignore": "build/\n"})
    talk.run(f"echo 2 > build/core.py && {GIT} commit -qam Two")
    assert "HEAD moved" in talk.type("undo", 1) and files(project)["build/core.py"] == "1\n"


def test_a_conditional_include_is_judged_for_the_project(project, talk):
    repository(project, {"a": "1"})
    condition = f'[includeIf "gitdir:{project.as_posix()}/"]\npath = ~/work\n'
    put(Path.home(), {".gitconfig": condition, "work": "[core]\nexcludesFile = ~/rules\n", "rules": "*.log\n"})
    put(project, {"dev.log": "LOGGED"})
    talk.run("true")
    assert not talk.has_stored("LOGGED")


@needs_modes
def test_a_read_only_folder_comes_back(project, talk):
    put(project, {"locked/a": "A"})
    (project / "locked").chmod(0o555)
    talk.run("chmod u+w locked && rm -r locked")
    talk.type("undo", 1)
    assert files(project) == {"locked/a": "A"} and (project / "locked").stat().st_mode & 0o777 == 0o555


def test_a_file_that_a_command_made_and_a_subagent_edited_meanwhile_is_taken_back(project, talk):
    span = talk.begin("generate")
    (project / "made").write_bytes(b"by the command\n")
    talk.write("made", "by the subagent\n")
    talk.end(span)
    talk.type("undo", 1)
    assert not files(project)


def test_a_move_between_two_roots_leaves_one_copy(project):
    put(project, {"one/a": "A", "two/b": "B"})
    before, talk = files(project), Talk(project / "one", others=[project / "two"])
    talk.prompt()
    talk.run("mv a ../two/a")
    talk.type("undo", 1)
    assert files(project) == before


def test_a_full_store_drops_whole_prompts(project, talk):
    put(project, {"a": "0", "b": "0"})
    for command in ("echo 1 > a && rm b", "echo 2 > a", "echo 3 > a", "echo 4 > a"):
        talk.run(command)
    talk.journal.store.drop_older_half()
    assert "no snapshot" in talk.type("undo", 1) and files(project) == {"a": "4\n"}


def test_a_forks_redo_claims_no_file(project, talk):
    talk.write("made", "x")
    talk.type("undo", 1)
    fork = Talk(project, "fork", talk.log)
    assert not lists_in(fork.type("redo")) and "Changed again" not in fork.told[0] and not files(project)


@needs_links
def test_a_file_that_a_command_wrote_through_a_link_is_taken_back(project, talk):
    put(project, {"real": "old"})
    os.symlink("real", project / "link")  # noqa: PTH211
    talk.run("echo new > link")
    talk.type("undo", 1)
    assert files(project) == {"real": "old", "link": "old"}


def test_bytecode_is_listed_neither_by_diff_nor_by_undo(project):
    repository(project, {"a.py": "a", ".gitignore": ".pytest_cache/\n"})
    talk = Talk(project)
    talk.prompt()
    span = talk.begin("pytest")
    put(project, {"a.py": "b", "__pycache__/a.pyc": "x", ".pytest_cache/v": "x"})
    talk.end(span)
    assert [name for name, _ in lists_in(talk.type("diff"))] == ["a.py"]
    assert [name for name, _ in lists_in(talk.type("undo", 1))] == ["a.py"]
