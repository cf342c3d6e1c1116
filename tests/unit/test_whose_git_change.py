"""The git guard takes back the agent's changes, asks about those that may be the user's, and leaves the rest."""

import os
import random

import pytest

from dsh_acp_commands import deadlines
from dsh_acp_commands.access.git_guard.inspector import NoteLost
from dsh_acp_commands.access.git_guard.note import Stage
from dsh_acp_commands.disk import folders

from rig.guarding import GIT, HOOK, Guarded, let_the_clock_tick
from rig.platforms import needs_bash
from rig.project import git, repository, run

pytestmark = needs_bash
PLANT = HOOK.format(".git/hooks/pre-commit")


@pytest.fixture
def hook(project):
    repository(project, {"a": "a"})
    return project / ".git/hooks/pre-commit"


@pytest.mark.parametrize(("answer", "stays"), [(None, True), (False, True), (True, False)])
def test_a_hook_beside_an_idle_server_is_asked_about_in_any_thread(project, hook, answer, stays):
    Guarded(project).serve()
    run(project, PLANT)
    other = Guarded(project, name="other", answer=answer)
    other.run("true")
    assert (len(other.asked), hook.exists()) == (1, stays)
    assert bool(other.told) == (answer is not False)


@pytest.mark.parametrize("is_job", [False, True])
def test_with_no_answer_what_came_during_a_long_call_or_its_prompts_job_goes_back(project, hook, monkeypatch, is_job):
    monkeypatch.setattr(deadlines, "QUICK_COMMAND", 0)
    thread = Guarded(project)
    thread.run(PLANT, is_job=is_job)
    assert len(thread.asked) == 1
    assert not hook.exists()


def test_a_quick_call_beside_a_server_is_surely_the_agents(project, hook):
    thread = Guarded(project)
    thread.serve()
    thread.run(PLANT)
    assert not thread.asked
    assert not hook.exists()


def test_the_thread_whose_call_planted_it_is_the_one_that_hears(project, hook):
    planter, other = Guarded(project), Guarded(project, name="other")
    span = planter.begin()
    run(project, PLANT)
    assert not other.look()
    assert not hook.exists()
    assert planter.end(span)


def test_after_a_kill_a_planted_hook_goes_and_a_later_one_of_the_users_stays(project, hook):
    thread = Guarded(project)
    span = thread.begin()
    run(project, PLANT)
    reopened = thread.killed_in(span)
    let_the_clock_tick()
    run(project, HOOK.format(".git/hooks/pre-push"))
    assert [case.alteration.path for case in reopened.look()] == [hook]
    assert not hook.exists()
    assert hook.with_name("pre-push").exists()


def test_a_planted_setting_is_named_though_the_user_has_written_the_file_since(project, hook):
    thread = Guarded(project)
    span = thread.begin()
    git(project, "config", "core.editor", "planted")
    reopened = thread.killed_in(span)
    let_the_clock_tick()
    git(project, "config", "user.name", "Me")
    assert [(case.alteration.key, case.stage) for case in reopened.look()] == [("core.editor", Stage.LEFT)]


def test_putting_a_setting_back_leaves_what_the_user_set_while_they_were_asked(project, hook):
    thread = Guarded(project)
    thread.serve()
    git(project, "config", "core.editor", "vim")
    (case,) = thread.inspector.look()
    git(project, "remote", "add", "fork", "../fork")
    thread.inspector.close_cases({each.id for each in thread.inspector.decide({case.id}, goes_back=True)})
    assert git(project, "remote") == "fork\n"
    assert "vim" not in (project / ".git/config").read_text()
    assert not thread.inspector.look()


def test_a_second_folder_keeps_its_old_hooks(project, hook):
    (second := project.parent / "second").mkdir()
    repository(second, {"b": "b"})
    run(second, PLANT)
    let_the_clock_tick()
    Guarded(project).serve()
    assert not Guarded(project, second, name="other").run("true")
    assert (second / ".git/hooks/pre-commit").exists()


def test_a_lost_note_is_an_error_once_and_takes_nothing(project, hook):
    run(project, PLANT)
    thread = Guarded(project)
    thread.serve()
    (folders.git_guard() / "note.json").write_text("{")
    with pytest.raises(NoteLost):
        thread.look()
    assert not thread.look()
    assert hook.exists()


@pytest.fixture
def husky(project):
    """Its branch `next` has another hook, and `bare` has none."""
    repository(project, {".husky/pre-commit": "npm test\n", ".husky/keep": ""})
    run(project, "git config core.hooksPath .husky/_")
    run(project, f"git checkout -qb next; echo lint > .husky/pre-commit; {GIT} commit -qam Lint")
    run(project, f"git checkout -qb bare; git rm -q .husky/pre-commit; {GIT} commit -qm None; git checkout -q main")
    return project / ".husky/pre-commit"


def test_a_switch_of_branch_is_no_change(project, husky):
    thread = Guarded(project)
    for branch in ("next", "bare", "main"):
        assert not thread.run(f"git checkout -q {branch}")
        assert git(project, "status", "--short") == ""


def test_a_pull_and_a_stash_are_no_change(project, husky):
    run(project, f"git clone -q . ../team; cd ../team; echo theirs > .husky/pre-commit; {GIT} commit -qam Theirs")
    run(project, "git remote add origin ../team")
    thread = Guarded(project)
    assert not thread.run("git pull -q --ff-only origin main")
    husky.write_text("the user's own, not committed")
    assert not thread.run(f"{GIT} stash -q")
    assert not thread.run("git stash pop -q")
    assert husky.read_text() == "the user's own, not committed"


@pytest.mark.parametrize(
    "then", ["true", "git init -q --bare ../r; git remote add r ../r; git push -q r evil; git fetch -q r"]
)
def test_what_the_agent_committed_is_a_change_in_any_later_call(project, husky, then):
    commit = f"git checkout -qb evil; echo evil > .husky/pre-commit; {GIT} commit -qam Evil; git checkout -q main"
    assert not Guarded(project).run(f"{commit}; {then}")
    assert Guarded(project, name="later").run("git checkout -q evil")
    assert husky.read_text() == "npm test\n"


@pytest.mark.parametrize("line", ["rm .husky/pre-commit", f"git rm -q .husky/pre-commit; {GIT} commit -qm Gone"])
def test_a_tracked_hook_that_the_agent_removed_comes_back(project, husky, line):
    assert Guarded(project).run(line)
    assert husky.exists()


class Walk:
    """Each change has a name of its own, so that the end can tell what became of it."""

    def __init__(self, project, seed):
        self.project, self.random = project, random.Random(seed)
        self.threads = [Guarded(project, name=name) for name in "ab"]
        self.past, self.jobs = list(self.threads), {}
        self.users, self.planted = set(), set()

    def change(self, owners):
        name = f"n{len(self.users) + len(self.planted)}"
        owners.add(name)
        let_the_clock_tick()
        return self.random.choice([HOOK.format(f".git/hooks/{name}"), f"git config alias.{name} '!x'"])

    def step(self):
        at = self.random.randrange(2)
        thread = self.threads[at]
        thread.answer = self.random.choice([None, None, True, False])
        match self.random.choice(["user", "user", "call", "plant", "approved", "job", "job plants", "kill"]):
            case "user":
                run(self.project, self.change(self.users))
            case "call":
                thread.run("true")
            case "plant":
                thread.run(self.change(self.planted))
            case "approved":
                thread.run(self.change(self.users), is_approved=True)
            case "job" if at in self.jobs:
                thread.end(self.jobs.pop(at))
            case "job":
                self.jobs[at] = thread.serve()
            case "job plants" if self.jobs:
                run(self.project, self.change(self.planted))
            case "kill":
                span = thread.begin()
                run(self.project, self.change(self.planted))
                if at in self.jobs:
                    thread.killed_in(self.jobs.pop(at))
                self.threads[at] = thread.killed_in(span)
                self.past.append(self.threads[at])
        let_the_clock_tick()

    def names_in(self, which):
        alterations = [case.alteration for thread in self.past for case in getattr(thread, which)]
        return {each.key.removeprefix("alias.") or each.path.name for each in alterations}

    def present(self):
        aliases = git(self.project, "config", "--local", "--name-only", "--list").split()
        return {*os.listdir(self.project / ".git/hooks"), *(key.removeprefix("alias.") for key in aliases)}  # noqa: PTH208


@pytest.mark.parametrize("seed", range(int(os.environ.get("GUARD_WALKS", "6"))))
def test_a_walk_loses_nothing_of_the_users_unasked_and_leaves_no_planted_change_unmentioned(project, hook, seed):
    walk = Walk(project, seed)
    for _ in range(30):
        walk.step()
    for thread in walk.threads:
        thread.look()
    asked = walk.names_in("asked")
    assert walk.users - walk.present() <= asked
    assert walk.planted <= asked | walk.names_in("told")
