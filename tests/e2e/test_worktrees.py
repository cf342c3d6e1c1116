"""A worktree is the same project as its repository."""

import json
from pathlib import Path

import pytest

from dsh_acp_commands.disk.folders import project_key

from rig.model import shell
from rig.platforms import needs_bash
from rig.project import files, git, put, repository

GIT = "git -c user.name=T -c user.email=t@example.invalid"
SAMPLE = Path(__file__).parent.parent / "samples" / "stored-0.3.0" / "access.json"


@pytest.fixture
def tree(shared, work):
    repository(work, {"a.py": "one\n", "web/b.py": "one\n"})
    git(work, "worktree", "add", "-q", "--detach", str(tree := shared.new_project()))
    return tree


def status_in(client, folder):
    thread = client.new(cwd=str(folder))
    return "\n".join(thread.prompt(line).text for line in ("/access", "/check status", "/linter"))


def test_rules_check_and_linter_are_shared_both_ways(client, work, tree):
    client.new().prompt("/access deny terraform")
    for line in ("/check exit 0", "/linter my-linter"):
        client.new(cwd=str(tree)).prompt(line)
    assert all(
        word in status_in(client, each) for word in ("terraform", "exit 0", "my-linter") for each in (work, tree)
    )


def test_a_folder_that_only_claims_to_be_a_worktree_inherits_nothing(shared, client, tree):
    client.new().prompt("/access allow terraform")
    put(other := shared.new_project(), {".git": (tree / ".git").read_text(encoding="utf-8")})
    assert "terraform" not in status_in(client, other)


def test_what_0_3_0_stored_for_a_worktree_is_merged_in_once(shared, client, work, tree):
    thread = client.new()
    for line in ("/access allow terraform", "/check exit 0"):
        thread.prompt(line)
    stored = json.loads(SAMPLE.read_bytes()) | {"rules": [{"kind": "deny", "words": ["terraform"]}], "check": "theirs"}
    put(next(shared.home.glob("**/dsh-acp-commands/access")), {f"{project_key(str(tree))}.json": json.dumps(stored)})
    thread = client.new()
    assert "had a check of its own,** `theirs`" in thread.prompt("hi").text
    assert "**Deny** `terraform" in thread.prompt("/access").text
    thread.prompt("/access remove 1")
    assert "terraform" not in status_in(client, tree)


def test_a_renamed_project_keeps_its_rules_when_its_thread_moves(client, work):
    (old := work / "old").mkdir()
    (thread := client.new(cwd=str(old))).prompt("/access deny terraform")
    thread.request("session/close")
    client.reopen(thread, cwd=str(old.rename(work / "new")))
    assert "terraform" in status_in(client, work / "new")


@needs_bash
@pytest.mark.parametrize("place", ["worktree", "subfolder", "subfolder of a worktree"])
def test_a_commit_needs_no_approval_and_the_rest_stays_closed(client, model, work, tree, place):
    folder = {"worktree": tree, "subfolder": work / "web", "subfolder of a worktree": tree / "web"}[place]
    thread, settings = client.new(cwd=str(folder)), (work / ".git/config").read_bytes()
    model.script(
        [shell(f"git switch -qc topic && echo two > new && git add new && {GIT} commit -qm Second")],
        [shell(f"echo x | tee '{work}/a.py' '{work}/.git/hooks/pre-commit'; git config core.fsmonitor evil")],
    )
    turn = thread.prompt("go")
    assert "Second" in git(work, "log", "topic") and not thread.permissions and turn.cards[0]["status"] == "completed"
    assert files(work)["a.py"] == "one\n" and not (work / ".git/hooks/pre-commit").exists()
    assert (work / ".git/config").read_bytes() == settings


@needs_bash
@pytest.mark.parametrize(
    "line",
    [
        "rm .git",
        "echo 'gitdir: /tmp' > .git",
        'echo /tmp > "$(git rev-parse --git-dir)/commondir"',
        'rm "$(git rev-parse --git-dir)/gitdir"',
        'git config --file "$(git rev-parse --git-dir)/config.worktree" core.fsmonitor evil',
    ],
)
def test_what_can_redirect_git_stays_as_it_is(client, model, work, tree, line):
    def pointers():
        (own,) = (work / ".git/worktrees").iterdir()
        return [path.read_bytes() for path in (tree / ".git", own / "commondir", own / "gitdir")], list(
            own.glob("config*")
        )

    before, _ = pointers()
    model.script([shell(line)])
    client.new(cwd=str(tree)).prompt("go")
    after, settings = pointers()
    assert after == before and not any(b"evil" in path.read_bytes() for path in settings)
