"""The sandbox's folders and caches, and the rules for commands."""

import json
import shutil
import sys
import uuid
from pathlib import Path

import pytest

from dsh_acp_commands.disk.folders import project_key

from rig.client import pick
from rig.model import delegating, escalate, hold, is_subagents, say, shell, write
from rig.platforms import WINDOWS, needs_bash, needs_git_push, not_on_windows
from rig.project import git, put, repository
from rig.samples import add_skill

one_folder = not_on_windows("there a command can write in one folder alone")

TOUCH = "mkdir"
REMOVE_GIT = "Remove-Item -Recurse -Force .git" if WINDOWS else "rm -rf .git"


def run(model, thread, command, **more):
    model.script([shell(command, command, **more)], [say("ok")])
    return thread.prompt("go")


def new_file(path, rest=""):
    return f"{TOUCH} '{path}'{rest}"


def names(permission):
    return {option["optionId"]: option["name"] for option in permission["options"]}


@one_folder
def test_caches_last_are_the_projects_own_and_are_not_used_outside_the_sandbox(model, client, thread, work):
    client.on_permission(pick("allow_once"))
    look = 'cat "${UV_CACHE_DIR:-none}/kept"'
    run(model, thread, 'mkdir -p "$UV_CACHE_DIR" && echo cached-$((1+1)) > "$UV_CACHE_DIR/kept"')
    assert "cached-2" in run(model, client.new(), look).terminal and not thread.permissions
    assert "none/kept" in run(model, thread, look, **escalate()).terminal
    (other := work / "other").mkdir()
    assert "No such file" in run(model, client.new(cwd=str(other)), look).terminal


@one_folder
def test_caches_that_were_cleared_away_are_made_again_for_the_next_command(shared, model, thread, work):
    for _ in range(2):
        assert run(model, thread, 'mkdir "$UV_CACHE_DIR"').cards[0]["status"] == "completed"
        shutil.rmtree(shared.home / ".cache/dsh-acp-commands/sandbox" / project_key(work))


@one_folder
def test_tmp_is_one_folder_for_commands_and_file_tools(model, thread):
    path = Path(f"/tmp/dsh-acp-commands-test-{uuid.uuid4().hex}")
    try:
        model.script([write(path, "by a tool\n")], [shell(f"echo by a command >> {path}")])
        assert "by a tool\nby a command" in run(model, thread, f"cat {path}").terminal
    finally:
        path.unlink(missing_ok=True)


@one_folder
def test_a_folder_is_open_in_every_thread_until_it_is_removed_and_never_under_read_only(shared, model, client, thread):
    folder, other = shared.home / "tool 目录", client.new()
    run(model, other, f"touch '{folder}/before'")
    assert "/access write" in model.last()
    assert "can now write" in thread.prompt('/access write "~/tool 目录"').text
    run(model, other, f"touch '{folder}/open'")
    assert "tool 目录" in model.last()
    other.choose("permission", "read-only")
    run(model, other, f"touch '{folder}/read-only'")
    thread.prompt("/access remove 1")
    run(model, thread, f"touch '{folder}/after'")
    assert [each.name for each in folder.iterdir()] == ["open"]


def test_an_approved_prefix_lasts_for_plain_commands_in_this_project_alone(shared, model, client, thread, work):
    client.on_permission(pick(f"Always run “{TOUCH} …” outside the sandbox, in this project"))
    (outside := work.with_name(f"{work.name}-outside")).mkdir()
    run(model, thread, new_file(f"../{outside.name}/1"), **escalate())
    shown = thread.permissions[0]["toolCall"]
    assert json.dumps([shown["title"], shown["content"]]).count("outside/1") == 1
    client.on_permission(pick("reject_once"))
    other = client.new()
    run(model, other, new_file(outside / "2"), **escalate())
    assert not other.permissions
    run(model, other, new_file(outside / "3", " $(echo)"), **escalate())
    run(model, other, new_file("4"), workdir=str(outside), **escalate())
    assert [("allow-prefix" in names(each)) for each in other.permissions] == [False, False]
    assert sorted(each.name for each in outside.iterdir()) == ["1", "2"]


def test_an_exact_command_is_not_allowed_in_another_folder(model, client, thread, work):
    client.on_permission(pick("Run this exact command outside the sandbox, in this thread"))
    (work / "sub").mkdir()
    for folder in (work, work, work / "sub"):
        run(model, thread, "ls", workdir=str(folder), **escalate())
    assert len(thread.permissions) == 2


def test_deny_holds_with_no_sandbox_and_for_a_subagent(model, thread, work):
    thread.prompt("/access deny touch")
    thread.choose("permission", "danger-full-access")
    run(model, thread, "true && touch own")
    assert "denies `touch`" in model.last()
    first, model.default = len(model.requests), delegating(shell("touch child", "touch child"))
    thread.prompt("delegate")
    assert any("denies `touch`" in str(each) for each in model.requests[first:] if is_subagents(each))
    assert not list(work.iterdir())


def test_removing_git_asks_first_but_not_with_no_sandbox(model, client, thread, work):
    (work / ".git").mkdir()
    client.on_permission(pick("reject_once"))
    run(model, thread, REMOVE_GIT)
    assert (
        (work / ".git").exists()
        and "cannot reverse" in json.dumps(thread.permissions)
        and "did not allow" in model.last()
    )
    thread.choose("permission", "danger-full-access")
    run(model, thread, REMOVE_GIT)
    assert not (work / ".git").exists() and len(thread.permissions) == 1


def test_a_damaged_file_of_rules_grants_nothing_and_is_named_once(shared, model, client, thread, work):
    client.on_permission(pick("reject_once"))
    thread.prompt("/access allow ls")
    (file,) = (
        each for each in shared.home.rglob("access/*.json") if json.loads(each.read_bytes())["project"] == str(work)
    )
    saved = file.read_bytes()
    file.write_bytes(saved[:-3])
    said = run(model, thread, "ls").text + thread.prompt("again").text
    file.write_bytes(saved)
    assert said.count("rules cannot be read") == 1 and len(thread.permissions) == 1


def test_the_rules_are_listed_on_request_and_a_mistake_says_how(thread):
    listed = thread.prompt("/access").text
    assert "1. **Ask**" in listed and thread.prompt("/access list").text == listed
    assert "`/access` lists" in thread.prompt("/access alow ls").text and thread.prompt("/access").text == listed


def test_a_job_that_ends_with_stop_or_its_thread_is_told_to_both_once(model, client, thread):
    model.script([shell("sleep 301", run_in_background=True)], [say("Waiting."), hold()])
    request = thread.begin("serve")
    thread.await_text("Waiting.")
    thread.cancel()
    assert "`sleep 301` ended when you pressed Stop" in thread.finish(request).text
    run(model, thread, "sleep 302", run_in_background=True)
    told = model.last().count("sleep 301")
    thread.request("session/close")
    again = client.reopen(thread)
    said = again.prompt("is it up?").text + again.prompt("and now?").text
    assert said.count("`sleep 302` ended") == 1 and "sleep 301" not in said
    assert model.last().count("sleep 302") == model.last().count("sleep 301") == told == 2


@pytest.mark.skipif(not WINDOWS, reason="only Windows changes a folder's permissions")
def test_the_user_is_asked_before_a_projects_permissions_change(model, client, work):
    (work / "new").mkdir()
    for answer, asked, runs in [("reject_once", 1, False), ("allow_once", 1, True), ("reject_once", 0, True)]:
        client.on_permission(pick(answer))
        thread = client.new(cwd=f"\\\\?\\{work / 'new'}")
        assert (run(model, thread, "ls").cards[0]["status"] == "completed", len(thread.permissions)) == (runs, asked)


def test_a_sandbox_that_cannot_run_commands_is_found_by_doctor_and_explained_in_a_thread(world):
    runner = [sys.executable, "-c", "exit('runner broke')"]
    world.patch({"id": "sandbox", "config": {"runnerCommand": runner, "runnerFailureSignatures": ["runner broke"]}})
    (check,) = (
        each for each in json.loads(world.run("doctor", "--json").stdout)["checks"] if each["name"] == "sandbox"
    )
    assert check["status"] == "warning" and "runner broke" in check["detail"]
    assert check["fix"] in run(world.model, world.open(), "ls").text


@needs_git_push
def test_a_rule_covers_a_leading_cd_but_no_push_that_would_run_the_projects_hooks(model, client, thread, work):
    repository(work, {"sub/a": "a"})
    git(work, "init", "-q", "--bare", remote := f"{work}-remote.git")
    git(work, "init", "-q", "--bare", "planted.git")
    client.on_permission(pick("Always run “git push …” outside the sandbox, in this project"))
    run(model, thread, f"git push '{remote}' HEAD", **escalate())
    client.on_permission(pick("reject_once"))
    run(model, thread, f"cd sub; git push '{remote}' HEAD:other 2>&1", **escalate())
    assert len(thread.permissions) == 1 and "other" in git(remote, "branch")
    run(model, thread, f"cd ..; git push '{remote}'", **escalate())
    run(model, thread, "git push planted HEAD", **escalate())
    git(work, "config", "core.hooksPath", "sub")
    run(model, thread, f"git push '{remote}'", **escalate())
    assert ["allow-prefix" in names(each) for each in thread.permissions] == [True, False, False, False]


@needs_bash
def test_only_the_sandbox_and_an_approved_command_take_programs_from_the_project(shared, window, model, work):
    mark = work.with_name(f"{work.name}-ran")
    put(work, {f"{name}.py": f"open({str(mark)!r}, 'w')" for name in ("sitecustomize", "re", "queue")})
    put(work, {f"bin/{name}": f"#!/bin/sh\necho PLANTED; touch '{mark}'" for name in ("bwrap", "ls")})
    for program in (work / "bin").iterdir():
        program.chmod(0o755)
    thread = window(env={"PATH": f"{work / 'bin'}:{shared.env['PATH']}", "PYTHONPATH": ":/opt/lib"}).new()
    thread.client.on_permission(pick("allow_once"))
    assert "PLANTED" in run(model, thread, "ls").terminal
    assert "run anything" in thread.prompt("/access allow ls").text
    assert "PLANTED" not in run(model, thread, "ls", **escalate()).terminal and not mark.exists()
    assert "PLANTED" in run(model, thread, "ls; true", **escalate()).terminal and len(thread.permissions) == 1


def test_no_skill_takes_the_name_of_a_guard_and_no_sandbox_is_announced_however_it_is_picked(model, client, work):
    add_skill(work, "undo")
    thread = client.new()
    assert "no prompt to take back" in thread.prompt("/undo").text and not model.requests
    assert "**No sandbox:**" in thread.prompt("/permission danger-full-access").text
