"""Each system's sandbox runs everyday commands, and ends what they leave behind."""

import json
import os
import re
import shutil
import sys
import zipfile
from pathlib import Path

import psutil
import pytest

from dsh_acp_commands.access import ssh_settings

from rig.client import eventually
from rig.model import shell
from rig.platforms import LINUX, needs_bash
from rig.project import files, git, put, repository

pytestmark = needs_bash
only_linux = pytest.mark.skipif(not LINUX, reason="it is about a sandbox of Linux")


def is_running(mark):
    return any(mark in (each.info["cmdline"] or []) for each in psutil.process_iter(["cmdline"]))


@only_linux
def test_landlock_confines_where_bubblewrap_is_refused(world):
    world.refuse_bubblewrap()
    put(world.root, {"outside": "kept"})
    world.model.script(
        [shell("touch ../escaped; : > ../outside; rm ../outside; mkdir a b; touch a/made; mv a/made b")],
        [
            shell(
                f"{sys.executable} -c 'import multiprocessing, os; multiprocessing.Lock(); os.openpty()' && touch works"
            )
        ],
        [shell("yes | head -1; setsid nohup sleep 61.25 >/dev/null 2>&1 & exit 3")],
    )
    turn = world.open().prompt("go")
    assert set(files(world.work)) == {"b/made", "works"} and (world.root / "outside").read_text() == "kept"
    assert not (world.root / "escaped").exists() and not is_running("61.25")
    assert "Broken pipe" not in turn.terminal and "exit code: 3" in world.model.last()
    assert "a command ran in it" in world.run("doctor").stdout


def test_stop_ends_what_a_command_has_started(thread, model):
    model.script([shell(f"{'setsid' * LINUX} sleep 62.25 >/dev/null 2>&1 & sleep 60")])
    request = thread.begin("go")
    assert eventually(lambda: is_running("62.25"))
    thread.cancel()
    thread.finish(request)
    assert eventually(lambda: not is_running("62.25"))


def as_on_macos(world):
    """Has dsh take its branch for macOS, with a stand-in that confines nothing. Returns where that puts its rules."""
    rules = world.root / "rules.sb"
    source = f"import os, sys; print(sys.argv[2], file=open({str(rules)!r}, 'w')); os.execvp(sys.argv[4], sys.argv[4:])"
    settings = json.dumps({"chain": ["seatbelt"], "seatbeltExec": world.program("sandbox-exec", source)})
    world.plugin(
        "export const inject = ['sandbox']; export const apply = (ctx) => void "
        f"Object.assign(ctx.sandbox.internals, {settings})"
    )
    return rules


def may_write(rules, path):
    """Reads the rules as Seatbelt does: the last that matches decides."""
    allowed = False
    for verdict, filters in re.findall(r'\((allow|deny) file-write\*((?: \(\w+ "[^"]*"\))*)\)', rules):
        named = re.findall(r'\((\w+) "([^"]*)"\)', filters)
        if not named or any(
            path.is_relative_to(each) if how == "subpath" else path == Path(each) for how, each in named
        ):
            allowed = verdict == "allow"
    return allowed


@only_linux
def test_seatbelts_rules_let_git_work_in_a_worktree_and_close_what_it_runs(world):
    rules = as_on_macos(world)
    repository(main := world.root / "main", {"a": "1"})
    git(main, "worktree", "add", "-q", str(tree := world.root / "night"))
    world.model.script([shell("true")])
    world.connect().new(cwd=str(tree)).prompt("go")
    opened = ["objects/ab/c", "refs/heads/night", "packed-refs", "packed-refs.lock", "worktrees/night/index.lock"]
    closed = ["config", "hooks/pre-commit", "HEAD", "index", "worktrees/night/commondir", "../a", "../../night/.git"]
    assert [
        name for name in opened + closed if may_write(rules.read_text(), (main / ".git" / name).resolve())
    ] == opened


def test_under_seatbelt_what_a_command_leaves_behind_ends_with_it(world):
    if LINUX:
        as_on_macos(world)
    world.model.script([shell("nohup sleep 63.25 >/dev/null 2>&1 & sleep 0.3; touch ran")])
    world.open().prompt("go")
    assert (world.work / "ran").exists() and eventually(lambda: not is_running("63.25"))


@only_linux
def test_ssh_gets_copies_of_the_included_files_that_are_not_the_users(project, monkeypatch):
    put(project, {"ssh_config": "Include conf.d/*.conf", "conf.d/a.conf": f"include {project}/b", "b": "Port 2"})
    monkeypatch.setattr(ssh_settings, "SYSTEM_SETTINGS", project / "ssh_config")
    assert not ssh_settings.stand_ins()
    monkeypatch.setattr(ssh_settings, "_is_the_users", lambda _: False)
    copies = ssh_settings.stand_ins()
    assert set(copies) == {str(project / "conf.d/a.conf"), str(project / "b")}
    assert Path(copies[str(project / "b")]).read_text() == "Port 2"


@pytest.mark.skipif(not shutil.which("uvx"), reason="needs uv")
def test_uvx_needs_no_approval(thread, model, work):
    contents = {
        "hi.py": "def main(): open('ran', 'w')",
        "hi-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: hi\nVersion: 1\n",
        "hi-1.dist-info/WHEEL": "Wheel-Version: 1.0\nTag: py3-none-any\n",
        "hi-1.dist-info/entry_points.txt": "[console_scripts]\nhi = hi:main\n",
        "hi-1.dist-info/RECORD": "",
    }
    with zipfile.ZipFile(work / "hi-1-py3-none-any.whl", "w") as wheel:
        for name, text in contents.items():
            wheel.writestr(name, text)
    model.script([shell(f"uvx --offline --python {os.path.realpath(sys.executable)} --from ./hi-1*.whl hi")])
    thread.prompt("go")
    assert (work / "ran").exists()


def test_go_and_yarn_get_folders_that_they_can_write(world):
    told = {"GOPATH": f"{world.home}/go", "GOMODCACHE": f"{world.home}/go/pkg/mod", "GOPROXY": "off", "GOPRIVATE": ""}
    world.program("go", f"print({json.dumps(told)!r})")
    world.env["PATH"] = f"{world.root}{os.pathsep}{world.env['PATH']}"
    line = (
        'mkdir "$GOMODCACHE" "$YARN_GLOBAL_FOLDER" ~/go/pkg/sumdb/a && echo $GOPROXY $YARN_ENABLE_GLOBAL_CACHE > seen'
    )
    world.model.script([shell(line)])
    (world.work / "go.mod").touch()
    world.open().prompt("go")
    assert "/go-fetched/" in (seen := files(world.work)["seen"]) and seen.endswith(",off false\n")
