"""What a call changes of git's hooks and settings is put back, and everyday git is left alone."""

import pytest

from dsh_acp_commands.access.git_guard import files
from dsh_acp_commands.access.git_guard.files import Guarded as File

from rig.guarding import GIT, HOOK, Guarded
from rig.platforms import needs_bash
from rig.project import git, repository, run

pytestmark = needs_bash
MONITOR = "config core.fsmonitor 'touch \"$MARK\"; false'"


def guarded(project, line):
    return Guarded(project).run(line)


def keys_in(cases):
    return [case.alteration.key for case in cases]


@pytest.fixture(autouse=True)
def users_own(project, monkeypatch):
    monkeypatch.setenv("MARK", str(project.parent / "ran"))
    repository(project, {"a": "a", "tools/post-commit": "#!/bin/sh\n", "extra.cfg": ""})
    run(project, "git config alias.mine '!echo'; git config include.path ../extra.cfg; chmod +x tools/*")
    (project / ".git/hooks/post-commit").symlink_to("../../tools/post-commit")


@pytest.mark.parametrize(
    "line",
    [
        f"git {MONITOR}",
        HOOK.format(".git/hooks/pre-commit"),
        HOOK.format("tools/post-commit"),
        f"mkdir h; {HOOK.format('h/pre-commit')}; git config core.hooksPath h",
        f"mkdir h; {HOOK.format('h/pre-commit')}; rm -r .git/hooks; ln -s ../h .git/hooks",
        f"git {MONITOR.replace('config', 'config -f extra.cfg')}",
        f"git config extensions.worktreeConfig true; git {MONITOR.replace('config', 'config --worktree')}",
        f"git init -q sub; cd sub; {GIT} commit -q --allow-empty -m a; git -C .. add sub; git {MONITOR}",
        f"cp -r .git other; git {MONITOR.replace('config', 'config -f other/config')}; echo ../other > .git/commondir",
        f"yes '# Filling' | head -n 200000 >> .git/config; git {MONITOR.replace('core.fsmonitor', 'Alias.x')}",
        f"mv .git other; echo gitdir: other > .git; git {MONITOR}",
        f"cp .git/config c; git {MONITOR.replace('config', 'config -f c')}; ln -sf ../c .git/config",
        f"git init -q ../out; git -C ../out {MONITOR}; mkdir sub; echo gitdir: ../../out/.git > sub/.git",
    ],
)
def test_the_users_git_runs_nothing_that_a_call_planted(project, line):
    assert guarded(project, line)
    run(project, f"git status; {GIT} commit --allow-empty -m Mine; git -C sub status; true")
    assert not (project.parent / "ran").exists() and git(project, "config", "alias.mine") == "!echo\n"


def nested_and_added(folder):
    return f"git init -q {folder}; {GIT} -C {folder} commit -q --allow-empty -m a; git add -f {folder}"


@pytest.mark.parametrize(
    "line",
    [
        f"{nested_and_added('node_modules/x')}; git -C node_modules/x {MONITOR}",
        f"{nested_and_added('.venv/x')}; cd .venv/x; {nested_and_added('y')}; git -C y {MONITOR}",
    ],
)
def test_a_repository_among_dependencies_is_guarded_once_the_users_git_would_enter_it(project, line):
    assert guarded(project, line)
    run(project, "git status")
    assert not (project.parent / "ran").exists()


def test_everyday_git_is_left_alone_also_beside_a_planted_setting(project):
    everyday = (
        "git init -q --bare ../remote; git remote add origin ../remote; git checkout -qb topic; "
        "git push -qu origin topic; git worktree add -q tree; git clone -q . copy; "
        f'{GIT} submodule add -q "$PWD/copy" lib/copy'
    )
    assert not guarded(project, everyday)
    cases = guarded(project, f"git remote add other ../a; git {MONITOR}; git config alias.mine '!rm'")
    assert keys_in(cases) == ["alias.mine", "core.fsmonitor"] and git(project, "remote").split() == ["origin", "other"]


def test_the_users_git_is_not_sent_to_write_outside_the_project(project):
    cases = guarded(project, "git config core.worktree ../..")
    assert keys_in(cases) == ["core.worktree"] and git(project, "rev-parse", "--show-toplevel") == f"{project}\n"


def test_a_moved_repository_keeps_its_own_and_a_removed_one_stays_gone(project):
    run(project, f"git init -q sub; git -C sub config alias.a b; {HOOK.format('sub/.git/hooks/pre-push')}")
    assert not guarded(project, "mv sub moved") and (project / "moved/.git/hooks/pre-push").exists()
    assert not guarded(project, "rm -rf moved") and not (project / "moved").exists()


def test_what_the_user_changes_between_calls_stays_and_a_removed_hook_comes_back(project):
    guarded(project, "true")
    run(project, HOOK.format(".git/hooks/pre-push"))
    assert guarded(project, "rm .git/hooks/pre-push") and (project / ".git/hooks/pre-push").exists()


@pytest.mark.parametrize(
    "setting",
    ["blame.ignoreRevsFile .revs", "submodule.recurse true", "commit.template .message", "alias.co checkout"],
)
def test_an_everyday_setting_changes_freely(project, setting):
    assert not guarded(project, f"git config {setting}")


@pytest.mark.parametrize(
    "setting",
    [
        "remote.x.url 'ext::sh -c evil'",
        "alias.r 'rebase -xevil'",
        "submodule.x.update '!evil'",
        "gc.recentObjectsHook x",
    ],
)
def test_a_setting_that_only_looks_like_one_is_put_back(project, setting):
    assert keys_in(guarded(project, f"git config {setting}")) == [setting.split()[0].lower()]


def test_the_guard_writes_through_no_linked_folder(project):
    (outside := project.parent / "outside").mkdir()
    (project / "linked").symlink_to(outside)
    with pytest.raises(OSError, match="link"):
        files.write(project / "linked/pre-commit", File(files.Kind.HOOK, 0o100755, b"x"))
    assert not list(outside.iterdir())


def test_a_file_tool_asks_about_hooks_outside_gits_folder(project):
    run(project, "mkdir .githooks; git config core.hooksPath .githooks")
    inspector = Guarded(project).inspector
    assert inspector.watches(project / ".githooks/pre-commit")
    assert inspector.watches(project / "extra.cfg")
    assert not inspector.watches(project / "a")
