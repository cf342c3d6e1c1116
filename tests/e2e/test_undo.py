"""/undo, /redo and /diff."""

import json
import os
import subprocess
import time

import pytest

from rig.client import eventually, pick
from rig.model import edit, end_goal, escalate, hold, say, shell, write
from rig.samples import posix_only
from rig.world import stock

pytestmark = posix_only


def tree(folder):
    def facts(path):
        content = str(path.readlink()) if path.is_symlink() else path.is_file() and path.read_bytes()
        return path.lstat().st_mode, content

    return {str(path.relative_to(folder)): facts(path) for path in folder.rglob("*")}


def run(folder, script):
    subprocess.run(script, shell=True, cwd=folder, check=True, capture_output=True)


def test_everything_comes_back_and_goes_again(thread, model, work):
    run(
        work,
        r"""mkdir -p src/deep empty inner && echo a > src/deep/a && echo s > secret && chmod 600 secret
        echo x > run.sh && ln -s secret link && echo odd > "$(printf -- '-名 *\n\377')" && echo f > swap
        printf '*.log\n' > .gitignore && echo kept > app.log && printf 'a\r\nb' > crlf
        git init -q inner && echo i > inner/i""",
    )
    before = tree(work)
    model.script(
        [shell("rm -r src empty ./-* swap; mkdir swap; chmod +x run.sh; echo 2 > secret; ln -sfn run.sh link")],
        [shell("echo 2 | tee crlf inner/i swap/in")],
        *edit("app.log", "kept", "lost"),
        [write("new/er/file.txt", "x")],
    )
    thread.prompt("wreck it")
    after = tree(work)
    reply = thread.prompt("/undo").text
    assert tree(work) == before != after
    assert all(
        name in reply for name in ["wreck it", "src/deep/a", "app.log", "new/er/file.txt", "outside the project"]
    )
    thread.prompt("/redo")
    assert tree(work) == after
    thread.prompt("/undo")
    assert tree(work) == before


def test_the_model_forgets_and_remembers_prompt_by_prompt(thread, model, work):
    (work / "AGENTS.md").write_text("Indent with tabs.")
    for word in ("alpha", "beta", "gamma"):
        model.script([say(f"{word}-reply")])
        thread.prompt(f"{word}-question")
    for command in ("/undo", "/undo", "/redo", "/redo", "/undo"):
        thread.prompt(command)
    thread.prompt("next")
    assert [word in model.last() for word in ("alpha-reply", "beta-reply", "beta-question", "gamma")] == [True] * 3 + [
        False
    ]
    assert "nothing to redo" in thread.prompt("/redo").text and "Only 3" in thread.prompt("/undo 4").text
    thread.prompt("/undo 3")
    thread.prompt("afresh")
    assert "alpha" not in model.last() and "beta" not in model.last() and "Indent with tabs." in model.last()


@pytest.mark.parametrize("argument", ["0", "-1", "two", "1.5"])
def test_a_bad_count_changes_nothing(thread, argument):
    thread.prompt("hi")
    assert "Usage" in thread.prompt(f"/undo {argument}").text and "Took back" in thread.prompt("/undo １").text


def test_a_goal_is_one_prompt(thread, model, work):
    thread.prompt("earlier")
    model.script([shell("touch one")], [say("Round one.")], [shell("touch two")], *end_goal())
    thread.prompt("/goal make both")
    assert "/goal make both" in thread.prompt("/undo").text and not tree(work)
    thread.prompt("next")
    assert "earlier" in model.last() and "Round one." not in model.last()


def test_the_users_own_work_is_left_and_named(thread, model, work):
    run(work, "echo 0 | tee ours later approving thinking")

    def approve(params):
        (work / "approving").write_text("mine")
        return pick("allow_once")(params)

    thread.client.on_permission(approve)
    model.script(
        [shell("echo 1 | tee ours later", **escalate())],
        lambda _: (work / "thinking").write_text("mine") and [say("Done.")],
    )
    thread.prompt("go")
    (work / "later").write_text("mine")
    assert [card["content"][0]["path"] for card in thread.prompt("/diff").cards] == [
        str(work / "later"),
        str(work / "ours"),
    ]
    reply = thread.prompt("/undo").text
    assert (work / "ours").read_text() == "0\n"
    assert all(
        (work / name).read_text() == "mine" and f"`{name}`" in reply for name in ("later", "approving", "thinking")
    )


def test_a_file_too_large_to_store_is_left_and_named(thread, model, work):
    run(work, "truncate -s 17M big")
    model.script([shell("echo more >> big")])
    thread.prompt("go")
    assert "no copy was stored" in thread.prompt("/undo").text and (work / "big").stat().st_size > 17 * 2**20


def test_the_repository_is_untouched_and_nothing_of_its_configuration_runs(thread, model, work):
    run(
        work,
        """git init -q && echo a > a && git add a && echo '* filter=evil' > .gitattributes
        git config filter.evil.clean 'touch ../ran-$$' && git config core.fsmonitor 'touch ../ran-$$'""",
    )
    before = tree(work)
    model.script([shell("echo b > a")])
    for line in ("go", "/diff", "/undo"):
        thread.prompt(line)
    assert tree(work) == before and not list(work.parent.glob("ran-*"))


def test_nothing_is_written_through_a_link_that_the_user_made(thread, model, work):
    (outside := work.with_name(f"{work.name}-outside")).mkdir()
    run(work, "mkdir src && echo a > src/a")
    model.script([shell("rm src/a")])
    thread.prompt("go")
    (work / "src").rmdir()
    (work / "src").symlink_to(outside)
    assert "outside the project:\n\n- `src/a`" in thread.prompt("/undo").text and not tree(outside)


def test_a_stopped_command_can_be_undone(thread, model, work):
    model.script([shell("touch half; sleep 60")])
    request = thread.begin("go")
    assert eventually((work / "half").exists)
    thread.cancel()
    thread.finish(request)
    thread.prompt("/undo")
    assert not tree(work)


def test_a_compacted_prompt_returns_its_files_and_says_that_the_model_remembers(thread, model, work):
    model.script([shell("touch made")], [say("lorem ipsum " * 3000)], *[[say("lorem ipsum " * 3000)]] * 2)
    for line in ("first", "second", "third", "/compact"):
        thread.prompt(line)
    assert "still remembers" in thread.prompt("/undo 3").text and not tree(work)
    assert thread.prompt("next").text == "pong"


def test_diff_follows_undo_and_describes_what_is_not_text(thread, model, work):
    assert "no file" in thread.prompt("/diff").text
    run(work, "echo x > run.sh")
    model.script([shell(r"printf '\0' > blob; chmod 755 run.sh; seq 99999 > long")], [say("ok")], [write("b", "2")])
    for line in ("one", "two", "/undo"):
        thread.prompt(line)
    shown = [card["content"][0]["content"]["text"] for card in thread.prompt("/diff").cards]
    assert len(shown) == 3 and "binary" in shown[0] and "+99999" in shown[1] and "became 755" in shown[2]


def test_a_rejected_edit_is_in_no_diff_and_redo_does_not_bring_it_back(thread, model, work):
    (work / "a").write_text("a b c d")
    for letter in "abcd":
        before = (work / "a").read_text()
        model.script(*edit("a", letter, letter.upper()))
        thread.prompt("go")
        if letter in "bd":
            (work / "a").write_text(before)
    assert [card["content"][0]["newText"] for card in thread.prompt("/diff").cards] == ["A b C d"]
    for line, text in [("/undo 4", "a b c d"), ("/redo", "A b C d")]:
        thread.prompt(line)
        assert (work / "a").read_text() == text


def test_one_missed_call_among_recorded_ones_is_told(world):
    thread = world.open()
    world.model.script([write("made", "x")])
    thread.prompt("go")
    (ledger,) = world.home.glob(".local/state/dsh-acp-commands/snapshots/*/ledger.jsonl")
    missed = json.loads(ledger.read_text().splitlines()[-1]) | {"id": "missed", "changes": {}, "missed": True}
    ledger.write_text(f"{ledger.read_text()}\n{json.dumps(missed)}")
    assert "no snapshot" in thread.prompt("/diff").text and "no snapshot" in thread.prompt("/undo").text


def test_a_fork_says_that_it_has_no_snapshot_of_what_it_inherited(thread, model, work):
    model.script([write("made", "x")])
    thread.prompt("go")
    assert "no snapshot" in thread.client.reopen(thread, "session/fork").prompt("/undo").text and tree(work)


@pytest.mark.parametrize("victims", ["both", "dsh"])
def test_undo_after_a_crash_in_a_command(world, victims):
    (world.work / "mine").write_text("0")
    thread = world.open()
    world.model.script([shell("touch half; sleep 60")])
    request = thread.begin("go")
    assert eventually((world.work / "half").exists)
    for process in thread.client.family() if victims == "both" else [thread.client.dsh()]:
        process.kill()
    if victims == "dsh":
        thread.client.position(request)
    time.sleep(1)  # Past the last sign of life.
    (world.work / "mine").write_text("saved after the crash")
    if victims == "both":
        thread = world.connect().reopen(thread)
    thread.prompt("/undo")
    assert {path.name: path.read_text() for path in world.work.iterdir()} == {"mine": "saved after the crash"}


def test_a_reopened_thread_shows_the_undo_and_the_stock_bridge_resumes_it(world):
    thread = world.open()
    for line in ("stays", "returns", "/undo", "/redo", "goes", "/undo"):
        thread.prompt(line)
    thread.client.close()
    other = world.connect(argv=stock())
    other.reopen(thread, "session/resume").prompt("from stock")
    assert [word in world.model.last() for word in ("stays", "returns", '"goes"')] == [True, True, False]
    other.close()
    assert "**Took back**:\n\n- `goes`" in world.connect().reopen(thread).replay.text


def test_snapshots_are_private_expire_and_go_with_their_thread(world):
    client, folder = world.connect(), world.home / ".local/state/dsh-acp-commands/snapshots"
    client.new().prompt("no tool")
    assert not folder.exists()
    threads = [client.new(), client.new()]
    world.model.script([shell("touch a")])
    threads[0].prompt("go")
    (old,) = folder.iterdir()
    assert old.stat().st_mode & 0o077 == 0
    os.utime(old / "ledger.jsonl", (0, 0))
    world.model.script([shell("touch b")])
    threads[1].prompt("go")
    assert not old.exists() and list(folder.iterdir())
    threads[1].request("session/delete")
    assert not list(folder.iterdir())


@pytest.mark.parametrize("cause", ["home folder", "git is not installed"])
def test_where_no_snapshot_can_be_made_the_agent_works_and_says_so_once(world, cause):
    if cause == "home folder":
        world.work = world.home
    else:
        world.env["PATH"] = str(world.root)
    thread = world.open()
    for name in "ab":
        world.model.script([write(name, "x")])
        thread.prompt("go")
    assert thread.updates().text.count("`/undo` is off") == 1 and (world.work / "b").exists()
    assert cause in thread.prompt("/undo").text and (world.work / "b").exists()


def test_nothing_is_taken_back_while_a_goal_works_in_the_background(world):
    thread = world.open("--background-goals")
    world.model.script([write("made", "x")], [hold()])
    thread.prompt("/goal go on")
    assert eventually(lambda: len(world.model.requests) == 2)
    assert "still working" in thread.prompt("/undo").text and (world.work / "made").exists()
