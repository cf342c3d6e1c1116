"""However a goal ends, each claim of its report is true."""

import contextlib
import os
import random
import re
import sqlite3
import time
from types import SimpleNamespace

import pytest

from dsh_acp_commands.goals.report import commits

from rig.client import RpcError, eventually, kill, pick
from rig.model import busy, call, end_goal, escalate, hold, refuse, say, shell, write
from rig.nights import report_in
from rig.platforms import needs_bash
from rig.project import Agent, git, put, repository
from rig.proofs import PYTHON

GIT = "git -c user.name=T -c user.email=t@example.invalid"
HEADINGS = {
    "complete": "complete",
    "budget": "paused",
    "stop": "paused",
    "blocked": "blocked",
    "error": "stopped",
    "kill": "stopped",
}


def random_work(chance):
    steps, tracked = [], ["a.txt", "b.txt", "c.txt"]
    for number in range(chance.randint(1, 5)):
        kind = chance.choice(["add", "append", "remove", "commit", "data"] if tracked else ["add"])
        line = {
            "add": f"seq {chance.randint(1, 9)} > new{number}.txt",
            "append": f"echo more{number} >> {chance.choice(tracked or ['x'])}",
            "commit": f"git add -A; {GIT} commit -q --allow-empty -m 'Step {number}'",
            "data": f"echo {number} > dev.db",
        }.get(kind) or f"rm {tracked.pop()}"
        steps.append([shell(line)])
    return steps


def ended(window, model, steps, ending):
    """Returns the thread, once its goal has taken these steps and ended in this way."""
    thread = window().new()
    last = {
        "complete": end_goal(),
        "blocked": [*[[say("Trying.")]] * 3, *end_goal("blocked", blocked_reason="No access")],
        "error": [[refuse(402, "Insufficient balance")]],
    }
    model.script(*steps, *last.get(ending, []))
    model.default = busy if ending == "budget" else [hold()]
    request = thread.begin("/budget 15k\n/goal go" if ending == "budget" else "/goal go")
    if ending in ("stop", "kill"):
        assert eventually(lambda: len(model.requests) > len(steps), 60)
    if ending == "kill":
        kill(thread.client.family())
        thread = window().reopen(thread)
        thread.await_text("Goal stopped")
        return thread
    if ending == "stop":
        thread.cancel()
    with contextlib.suppress(RpcError):
        thread.finish(request)
    return thread


@needs_bash
@pytest.mark.parametrize("seed", range(12))
def test_each_claim_agrees_with_the_tree_and_the_repository(window, model, work, seed):
    ending = list(HEADINGS)[seed % len(HEADINGS)]
    repository(work, {".gitignore": "*.db\n", "a.txt": "a\n", "b.txt": "b\nb\n", "c.txt": "c\n"})
    put(work, {"dev.db": "rows"})
    start = git(work, "rev-parse", "HEAD").strip()
    thread = ended(window, model, random_work(random.Random(seed)), ending)
    report = report_in(thread.updates().text).strip()
    assert report.startswith(f"**Goal {HEADINGS[ending]}") and ("/goal resume" in report) == (ending != "complete")

    subjects = git(work, "log", "--format=%s", f"{start}..").splitlines()
    assert sorted(re.findall(r"Step \d", report)) == sorted(subjects)
    git(work, "add", "-A")
    rows = [line.split() for line in git(work, "diff", "--cached", "--numstat", "--no-renames", start).splitlines()]
    added, removed = (sum(int(row[column]) for row in rows) for column in (0, 1))
    claim = re.search(r"(\d+) files? changed\*\* \(\+(\d+) −(\d+)\)", report)
    assert (tuple(map(int, claim.groups())) if claim else (0, 0, 0)) == (len(rows), added, removed)
    assert ("`dev.db` was overwritten" in report) == ((work / "dev.db").read_text() != "rows")
    assert report in thread.reopened().replay.text


@needs_bash
@pytest.mark.parametrize(
    ("push", "said"),
    [
        ("git push -q origin main", "pushed to `origin/main`:"),
        ("git push -q origin missing", "not pushed:"),
        ("git push -qn ./far.git main", "not pushed:"),
        ("git push -q ./far.git main", "perhaps pushed to `./far.git` "),
        ("git push -q http://me:made-up-4471@127.0.0.1:9/far main", "perhaps pushed to `http://127.0.0.1:9/far` "),
        ("git config --unset remote.origin.fetch; git push -q origin main", "perhaps pushed to `origin` "),
    ],
)
def test_not_pushed_is_said_only_where_git_would_have_logged_the_push(thread, model, work, push, said):
    repository(work, {".gitignore": "far.git\n"})
    git(work, "init", "-q", "--bare", "far.git")
    git(work, "remote", "add", "origin", "./far.git")
    model.script([shell(f"{GIT} commit -q --allow-empty -m Step")], [shell(push)], *end_goal())
    assert f"1 commit on `main`, {said}" in report_in(thread.prompt("/goal go").text)


@pytest.mark.parametrize(("line", "subjects"), [("touch a", []), (f"{GIT} commit -q --allow-empty -m Step", ["Step"])])
def test_a_commit_of_the_users_in_the_goals_first_second_is_not_the_goals(project, monkeypatch, line, subjects):
    second = int(time.time()) + 5
    monkeypatch.setenv("GIT_COMMITTER_DATE", f"{second} +0000")
    repository(project, {"b": "1"})
    (agent := Agent(project)).run(line)
    entries = [each._replace(ran_ns=(second * 10**9,) * 2) for each in agent.journal.entries()]
    found = commits.made_in(agent.journal, entries, second * 1000)
    assert [subject for each in found for subject in each.subjects] == subjects


def test_the_reports_line_brings_back_a_database_that_has_been_written_since(thread, model, work):
    def sql(statement):
        with contextlib.closing(sqlite3.connect(work / "dev.db")) as database, database:
            return database.execute(statement).fetchall()

    repository(
        work,
        {
            ".gitignore": "*.db\n",
            "empty.py": "import sqlite3\nsqlite3.connect('dev.db').executescript('delete from notes')",
        },
    )
    sql("create table notes as select 'mine'")
    os.utime(work / "dev.db", (time.time() - 3600,) * 2)
    model.script([shell(line := f"{PYTHON} empty.py", pwsh=line)], *end_goal())
    way_back = re.search(r"`(/recover [^`]+)`", thread.prompt("/goal tidy").text)[1]
    sql("insert into notes values ('of the morning')")
    thread.client.on_permission(lambda asked: pick(asked["options"][0]["optionId"])(asked))
    thread.prompt(way_back)
    assert sql("select * from notes") == [("mine",)]
    thread.prompt("/recover dev.db")
    assert sql("select * from notes") == [("of the morning",)]


def test_what_waited_for_the_user_is_listed_and_another_window_is_told_without_taking_over(thread, second, model):
    thread.client.on_permission(lambda _: None)
    todos = [call("todo_write", todos=[{"content": "Rerun the migration", "status": "pending"}])]
    model.script(todos, [shell("echo fetch-a-browser", **escalate())])
    request = thread.begin("/goal add tags")
    thread.client.until(lambda: thread.permissions)
    reader = second.reopen(thread)
    for line in ("/status", "/goal"):
        assert (
            reader.prompt(line).text.strip().endswith("waiting for an answer in another window.** Its goal: add tags")
        )
    thread.cancel()
    report = report_in(thread.finish(request).text)
    assert "fetch-a-browser" in report and "got no answer" in report and "Rerun the migration" in report


def test_a_worktrees_thread_opens_from_the_main_checkout_and_works_in_its_own_folder(client, model, work):
    repository(main := work / "main", {"a": "1"})
    git(main, "worktree", "add", "-q", str(work / "night"))
    thread = client.new(cwd=str(work / "night"))
    thread.prompt("hello")
    thread.request("session/close")
    with pytest.raises(RpcError, match="belongs to the folder"):
        client.reopen(thread, cwd=str(work))
    model.script([write("made", "x")])
    client.reopen(SimpleNamespace(id=thread.id), cwd=str(main)).prompt("go")
    assert (work / "night/made").exists() and not (main / "made").exists()
