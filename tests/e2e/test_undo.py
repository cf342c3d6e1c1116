"""What /undo, /redo, /diff and /recover do to files."""

import os
import sys
import time

import psutil
import pytest

from dsh_acp_commands.disk.paths import reachable

from rig.client import eventually, pick, taking_back_all
from rig.model import edit, end_goal, escalate, say, shell, write
from rig.platforms import WINE, needs_links, needs_modes, not_on_windows, spelled
from rig.project import files, put, repository, run
from rig.samples import card_text
from rig.world import impatient


@pytest.fixture
def thread(thread):
    return taking_back_all(thread)


def tree(folder):
    def facts(path):
        content = str(path.readlink()) if path.is_symlink() else path.is_file() and path.read_bytes()
        return path.lstat().st_mode, content

    return {str(path.relative_to(folder)): facts(path) for path in folder.rglob("*")}


@not_on_windows("it has modes, links and names that Windows does not allow")
def test_everything_comes_back_and_goes_again(thread, model, work):
    run(
        work,
        r"""mkdir -p src/deep empty inner && echo a > src/deep/a && echo s > secret && chmod 600 secret
        echo x > run.sh && ln -s secret link && echo f > swap
        echo odd > "$(printf -- '-名 *\n\377')" || echo odd > './-名 *' # APFS takes only UTF-8.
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
    assert all(name in reply for name in ["wreck it", "src/deep/a", "app.log", "new/er/file.txt", "/recover"])
    thread.prompt("/redo")
    assert tree(work) == after
    thread.prompt("/undo")
    assert tree(work) == before


@pytest.mark.parametrize("argument", ["0", "-1", "two", "1.5"])
def test_a_bad_count_changes_nothing(thread, argument):
    thread.prompt("hi")
    assert (
        "takes back N prompts" in thread.prompt(f"/undo {argument}").text
        and "Took back" in thread.prompt("/undo １").text
    )


def test_a_file_is_taken_back_by_its_name_and_the_model_is_told(thread, model, work):
    model.script([write("2", "x"), write("我的 notes", "x"), write("stays", "x")])
    thread.prompt("MAKE_THEM")
    thread.prompt('/undo ./2 "我的 notes"')
    thread.prompt("next")
    assert list(files(work)) == ["stays"] and "MAKE_THEM" in model.last() and "With /undo" in model.last()


def test_neither_a_rejected_command_nor_the_users_check_is_the_agents(thread, model, work):
    thread.client.on_permission(pick("reject_once"))
    model.script([shell("touch never", **escalate())])
    thread.prompt("go")
    thread.prompt(f"/check {spelled('touch formatted')}")
    assert "no sandbox" not in thread.prompt("/undo").text and list(files(work)) == ["formatted"]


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
    put(work, {"big": "\0" * 17 * 2**20})
    model.script([shell("echo more >> big")])
    thread.prompt("go")
    assert "no copy was stored" in thread.prompt("/undo").text and (work / "big").stat().st_size > 17 * 2**20


def test_the_repository_is_untouched_and_nothing_of_its_configuration_runs(thread, model, work):
    put(work, {"a": "a\n", ".gitattributes": "* filter=evil\n"})
    run(work, "git init -q && git add a && git config filter.evil.clean 'touch ../ran-$$'")
    run(work, "git config core.fsmonitor 'touch ../ran-$$'")
    before = tree(work)
    model.script([shell("echo b > a")])
    for line in ("go", "/diff", "/undo"):
        thread.prompt(line)
    assert tree(work) == before and not list(work.parent.glob("ran-*"))


@needs_links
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


@needs_modes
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


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can limit another process's files")
def test_a_full_disk_costs_one_snapshot_and_that_is_told(window, model, work):
    thread = window().new()
    agent = psutil.Process(thread.client.process.pid)

    def with_room(most, reply):
        return lambda _: agent.rlimit(psutil.RLIMIT_FSIZE, (most, psutil.RLIM_INFINITY)) or reply

    model.script(
        [write("a", "x")], with_room(1, [write("b", "x")]), with_room(psutil.RLIM_INFINITY, [shell("touch c")])
    )
    assert thread.prompt("go").text.count("A snapshot failed") == 1
    assert "no snapshot" in thread.prompt("/diff").text and "no snapshot" in thread.prompt("/undo").text
    assert list(files(work)) == ["b"]


def test_a_fork_says_that_it_has_no_snapshot_of_what_it_inherited(thread, model, work):
    model.script([write("made", "x")])
    thread.prompt("go")
    assert "no snapshot" in thread.client.reopen(thread, "session/fork").prompt("/undo").text and tree(work)


def test_snapshots_come_with_the_first_tool_and_go_with_the_last_thread(shared, client, model):
    def stores():
        return set(shared.home.glob("**/dsh-acp-commands/snapshots/*"))

    before, threads = stores(), [client.new(), client.new()]
    threads[0].prompt("no tool")
    assert stores() == before
    for thread in threads:
        model.script([shell("touch a")])
        thread.prompt("go")
    for thread in threads:
        assert len(stores() - before) == 1
        thread.request("session/delete")
    assert stores() == before


@pytest.mark.parametrize("cause", ["home folder", "git is not installed"])
def test_where_no_snapshot_can_be_made_the_agent_works_and_says_so_once(shared, client, window, model, work, cause):
    folder = shared.home if cause == "home folder" else work
    thread = (client if cause == "home folder" else window(env={"PATH": str(work)})).new(cwd=str(folder))
    for name in "ab":
        model.script([write(name, "x")])
        thread.prompt("go")
    assert thread.updates().text.count("`/undo` is off") == 1 and (folder / "b").exists()
    assert cause in thread.prompt("/undo").text and (folder / "b").exists()


@pytest.mark.parametrize("choice", ["take-back", "leave", None])
def test_it_asks_once_about_what_may_be_the_users(lend, model, work, choice):
    thread = lend(argv=impatient(QUICK_COMMAND=0)).new()
    outcome = {"outcome": "selected", "optionId": choice} if choice else {"outcome": "cancelled"}
    thread.client.on_permission(lambda _: {"outcome": outcome})
    model.script([write("edited", "x")], [shell("touch built # one")], [shell("touch more # two")])
    thread.prompt("go")
    assert "perhaps by you:\n\n- `built`" in thread.prompt("/diff").text
    thread.prompt("/undo")
    (asked,) = thread.permissions
    assert [(each["optionId"], each["kind"]) for each in asked["options"]] == [
        ("take-back", "allow_once"),
        ("leave", "reject_once"),
        ("choose", "reject_once"),
    ]
    assert [word in card_text(asked["toolCall"]) for word in ("built", "# one", "more", "# two", "edited")] == [
        True
    ] * 4 + [False]
    assert (
        set(files(work)) == {"take-back": set(), "leave": {"built", "more"}, None: {"built", "more", "edited"}}[choice]
    )


def test_recover_reaches_every_version_from_another_thread(client, thread, model, work):
    for text in ("FIRST", "SECOND"):
        model.script([write("docs/我的 notes.md", text)])
        thread.prompt("go")
        thread.prompt("/undo")
    other, path = client.new(), work / "docs/我的 notes.md"
    assert f"`docs{os.sep}我的 notes.md`: from before the `/undo`" in other.prompt("/recover").text
    assert "Nothing is kept" in other.prompt("/recover ../elsewhere").text
    put(work, {path: "MINE"})
    for argument, text in [("docs/我的 notes.md", "SECOND"), ("docs", "MINE"), (f'"{path}" #3', "FIRST")]:
        other.prompt(f"/recover {argument}")
        assert path.read_text() == text


def test_it_names_what_this_prompt_leaves_and_nothing_else(thread, model, work):
    repository(work, {".gitignore": "*.log\n"})
    repository(work / "vendor", {"lib": "L"})
    put(work, {"dev.log": "K=1"})
    model.script([write("a", "x")])
    thread.prompt("plain")
    assert "Left" not in (reply := thread.prompt("/undo").text) and "outside" not in reply
    thread.client.on_permission(pick("allow_once"))
    model.script(
        [shell("echo K=22 > dev.log; mv vendor third", **escalate())], [write(f"{work}-outside", "x", **escalate())]
    )
    thread.prompt("go")
    reply = thread.prompt("/undo").text
    named = ["no copy:\n\n- `dev.log`", f"project:\n\n- `{work}-outside`", "project stays:\n\n- `", "third vendor`"]
    assert [text for text in named if text not in reply] == [] and set(files(work)) == {
        ".gitignore",
        "dev.log",
        "third/lib",
    }


def test_stop_leaves_an_undo_that_the_same_command_finishes_and_the_opposite_reverses(thread, model, work):
    many = 100 if WINE else 600  # Enough to be stopped part way.

    def count(text):
        return [each.strip() for each in files(work).values()].count(text)

    def size_of_first():
        """From the listing, because Windows cannot replace a file that is open."""
        return next(entry for entry in list(os.scandir(work)) if entry.name == "00000").stat().st_size

    def stop_part_way(command, first):
        request = thread.begin(command)
        while size_of_first() != len(first) + 1 and not thread.client.answered(request):
            time.sleep(0.005)
        thread.cancel()
        assert thread.client.finish(request, 10)["stopReason"] == "cancelled", thread.updates().text[-800:]
        assert 0 < count(first) < many

    thread.client.on_permission(pick("allow_once"))
    put(work, {f"{number:05}": "old\n" for number in range(many)})
    model.script([shell("touch earlier")], [say("ok")], [shell("echo newer | tee 0*")])
    for line in ("one", "/diff", "two", "/diff"):  # /diff waits for a slow scan.
        thread.prompt(line)
    stop_part_way("/undo", "old")
    assert "Reversed the unfinished" in thread.prompt("/redo").text and count("newer") == many
    stop_part_way("/undo", "old")
    assert "- `two`" in thread.prompt("/undo").text and count("old") == many and (work / "earlier").exists()
    stop_part_way("/redo", "newer")
    assert "Brought back" in thread.prompt("/redo").text and count("newer") == many


def test_a_file_that_cannot_be_written_keeps_the_undo_open_until_it_can_or_is_skipped(thread, model, work):
    put(work, {"a": "old", "sub/b": "old"})
    model.script(*edit("a", "old", "new"), [say("ok")], *edit("sub/b", "old", "new"))
    thread.prompt("one"), thread.prompt("two")
    (obstacle := work / "sub" / ".dsh-undo-draft").mkdir()
    assert all("not finished" in thread.prompt("/undo").text for _ in range(2)) and files(work)["a"] == "new"
    obstacle.rmdir()
    thread.prompt("/undo")
    assert files(work) == {"a": "new", "sub/b": "old"}
    obstacle.mkdir()
    assert "not finished" in thread.prompt("/redo").text and "Brought back" in thread.prompt("/redo skip").text


def test_a_long_path_and_an_overwrite_of_the_same_size_and_time_are_taken_back(thread, model, work):
    deep = "/".join(["long-name-" * 6] * 5)
    put(reachable(work / deep), {"a": "old"})
    put(work, {"same": "old", "source": "new"})
    os.utime(work / "source", ns=((work / "same").stat().st_mtime_ns,) * 2)
    model.script([shell(f"echo new > {deep}/a; cp -p source same")])
    turn = thread.prompt("go")
    assert not (failed := [card["content"] for card in turn.cards if card["status"] != "completed"]), str(failed)
    reply = thread.prompt("/undo").text
    assert [reachable(work / name).read_text() for name in (f"{deep}/a", "same")] == ["old", "old"], reply
