"""What depends on the editor's name and version."""

import pytest

from rig.buffers import WITH_FILES, Buffers
from rig.client import eventually
from rig.model import call, edit, write

OLD_ZED, ZED_WITH_FILES_OFF, OTHER = ("zed", "0.226.4"), ("zed", "1.40.0", "--editor-files", "off"), ("other", "1")


@pytest.fixture
def client(lend, editor):
    name, version, *flags = editor
    return lend(*flags, capabilities=WITH_FILES, name=name, version=version)


@pytest.mark.parametrize(("editor", "used"), [(OLD_ZED, True), (OTHER, False), (ZED_WITH_FILES_OFF, False)])
def test_buffers_are_used_by_default_in_zed_alone(client, thread, model, work, used):
    buffers = Buffers(client)
    model.script([write("new.txt", "x")])
    thread.prompt("go")
    assert (work / "new.txt").exists() and bool(buffers.written) == used


@pytest.mark.parametrize(
    ("editor", "first", "title"),
    [(OLD_ZED, 0, "Edit `__a.py`"), (ZED_WITH_FILES_OFF, 1, "Edit __a.py"), (OTHER, 1, "Edit `__a.py`")],
)
def test_a_cards_line_and_title_suit_the_client(client, thread, model, work, first, title):
    Buffers(client)
    (work / "__a.py").write_text("one\ntwo\nthree\n")
    model.script([call("read", file_path="__a.py", offset=0)], *edit("__a.py", "three", "3"))
    cards = thread.prompt("go").cards
    assert [card["locations"][0]["line"] for card in cards] == [0, first, first + 2] and cards[-1]["title"] == title


@pytest.mark.parametrize("editor", [OLD_ZED])
def test_zed_gets_the_menu_again_after_a_load(client, thread):
    thread.prompt("hi")
    loaded = client.reopen(thread)
    start = len(client.wire)
    assert eventually(lambda: len(loaded.updates(start).of("available_commands_update")) >= 2)
