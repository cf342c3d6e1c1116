"""Scenes for goals that are left alone."""

import contextlib
import json
import re
import threading

import psutil

from rig.client import eventually
from rig.model import hold, write


def report_in(text):
    return text[[*re.finditer(r"\*\*Goal (complete|paused|blocked|stopped)", text)][-1].start() :]


def outcome_of(world, *arguments, **how):
    done = world.run("run", "--json", *arguments, **how)
    result = json.loads(done.stdout)
    assert done.returncode == (0 if result["ok"] else 1)
    return result


def threads_of(world):
    return json.loads(world.run("threads", "--json").stdout)


def processes_of(world):
    """Those that were started in this world, whoever their parent is now."""
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if process.environ().get("DSH_HOME") == str(world.dsh_home) and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def running_until_released(world, thread, line, *later):
    """Starts a goal whose first call makes `made`, and then waits. Returns the request, and what releases it."""
    gate = threading.Event()
    world.model.script([write("made", "x")], [hold(gate), write("later", "x")], *later)
    before = len(world.model.requests)
    request = thread.begin(line)
    assert eventually(lambda: len(world.model.requests) >= before + 2, 120)
    return request, gate.set
