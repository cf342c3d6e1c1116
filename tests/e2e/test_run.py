"""run: prompts with no editor."""

import contextlib
import json
import os
import signal
import subprocess
from types import SimpleNamespace

import pytest

from rig.client import eventually, pick
from rig.model import busy, call, end_goal, escalate, hold, refuse, say, shell, write
from rig.nights import outcome_of, threads_of
from rig.platforms import needs_signals, not_on_windows
from rig.project import files, put
from rig.proofs import insisting
from rig.samples import add_skill
from rig.world import OURS


def start(world, *arguments, **streams):
    argv = [*OURS, *world.trimming(), "run", *arguments]
    return subprocess.Popen(argv, env=world.env, cwd=world.work, **{"stdin": subprocess.DEVNULL, **streams})


def test_a_goal_runs_and_its_thread_can_be_undone_next_morning(world):
    world.model.script([write("fixed", "x")], *end_goal())
    done = world.run("--background-goals", "run", "--json", "/check cat fixed", "/goal fix it")
    result = json.loads(done.stdout)
    assert (done.returncode, result["outcome"], result["changedFiles"]) == (0, "passed", ["fixed"])
    assert result["cost"]["amount"] > 0 and "Closing words." in done.stderr
    world.connect().reopen(SimpleNamespace(id=result["sessionId"])).prompt("/undo")
    assert not files(world.work)


@pytest.mark.parametrize("outcome", ["paused", "error", "only-with-changed-tests"])
def test_anything_short_of_a_sound_pass_exits_1_and_nothing_is_granted(world, outcome):
    put(world.work, {"tests/a": "old"})
    world.model.script([shell("touch ran", **escalate())])
    if outcome == "only-with-changed-tests":
        insisting(world.model, [write("tests/b", "new")])
    else:
        world.model.default = busy if outcome == "paused" else [refuse(400, "No")]
    done = world.run("run", "--json", "/check cd tests; cat b", "/budget 12k", "/goal go")
    assert (done.returncode, json.loads(done.stdout)["outcome"]) == (1, outcome) and "ran" not in files(world.work)


@pytest.mark.parametrize(
    ("prompt", "complaint"),
    [
        ("/budget 30", "was refused"),
        ("/permission readonly", "was refused"),
        ("/model nope", "was refused"),
        ("/buget 1h", "Did you mean /budget"),
        ("/budget  1h", "single quotes"),
    ],
)
def test_a_mistyped_setting_starts_no_goal(world, prompt, complaint):
    done = world.run("run", "--json", prompt, "/goal go")
    assert done.returncode == 1 and complaint in json.loads(done.stdout)["error"] and not world.model.requests


def test_a_command_file_or_a_skill_with_a_similar_name_is_no_slip(world):
    put(world.work, {".claude/commands/checks.md": "Run the CHECKS."})
    add_skill(world.work, "goals")
    assert world.run("run", "/checks", "/goals").returncode == 0 and world.model.heard("Run the CHECKS.")


@needs_signals
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_is_stop_and_so_is_kill(world, ending):
    world.model.script([hold()])
    process = start(world, "/goal go", "never sent", stdout=subprocess.PIPE, text=True)
    assert eventually(lambda: world.model.requests, 60)
    process.send_signal(ending)
    assert "Goal paused" in process.communicate(timeout=30)[0] and process.returncode == 1
    assert len(world.model.requests) == 1


@not_on_windows("it needs a pseudo-terminal")
def test_it_asks_at_a_terminal(world):
    world.model.script([shell("touch ran # \x1b[2K", **escalate())])
    ours, theirs = os.openpty()
    process, shown = start(world, "go", stdin=theirs, stdout=theirs), b""
    while b"Type a number" not in shown:
        shown += os.read(ours, 4096)
    os.write(ours, b"1\n")
    assert process.wait(60) == 0 and "ran" in files(world.work) and b"\x1b[2K" not in shown


def test_it_goes_on_in_a_thread_and_its_status_is_about_this_run_alone(world):
    world.model.default = busy
    paused = outcome_of(world, "/budget 2k", "/goal go")
    assert [(each["sessionId"], each["outcome"]) for each in threads_of(world)] == [(paused["sessionId"], "paused")]
    world.model.reset()
    later = outcome_of(world, "--continue", "hello")
    assert (later["outcome"], later["tokens"], later["report"]) == ("done", 1240, None)
    world.model.script(*end_goal())
    assert outcome_of(world, "--thread", paused["sessionId"], "/budget off", "/goal resume")["outcome"] == "unchecked"
    assert "no such thread" in outcome_of(world, "--thread", "mistyped", "hello")["error"]


def test_a_run_that_never_reached_the_model_leaves_no_thread(world):
    assert outcome_of(world, "/check exit 1")["ok"] and outcome_of(world, "/goal resume")["outcome"] == "error"
    assert not threads_of(world) and "no thread to continue" in outcome_of(world, "--continue", "hello")["error"]


@pytest.mark.parametrize(
    "step",
    [shell("touch ran", **escalate()), call("ask_user_question", questions=[{"id": "q", "question": "Which?"}])],
    ids=["approval", "question"],
)
def test_with_no_goal_what_was_set_aside_needs_the_user(world, step):
    world.model.script([step])
    result = outcome_of(world, "go")
    assert result["outcome"] == "needs-you" and len(result["needsYou"]) == 1


def test_standard_input_is_a_message_and_is_mentioned_if_unused(world):
    assert outcome_of(world, "-", stdin="/permission danger-full-access")["ok"] and world.model.heard("/permission")
    assert "was not used" in world.run("run", "hello", stdin="a log").stderr


def test_a_window_that_takes_the_thread_over_ends_the_run(world):
    world.model.script([write("made", "x")], [hold()])
    process = start(world, "--json", "go", "never sent", stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    assert eventually(lambda: len(world.model.requests) == 2, 60)
    (client := world.connect()).on_permission(pick("take-over"))
    client.reopen(SimpleNamespace(id=threads_of(world)[0]["sessionId"])).prompt("/budget 1h")
    result = json.loads(process.communicate(timeout=60)[0])
    assert (result["outcome"], result["changedFiles"]) == ("stopped", ["made"]) and not world.model.heard("never sent")


@not_on_windows("it needs a pseudo-terminal")
def test_a_terminal_gets_markdown_whole_and_no_control_character_of_others(world):
    long_word = "x" * 300
    reply = f"**Bold** Vec<T>\n\n- {long_word}\n\n```\n{long_word}\n\nEND\n```\n\x1b]0;title\x07"
    world.model.script([say(reply), shell("echo REASON-$((40+2)); exit 1")], [refuse(400, "Bad \x1b]0;title\x07")])
    ours, theirs = os.openpty()
    process, shown = start(world, "go", stdout=theirs, stderr=theirs), b""
    os.close(theirs)
    with contextlib.suppress(OSError):
        while data := os.read(ours, 4096):
            shown += data
    os.close(ours)
    assert process.wait(60) == 1 and b"\x1b]0" not in shown and b"**Bold" not in shown
    assert all(each in shown for each in (b"Vec<T>", b"REASON-42", b"END")) and shown.count(b"x") >= 600
