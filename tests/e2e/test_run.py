"""run: prompts with no editor."""

import json
import os
import signal
import subprocess
from types import SimpleNamespace

import pytest

from rig.client import eventually
from rig.model import busy, end_goal, escalate, hold, refuse, shell, write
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
