"""File tools on the editor's buffers, and in every folder of the project."""

import json

import pytest

from rig.buffers import WITH_FILES, Buffers
from rig.client import RpcError, pick
from rig.model import call, edit, escalate, say, shell, write
from rig.platforms import needs_links, not_on_windows
from rig.project import files
from rig.world import EVERYTHING, impatient


@pytest.fixture
def client(lend):
    return lend("--editor-files", "on", argv=impatient(BUFFER_LAG=0.5), capabilities=WITH_FILES, needs=EVERYTHING)


@pytest.fixture
def buffers(client):
    client.on_permission(pick("Take them back too"))
    return Buffers(client)


@pytest.fixture
def path(work):
    (work / "a.py").write_bytes(b"one\ntwo\n")
    return work / "a.py"


def statuses(turn):
    return [card["status"] for card in turn.cards]


def then(action, reply):
    """A reply that comes after the user has done something."""
    return lambda _: (action(), reply)[1]


def test_an_edit_builds_on_unsaved_text_and_undo_brings_that_back(thread, model, buffers, path):
    buffers.held[path] = "one\ntwo\ntyped\n"
    model.script(*edit("a.py", "two", "2"))
    card = thread.prompt("go").cards[-1]
    assert model.heard("typed") and buffers.written == [path] and path.read_text() == "one\n2\ntyped\n"
    assert card["locations"] == [{"path": str(path), "line": 2}]
    thread.prompt("/undo")
    assert path.read_text() == "one\ntwo\ntyped\n"


def test_a_subagent_works_on_buffers_too(thread, model, buffers, work):
    steps = iter([[write("made.txt", "x\n")]])
    model.default = lambda request: (
        [say("ok")] if "farm it out" in json.dumps(request["messages"]) else next(steps, [say("done")])
    )
    model.script([call("subagent", description="Make", prompt="Make it")])
    thread.prompt("farm it out")
    assert buffers.written == [work / "made.txt"]
    thread.prompt("/undo")
    assert not (work / "made.txt").exists()


@pytest.mark.parametrize("change", [edit("a.py", "one", "1")[1], [write("a.py", "all new\n")]], ids=["edit", "write"])
def test_text_typed_after_the_read_is_not_overwritten(thread, model, buffers, path, change):
    model.script([call("read", file_path="a.py")], then(lambda: buffers.held.update({path: "one\nmine\n"}), change))
    assert statuses(thread.prompt("go")) == ["completed", "failed"] and not buffers.written


def test_text_typed_during_a_write_is_not_overwritten_by_the_next(thread, model, buffers, path):
    buffers.on_save = lambda text: text + "mine\n"
    model.script(*edit("a.py", "one", "1"), [write("a.py", "all new\n")])
    assert statuses(thread.prompt("go"))[-1] == "failed" and path.read_text() == "1\ntwo\nmine\n"


def test_format_on_save_breaks_neither_an_edit_nor_a_write(thread, model, buffers, path):
    buffers.on_save = lambda text: text.replace("=", " = ").replace("  ", " ")
    model.script(*edit("a.py", "one", "a=1"), edit("a.py", "two", "b=2")[1], [write("a.py", "c=3\n")])
    assert set(statuses(thread.prompt("go"))) == {"completed"} and path.read_text() == "c = 3\n"


def test_after_a_reject_the_model_meets_the_file_as_it_is(thread, model, buffers, path):
    model.script(*edit("a.py", "one", "1"))
    thread.prompt("go")
    path.write_text("one\ntwo\n")
    model.script(edit("a.py", "two", "2")[1], *edit("a.py", "two", "2"))
    assert statuses(thread.prompt("more")) == ["failed", "completed", "completed"] and path.read_text() == "one\n2\n"


def test_a_buffer_that_never_catches_up_loses_to_the_disk(thread, model, buffers, path):
    buffers.held[path] = "one\ntwo\n"
    model.script([shell("echo three >> a.py")], *edit("a.py", "one", "1"))
    thread.prompt("go")
    assert path.read_text() == "1\ntwo\nthree\n"


@pytest.mark.parametrize("first", [[], [[call("read", file_path="a.py")]]], ids=["unread", "read"])
def test_when_both_have_changed_the_tool_fails_and_says_so(thread, model, buffers, path, first):
    buffers.held[path] = "one\ntwo\nmine\n"
    model.script(*first, [shell("echo three >> a.py")], *edit("a.py", "one", "1"))
    cards = thread.prompt("go").cards
    assert cards[-2]["status"] == cards[-1]["status"] == "failed" and "both" in json.dumps(cards[-2])
    assert not buffers.written and path.read_text() == "one\ntwo\nthree\n"


def test_the_buffer_of_a_file_that_a_command_removed_is_no_conflict(thread, model, buffers, path):
    remove = then(lambda: buffers.held.update({path: "later\n"}), [shell("rm a.py")])
    model.script([call("read", file_path="a.py")], [shell("echo later > a.py")], remove)
    model.script([call("read", file_path="a.py")], [write("a.py", "new\n")])
    assert statuses(thread.prompt("go"))[-1] == "completed" and path.read_text() == "new\n"


def test_typing_on_after_a_save_is_no_conflict(thread, model, buffers, path):
    def save_and_type():
        path.write_text("one\ntwo\nsaved\n")
        buffers.held[path] = "one\ntwo\nsaved\ntyped\n"

    model.script([call("read", file_path="a.py")], then(save_and_type, [call("read", file_path="a.py")]))
    assert statuses(thread.prompt("go")) == ["completed", "completed"] and model.heard("typed")


@pytest.mark.parametrize(
    ("before", "in_editor"),
    [(b"a\r\nold\r\n", True), (b"\xef\xbb\xbfa\nold\n", False), (b"a\r\nold\nb\r\n", False), (b"a\rold\n", False)],
    ids=["crlf", "bom", "mixed", "lone-cr"],
)
def test_only_what_a_buffer_can_hold_goes_through_one(thread, model, buffers, path, before, in_editor):
    path.write_bytes(before)
    model.script(*edit("a.py", "old", "mid"), edit("a.py", "mid", "new")[1])
    thread.prompt("go")
    assert path.read_bytes() == before.replace(b"old", b"new") and bool(buffers.written) == in_editor


def test_unsaved_text_in_a_file_with_a_bom_is_read_and_left_alone(thread, model, buffers, path):
    path.write_bytes(b"\xef\xbb\xbfone\n")
    buffers.held[path] = "one\nmine\n"
    model.script(*edit("a.py", "one", "1"))
    assert statuses(thread.prompt("go")) == ["completed", "failed"] and model.heard("mine")
    assert path.read_bytes() == b"\xef\xbb\xbfone\n"


@needs_links
def test_what_the_sandbox_forbids_or_lies_outside_never_reaches_the_editor(thread, model, buffers, work):
    (work / "link").symlink_to(work.parent)
    thread.client.on_permission(pick("allow_once"))
    model.script([write("link/no.txt", "x")], [write(work.parent / "yes.txt", "x", **escalate())])
    assert statuses(thread.prompt("go")) == ["failed", "completed"]
    thread.choose("permission", "read-only")
    model.script([write("inside.txt", "x")])
    assert statuses(thread.prompt("go")) == ["failed"] and not buffers.read and not buffers.written


def test_a_refusal_is_a_failed_card_with_the_cause(thread, model, buffers, path):
    def refuse(_):
        raise RpcError({"code": -32603, "message": "Buffer is locked"})

    thread.client.answers["fs/write_text_file"] = refuse
    model.script(*edit("a.py", "one", "1"))
    card = thread.prompt("go").cards[-1]
    assert card["status"] == "failed" and "Buffer is locked" in json.dumps(card) and path.read_text() == "one\ntwo\n"


def test_undo_leaves_a_file_with_unsaved_text(thread, model, buffers, path):
    model.script(*edit("a.py", "one", "1"))
    thread.prompt("go")
    buffers.held[path] = "1\ntwo\nmine\n"
    assert "unsaved changes in the editor:\n\n- `a.py`" in thread.prompt("/undo").text
    assert path.read_text() == "1\ntwo\n"


@needs_links
def test_the_editor_is_asked_by_its_own_spelling_of_the_project(client, model, buffers, work, path):
    (link := work.with_name(f"{work.name}-link")).symlink_to(work)
    model.script(*edit("a.py", "one", "1"))
    client.new(cwd=str(link)).prompt("go")
    assert buffers.written == [link / "a.py"]


def test_a_new_file_keeps_its_line_feeds_in_an_editor_that_saves_crlf(thread, model, buffers, work):
    buffers.on_save = lambda text: text.replace("\n", "\r\n")
    model.script([write("run.sh", "a\nb\n")])
    thread.prompt("go")
    assert buffers.written and (work / "run.sh").read_bytes() == b"a\nb\n"


def test_a_folder_that_has_left_the_editors_project_is_used_on_the_disk(thread, model, work, path):
    def unknown(_):
        raise RpcError({"code": -32002, "message": "Resource not found"})

    thread.client.answers |= dict.fromkeys(["fs/read_text_file", "fs/write_text_file"], unknown)
    model.script(*edit("a.py", "one", "1"), [write("new.py", "x")])
    assert set(statuses(thread.prompt("go"))) == {"completed"} and files(work) == {"a.py": "1\ntwo\n", "new.py": "x"}


def test_an_appended_line_is_the_only_one_shown_as_changed(thread, model, buffers, path):
    model.script(*edit("a.py", "two\n", "two\nthree\n"))
    (diff,) = thread.prompt("go").cards[-1]["content"]
    assert (diff["oldText"], diff["newText"]) == ("one\ntwo\n", "one\ntwo\nthree\n")


@not_on_windows("there a command can write in one folder alone")
@pytest.mark.parametrize("method", ["session/load", "session/resume", "session/fork"])
def test_the_latest_list_of_folders_is_the_whole_list(client, model, buffers, work, method):
    first, second = (work.with_name(f"{work.name} {name}") for name in ("一", "二"))

    def attempt(thread, name):
        model.script(*([write(f / f"{name}.txt", "x"), shell(f"touch '{f}/{name}.sh'")] for f in (first, second)))
        thread.prompt("go")
        return [sorted(path.suffix for path in folder.glob(f"{name}.*")) for folder in (first, second)]

    first.mkdir(), second.mkdir()
    thread = client.new(additionalDirectories=[str(first)])
    assert attempt(thread, "a") == [[".sh", ".txt"], []] and str(first) in model.last()
    assert attempt(client.new(), "b") == [[], []]
    thread.request("session/close")
    thread = client.reopen(thread, method, additionalDirectories=[str(second)])
    assert attempt(thread, "c") == [[], [".sh", ".txt"]]
    thread.prompt("/undo")
    assert not list(second.iterdir())
    thread.choose("permission", "read-only")
    assert attempt(thread, "d") == [[], []]


def test_folders_inside_one_another_are_undone_once(shared, client, model, buffers, work):
    (work / "main" / "inner").mkdir(parents=True)
    shared.as_if_told_of_permissions(work / "main")
    thread = client.new(cwd=str(work / "main"), additionalDirectories=[str(work), str(work / "main" / "inner")])
    model.script([write("inner/a", "x")], [shell("echo y | tee -a inner/a b ../c")])
    thread.prompt("go")
    assert "Removed:\n\n" in (text := thread.prompt("/undo").text) and "Could not" not in text and "Left" not in text
    assert sorted(path.name for path in work.rglob("*")) == ["inner", "main"]


@needs_links
def test_a_folder_that_has_become_a_link_opens_nothing_up(client, model, buffers, work):
    folder, elsewhere = (work.with_name(f"{work.name}-{name}") for name in ("second", "elsewhere"))
    folder.mkdir(), elsewhere.mkdir()
    thread = client.new(additionalDirectories=[str(folder)])
    folder.rmdir(), folder.symlink_to(elsewhere)
    model.script([write(elsewhere / "a", "x"), shell(f"touch '{elsewhere}/b'")])
    assert statuses(thread.prompt("go")) == ["failed", "failed"] and not list(elsewhere.iterdir())


@pytest.mark.parametrize("folder", ["relative", "/no/such/folder"])
def test_a_bad_folder_is_named(client, folder):
    with pytest.raises(RpcError, match=folder):
        client.new(additionalDirectories=[folder])


def test_a_save_while_undo_asks_the_editor_is_kept(thread, model, buffers, path):
    path.write_text("one\n\n\n\nfive\n")
    model.script(*edit("a.py", "one", "1"))
    thread.prompt("go")
    read = thread.client.answers["fs/read_text_file"]
    thread.client.answers["fs/read_text_file"] = lambda params: (path.write_text("1\n\n\n\nMINE\n"), read(params))[1]
    thread.prompt("/undo")
    assert path.read_text() == "one\n\n\n\nMINE\n"


def test_a_buffer_that_still_has_lines_which_the_file_lost_is_a_conflict(thread, model, buffers, path):
    model.script([call("read", file_path="a.py")], [shell("echo one > a.py")])
    thread.prompt("go")
    buffers.held[path] = "one\ntwo\ntyped\n"
    model.script([call("read", file_path="a.py")])
    assert "both the file and" in json.dumps(thread.prompt("again").cards)


def test_an_edit_reaches_no_hard_link_outside_the_project(thread, model, buffers, work, path):
    (store := work.with_name(f"{work.name}-store")).hardlink_to(path)
    model.script(*edit("a.py", "one", "1"))
    thread.prompt("go")
    assert buffers.written == [path] and (path.read_text(), store.read_text()) == ("1\ntwo\n", "one\ntwo\n")


def test_the_model_hears_once_how_the_editor_formatted_its_edit(thread, model, buffers, path):
    buffers.on_save = lambda text: text.replace("x=1", "x = 1")
    model.script(*edit("a.py", "one", "x=1"))
    thread.prompt("go")
    thread.prompt("next")
    assert r"-x=1\n+x = 1" in model.last() and model.last().count("<editor-notice>") == 1


@needs_links
def test_a_write_follows_no_link_out_of_the_project_and_one_that_stays_inside_is_taken_back(
    thread, model, buffers, work
):
    (work / "out").symlink_to(outside := work.with_name(f"{work.name}-outside"))
    (work / "in").symlink_to(work / "target")
    model.script([write("out", "x")], [write("out/a", "x")], [write("in", "x")])
    thread.prompt("go")
    assert not outside.exists() and (work / "target").read_text() == "x"
    thread.prompt("/undo")
    assert not (work / "target").exists() and (work / "in").is_symlink()
