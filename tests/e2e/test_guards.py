"""A guard that cannot do its job fails closed."""

import json
import os
import shutil

import pytest

from dsh_acp_commands.disk.folders import project_key

from rig.buffers import WITH_FILES, Buffers
from rig.client import RpcError, eventually, pick
from rig.model import call, end_goal, refuse, shell, write
from rig.platforms import SHELL, needs_bash
from rig.project import put, repository
from rig.proofs import PYTHON
from rig.world import altered, impatient

NO_ANSWER_ON_SECRETS = """answer = module.Features.answer
async def but_on_secrets(self, ask):
    return None if ask.type == "result-ready" else await answer(self, ask)
module.Features.answer = but_on_secrets
"""


def test_a_check_that_timed_out_has_not_passed(lend, model):
    thread = lend(argv=impatient(CHECK=0.5)).new()
    assert "was ended after" in thread.prompt("/check sleep 60").text
    model.script(*end_goal()[:2], [refuse(400, "enough")])
    with pytest.raises(RpcError):
        thread.prompt("/goal finish")
    assert "Goal complete" not in thread.updates().text and "The goal is not complete" in model.last()


def test_no_goal_completes_while_the_rules_file_is_damaged(shared, model, thread, work):
    thread.prompt("/check ls")
    (file := next(shared.home.rglob(f"access/{project_key(str(work))}.json"))).write_text("{")
    model.script(*end_goal())
    text = thread.prompt("/goal finish").text
    file.unlink()
    assert "its check cannot be read" in text and "Goal complete" not in text


def test_a_call_with_no_ruling_does_not_run(lend, model, work):
    argv = altered("session.features", Features=None)
    argv[-1] = argv[-1].replace("vars(module).update({'Features': None})", "module.Features._rule_on = silent")
    argv[-1] = f"async def silent(*_): pass\n{argv[-1]}"
    model.script([shell("touch ran")], [write("written", "x")])
    lend(argv=argv).new().prompt("go")
    assert not list(work.iterdir()) and model.last().count("could not judge") == 2


def test_a_result_that_could_not_be_checked_for_secrets_is_withheld(lend, model, work):
    argv = altered("session.features")
    argv[-1] = argv[-1].replace("raise SystemExit", NO_ANSWER_ON_SECRETS + "raise SystemExit")
    put(work, {"notes": "UNCHECKED-TEXT"})
    model.script([call("read", file_path="notes")])
    lend(argv=argv).new().prompt("go")
    assert model.heard("could not check this result")
    assert not model.heard("UNCHECKED-TEXT")


def test_a_secret_in_an_unsaved_dotenv_is_withheld(lend, model, work):
    put(work, {".env": "PORT=1\n"})
    client = lend("--editor-files", "on", capabilities=WITH_FILES)
    Buffers(client).held[work / ".env"] = "PORT=1\nAPI_KEY=typed-just-now-4471\n"
    model.script([call("read", file_path=".env")])
    client.new().prompt("go")
    assert model.heard("API_KEY=[secret withheld")
    assert not model.heard("typed-just-now-4471")


@pytest.mark.parametrize("damage", [lambda text: text.replace("]", ",]"), lambda text: ""], ids=["slip", "emptied"])
def test_a_hidden_file_stays_hidden_while_the_rules_cannot_be_read(shared, model, client, thread, work, damage):
    put(work, {"people.csv": "Ada Example,4000-1111\n"})
    thread.prompt("/access hide people.csv")
    file = next(shared.home.rglob(f"access/{project_key(str(work))}.json"))
    file.write_text(damage(file.read_text(encoding="utf-8")), encoding="utf-8")
    model.script([call("read", file_path="people.csv")])
    client.new().prompt("look")
    assert model.heard("is a secret file")
    assert not model.heard("4000-1111")


@needs_bash
def test_in_plan_mode_a_yes_to_an_ask_rule_gives_no_write_access(model, thread, work):
    thread.client.on_permission(pick("allow_once"))
    thread.prompt("/access ask touch")
    thread.prompt("/plan")
    model.script([shell("touch ruled")])
    thread.prompt("go")
    assert len(thread.permissions) == 1
    assert not (work / "ruled").exists()


def test_a_stored_rule_that_can_never_match_is_named_and_the_others_hold(shared, model, thread, work):
    thread.prompt("/access deny ls")
    file = next(shared.home.rglob(f"access/{project_key(str(work))}.json"))
    rules = json.loads(file.read_bytes())
    file.write_text(json.dumps(rules | {"rules": [{"kind": "deny", "words": ["terraform*"]}, *rules["rules"]]}))
    model.script([shell("ls")])
    assert "as in `/access deny terraform`" in thread.prompt("go").text
    assert model.heard("A rule of this project denies")


@pytest.fixture
def survey(work):
    """It is one byte too large for /undo, and in no commit."""
    repository(work, {"a.py": "a", ".gitignore": "build/\n"})
    put(work, {"notes.txt": "small", "data/survey.csv": "", "build/big.bin": ""})
    for name in ("data/survey.csv", "build/big.bin"):
        os.truncate(work / name, 16 * 2**20 + 1)
    return work / "data/survey.csv"


@needs_bash
@pytest.mark.parametrize("line", ["rm -r data", "cd data && rm *.csv", "find . -name '*.csv' -delete", "git clean -fd"])
def test_removing_data_that_has_no_copy_asks_first(model, thread, survey, line):
    thread.client.on_permission(pick("reject_once"))
    model.script([shell(line)])
    thread.prompt("go")
    assert "data/survey.csv" in json.dumps(thread.permissions)
    assert survey.exists()


@needs_bash
def test_removing_what_has_a_copy_or_can_be_made_again_asks_nothing(model, thread, survey):
    model.script([shell("rm -r build notes.txt a.py")], [shell("head -c 17M /dev/zero > own")], [shell("rm own")])
    text = thread.prompt("go").text
    assert not thread.permissions
    assert "big.bin" not in text


def test_a_loss_that_no_rule_foresaw_is_told_at_once(model, thread, survey):
    script = "import os; os.remove('data/survey.csv')"
    model.script([call(SHELL, command=f'{PYTHON} -c "{script}"', description="Tidy")])
    thread.client.on_permission(pick("Take them back too"))
    assert "survey.csv" in thread.prompt("go").text
    text = thread.prompt("/undo").text
    assert "Gone, and cannot be brought back" in text
    assert "Left alone" not in text


@needs_bash
def test_stop_ends_an_undo_that_waits_for_git(window, shared, model, work, tmp_path):
    (script := tmp_path / "git").write_text(
        f"""#!/bin/sh
        case "$*" in *--git-path*) touch '{tmp_path}/waits'; sleep 50;; esac
        exec '{shutil.which("git")}' "$@" """
    )
    script.chmod(0o755)
    repository(work, {"a": "a"})
    thread = window(env={"PATH": f"{tmp_path}{os.pathsep}{shared.env['PATH']}"}).new()
    model.script([write("b", "b")], [shell("ls")])
    thread.prompt("go")
    request = thread.begin("/undo")
    assert eventually((tmp_path / "waits").exists)
    thread.cancel()
    thread.client.finish(request, timeout=10)
    assert "stopped part way" in thread.updates().text
