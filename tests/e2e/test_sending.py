"""Sending asks first. The programs are stand-ins, and nothing leaves the machine."""

import pytest

from rig.client import pick
from rig.model import call, shell
from rig.platforms import needs_bash
from rig.project import files, git, put, repository

pytestmark = needs_bash


@pytest.fixture(autouse=True)
def stand_in(work):
    repository(work, {"curl": '#!/bin/sh\necho "$*" >> ran\n'})
    (work / "curl").chmod(0o755)


def test_a_refused_upload_does_not_run_and_an_answer_for_good_holds_for_its_host_alone(client, thread, model, work):
    client.on_permission(pick("reject_once"))
    model.script([shell("./curl -d x one.invalid")])
    thread.prompt("go")
    assert "ran" not in files(work)
    client.on_permission(pick("allow_always"))
    model.script([shell("./curl -d x one.invalid")])
    thread.prompt("go")
    client.on_permission(pick("reject_once"))
    model.script([shell("./curl -d y one.invalid")], [shell("./curl -d z two.invalid")])
    (other := client.new()).prompt("go")
    assert files(work)["ran"] == "-d x one.invalid\n-d y one.invalid\n" and len(other.permissions) == 1
    assert "`one.invalid`" in other.prompt("/access remove 1").text


def test_a_remote_that_came_with_the_thread_is_still_new_after_reopening(client, thread, model, work):
    git(work, "remote", "add", "origin", "https://known.invalid/shop")
    client.on_permission(pick("reject_once"))
    model.script([shell("git remote add mine https://far.invalid/shop")])
    thread.prompt("go")
    model.script([shell("false && git push mine")], [shell("false && git push origin")])
    (thread := thread.reopened()).prompt("go")
    assert len(thread.permissions) == 1 and "far.invalid/shop" in str(thread.permissions)


def test_a_query_asks_only_if_the_model_composed_it(client, thread, model, work):
    """dsh refuses the scheme, so no request is made."""
    put(work, {"links.md": "ftp://far.invalid/?page=2"})
    queries = ["ftp://far.invalid/?id=7", "ftp://far.invalid/?page=2", "ftp://far.invalid/plain"]
    model.script([call("read", file_path="links.md")], *([call("web_fetch", url=each)] for each in queries))
    thread.prompt("see ftp://far.invalid/?id=7")
    assert not thread.permissions
    client.on_permission(pick("allow_once"))
    model.script(*([call("web_fetch", url=f"ftp://{host}.invalid/?q={at}")] for at, host in enumerate("aab")))
    thread.prompt("go")
    assert len(thread.permissions) == 2
