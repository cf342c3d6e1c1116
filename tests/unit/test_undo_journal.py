"""Recording and taking back, on the real disk and the real git."""

import os
import time
from pathlib import Path

import pytest

from dsh_acp_commands import deadlines
from dsh_acp_commands.changes.record import Author, Off
from dsh_acp_commands.changes.running import board
from dsh_acp_commands.changes.scanning import origins, scan
from dsh_acp_commands.changes.store import tree
from dsh_acp_commands.disk import owners
from dsh_acp_commands.undo import heads

from rig.platforms import needs_birth_times
from rig.project import Agent, Killed, files, git, put, repository, run

LINES = "".join(f"line {number}\n" for number in range(30))


@pytest.fixture
def agent(project):
    return Agent(project)


@pytest.mark.parametrize(
    "command",
    [
        "mv a.py b.py",
        "mv a.py b.py && echo more >> b.py",
        "mv a.py src/c.py",
        "mv a.py t && mv src/c.py a.py && mv t src/c.py",
        "mv src lib",
        "mv .env env.bak",
        "mv .env src/.env",
        "mv a.py a.log",
        "mv data other",
        "mv big src/big",
        "mv big a.py",
        "mv a.py t && mkdir a.py && mv t a.py/inside",
        "rm -r src/c.py && gzip a.py",
        pytest.param(
            "cp -p a.py copy.py && tar cf t.tar src && mkdir out && tar xf t.tar -C out --exclude '*.log'",
            marks=needs_birth_times,
        ),
        "ln -f a.py src/c.py",
    ],
)
def test_a_move_goes_back_whole_and_comes_again(project, agent, command):
    repository(project, {".gitignore": ".env\n*.log\ndata/\nother/\n", "a.py": "A\n", "src/c.py": "C\n"})
    put(project, {".env": "KEY\n", "src/run.log": "LOG\n", "data/d": "D\n", "big": ""})
    os.truncate(project / "big", 17 * 2**20)
    before = files(project)
    agent.run(command)
    after = files(project)
    agent.undo()
    assert files(project) == before
    agent.redo()
    assert files(project) == after


@pytest.mark.parametrize(
    ("commands", "stays", "outcome"),
    [
        (["mv build/d kept"], "kept", "arrived"),
        pytest.param(["mv build/d kept && echo more >> kept"], "kept", "arrived", marks=needs_birth_times),
        (["mv build/d first", "mv first kept"], "kept", "arrived"),
        (["mv build/d a.py"], "a.py", "arrived"),
        (["mv ../outside kept"], "kept", "arrived"),
        (["cp -p ../outside kept && rm ../outside # as mv does between disks"], "kept", "arrived"),
        (["gzip big"], "big.gz", "source not back"),
        (["gzip -k big", "rm big"], "big.gz", "source not back"),
        (["split -b 9M big part- && rm big"], "part-aa", "source not back"),
        (["tar czf all.tgz build && rm -r build"], "all.tgz", "source not back"),
    ],
)
def test_what_may_be_the_only_copy_stays(project, agent, commands, stays, outcome):
    put(project, {".gitignore": "build/\n", "a.py": "A\n", "build/d": "D\n", "big": "", "../outside": "O\n"})
    os.truncate(project / "big", 17 * 2**20)
    for command in commands:
        agent.run(command)
    content = (project / stays).read_bytes()
    assert agent.undo()[stays] == outcome and (project / stays).read_bytes() == content
    assert stays != "a.py" or agent.recoverable() == ["A\n"]


def test_a_moved_file_stays_while_its_old_name_is_taken(project, agent):
    put(project, {"notes": "OLD\n"})
    agent.run("mv notes archive")
    put(project, {"notes": "NEW\n"})
    assert agent.undo() == {"archive": "source not back", "notes": "changed since"}
    assert files(project) == {"archive": "OLD\n", "notes": "NEW\n"}


def test_a_rename_of_the_case_alone_goes_back(project, agent):
    put(project, {"readme.md": "R\n", "parts/a.js": "A\n"})
    span = agent.begin()
    for old, new in [("readme.md", "README.md"), ("parts", "Parts")]:
        (project / old).rename(project / new)
    (project / "Parts/new.js").write_bytes(b"N\n")
    agent.end(span)
    after = files(project)
    agent.undo()
    assert files(project) == {"readme.md": "R\n", "parts/a.js": "A\n"}
    agent.redo()
    assert files(project) == after


@pytest.mark.parametrize(
    ("user", "left", "outcome"),
    [
        (("line 10\n", "MINE\n"), LINES.replace("line 10\n", "MINE\n"), "merged"),
        (("ONE", "line 3"), LINES, "restored"),
        (("ONE", "ONE and mine"), LINES.replace("line 3\n", "ONE and mine\n"), "partly"),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_it_works_by_hunks(project, agent, user, left, outcome, ending):
    put(project, {"a": LINES.replace("\n", ending)})
    edited = LINES.replace("line 3\n", "ONE\n").replace("line 20\n", "TWO\n")
    agent.write("a", edited.replace("\n", ending))
    put(project, {"a": (mine := edited.replace(*user).replace("\n", ending))})
    assert agent.undo() == {"a": outcome} and files(project) == {"a": left.replace("\n", ending)}
    assert agent.recoverable() == [mine]


def test_each_change_has_its_author(project, agent, monkeypatch):
    other = Agent(project, "other")
    put(project, {"before": "x"})
    span = agent.begin()
    put(project, {"quick": "x"})
    other.write("others-edit", "x")
    agent.end(span)
    spans = agent.begin(), other.begin()
    put(project, {"both": "x"})
    agent.end(spans[0])
    other.end(spans[1])
    job = agent.begin(is_job=True)
    put(project, {"job": "x"})
    span = other.begin()
    put(project, {"beside-job": "x"})
    other.end(span)
    agent.end(job)
    monkeypatch.setattr(deadlines, "QUICK_COMMAND", 0)
    span = agent.begin()
    put(project, {"long": "x"})
    agent.end(span)
    assert agent.changed(Author.THREAD) == ["quick"] and agent.changed(Author.UNSURE) == ["both", "job", "long"]
    assert other.changed(Author.THREAD) == ["beside-job", "others-edit"] and other.changed(Author.UNSURE) == ["both"]


@pytest.mark.parametrize("ending", ["stop", "crash"])
def test_what_came_after_a_stop_or_a_crash_is_not_the_commands(project, agent, monkeypatch, ending):
    put(project, {"sub/removed": "R", "mine": "M", "../photos/cat": "C"})
    span = agent.begin()
    put(project, {"made": "x"})
    (project / "sub/removed").unlink()
    if ending == "stop":
        board.end(span.id, time.time_ns(), was_cut_short=True)
    else:
        monkeypatch.setattr(owners, "still_runs", lambda _: False)
    time.sleep(0.4)
    (project / "mine").unlink()
    (project / "../photos").rename(project / "photos")
    Agent(project, "another").journal.look()
    assert agent.changed(Author.THREAD, Author.UNSURE) == ["made", "removed"] and agent.changed(Author.UNKNOWN) == [
        "mine"
    ]


def test_a_save_between_the_plan_and_the_write_is_not_overwritten(project, agent, monkeypatch):
    put(project, {"a": "old", "b": "old"})
    for name in "abc":
        agent.write(name, "new")
    write = tree.DiskTree.put
    monkeypatch.setattr(
        tree.DiskTree, "put", lambda *inputs: (put(project, {"b": "MINE", "c": "MINE"}), write(*inputs))
    )
    assert agent.undo() == {"a": "restored", "b": "changed since", "c": "changed since"}
    assert files(project) == {"a": "old", "b": "MINE", "c": "MINE"}


def test_nothing_goes_until_all_is_stored_and_written(project, agent, monkeypatch):
    put(project, {"a": "old"})
    agent.write("a", "new")
    agent.write("b", "made")

    def full(*_):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(agent.journal.store, "keep", full)
        agent.undo()
    with monkeypatch.context() as patch:
        patch.setattr(tree.DiskTree, "put", full)
        assert set(agent.undo().values()) == {"failed"}
    assert files(project) == {"a": "new", "b": "made"}


def test_a_kill_at_any_point_can_be_reversed(project, agent):
    put(project, {"a": "A", "b": "B"})
    span = agent.begin()
    (project / "a").rename(project / "c")
    run(project, "echo changed > b && mkdir new && echo D > new/d")
    agent.end(span)
    after = files(project)
    for fuse in range(99):
        agent.fuse = fuse
        try:
            agent.undo(str(fuse))
            break
        except Killed:
            agent.fuse = None
            agent.redo(str(fuse))
            assert files(project) == after
    assert fuse > 10 and files(project) == {"a": "A", "b": "B"}


def test_hard_links_in_the_project_stay_linked_and_one_outside_is_not_written(project, agent):
    put(project, {"a": "old"})
    for name in ("b", "../outside"):
        os.link(project / "a", project / name)
    agent.run("echo new > a")
    agent.undo()
    assert files(project) == {"a": "old", "b": "old"} and (project / "a").samefile(project / "b")
    assert (project / "../outside").read_text() == "new\n"


def test_every_source_of_ignore_rules_counts(project):
    repository(project, {".gitignore": "dist\n", "web/out/tracked": "TRACKED", "web/a": "a"})
    made = {"web/dist/a": "S1", "web/my.log": "S2", "web/a.pyc": "S3", "web/out/built.o": "S4", "web/b.o": "PLAIN"}
    put(project, made | {".git/info/exclude": "*.log\nout/\n"})
    put(Path.home(), {".gitconfig": "[core]\nexcludesFile = ~/mine\n", "mine": "\ufeff*.pyc\r\n"})
    (agent := Agent(project / "web")).journal.look()
    stored = [text for text in ("S1", "S2", "S3", "S4", "PLAIN", "TRACKED") if agent.has_stored(f"\n{text}\n")]
    assert stored == ["PLAIN", "TRACKED"]


def test_a_project_that_its_repository_ignores_whole_is_still_recorded(project):
    repository(project, {".gitignore": "/scratch\n"})
    put(project, {"scratch/a": "RECORDED"})
    (agent := Agent(project / "scratch")).journal.look()
    assert agent.has_stored("RECORDED")


def test_a_change_of_the_rules_makes_no_file_new_or_gone(project, agent):
    put(project, {".gitignore": "data/\n", "data/d": "DATA", "notes/n": "NOTES"})
    agent.run("echo notes/ > .gitignore")
    put(project, {"notes/n": "SECRET"})
    agent.run("echo changed > data/d")
    assert agent.undo() == {".gitignore": "restored", "data/d": "restored"}
    assert files(project) == {".gitignore": "data/\n", "data/d": "DATA", "notes/n": "SECRET"}


@pytest.mark.parametrize(
    "command",
    [
        "echo 2 > a && git -c user.name=T -c user.email=t@example.invalid commit -qam Two",
        "git checkout -q other",
        "git checkout -q --detach other",
        "git merge -q other && git pack-refs --all",
    ],
)
def test_the_command_that_is_given_for_a_moved_head_reverses_it(project, agent, command):
    repository(project, {"a": "1\n"})
    git(project, "checkout", "-qb", "other")
    repository(project, {"a": "theirs\n", "b": "theirs\n"})
    git(project, "checkout", "-q", "main")
    before = git(project, "status", "--porcelain=2", "--branch")
    agent.run(command)
    agent.undo()
    (note,) = heads.notes(agent.journal, agent.journal.entries(), {}, 0)
    assert git(project, "status", "--porcelain")
    for advised in note.partition("run ")[2].split("`")[1::2]:
        git(project, *advised.split()[1:])
    assert git(project, "status", "--porcelain=2", "--branch") == before


def test_only_files_that_are_not_ignored_count_towards_the_limit(project, monkeypatch):
    monkeypatch.setattr(scan, "MAX_FILES", 3)
    put(project, {f"{name}.log": "TOO MANY" for name in "abcd"})
    with pytest.raises(Off, match="over 3 files"):
        Agent(project).journal.look()
    put(project, {".gitignore": "*.log\n"})
    (agent := Agent(project)).journal.look()
    assert agent.has_stored("*.log") and not agent.has_stored("TOO MANY")


def test_what_tar_made_goes_where_an_old_time_lowers_the_birth_as_on_macos(project, agent, monkeypatch):
    real_birth = origins.born_ns
    monkeypatch.setattr(
        origins, "born_ns", lambda path, facts: min(real_birth(path, facts) or 2**63, facts.st_mtime_ns)
    )
    monkeypatch.setattr(
        origins, "_does_an_old_time_lower_the_birth", origins._does_an_old_time_lower_the_birth.__wrapped__
    )
    put(project, {"a": "A", "../outside": "ONLY COPY"})
    for command in ("cp -p a copy", "mv ../outside kept"):
        agent.run(command)
    assert agent.undo() == {"copy": "removed", "kept": "arrived"}
