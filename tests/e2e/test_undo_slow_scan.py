"""The scan after a command goes on while the model is asked. Here it lasts until the test lets it end."""

import os
import shutil
import time

import pytest

from rig.client import eventually
from rig.model import call, say, shell, write
from rig.platforms import not_on_windows
from rig.project import put

pytestmark = not_on_windows("a shell script stands in for git")

# A new name makes the scan ask git whether it is ignored.
MAKE_A_FILE = "echo made > made"


@pytest.fixture
def let_it_end(work, tmp_path):
    return (tmp_path / "may end").touch


@pytest.fixture
def thread(window, shared, work, tmp_path):
    (script := tmp_path / "git").write_text(
        f"""#!/bin/sh
        case "$*" in *check-ignore*) while [ -e '{work}/made' -a ! -e '{tmp_path}/may end' ]; do sleep .02; done; esac
        exec '{shutil.which("git")}' "$@" """
    )
    script.chmod(0o755)
    return window(env={"PATH": f"{tmp_path}{os.pathsep}{shared.env['PATH']}"}).new()


def test_the_model_is_asked_meanwhile_and_the_prompt_ends_only_after_it(thread, model, work, let_it_end):
    model.script([shell(MAKE_A_FILE)], [say("All done.")])
    request = thread.begin("make it")
    assert eventually(lambda: "All done." in thread.updates().text, timeout=5)
    time.sleep(0.5)
    assert not thread.client.answered(request)
    let_it_end()
    thread.finish(request)
    thread.prompt("/undo")
    assert not (work / "made").exists()


def test_a_change_of_the_users_meanwhile_still_reaches_the_very_next_request(thread, model, work, let_it_end):
    def users_change(request):
        put(work, {"a.txt": "the user's\n"})
        return [shell(MAKE_A_FILE)]

    model.script([write("a.txt", "the model's\n")], users_change)
    request = thread.begin("make it")
    assert eventually((work / "made").exists)
    time.sleep(0.5)
    let_it_end()
    thread.finish(request)
    assert model.heard("another program, has changed files")


def test_what_the_command_did_to_a_written_file_is_not_told_as_the_users(thread, model, work, let_it_end):
    model.script(
        [write("a.txt", "one\n")], [shell(f"echo two >> a.txt; {MAKE_A_FILE}")], [call("read", file_path="made")]
    )
    request = thread.begin("make it")
    assert eventually((work / "made").exists)
    time.sleep(0.5)
    let_it_end()
    thread.finish(request)
    assert not model.heard("another program, has changed files")
