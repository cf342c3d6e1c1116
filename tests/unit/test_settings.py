"""Our entry goes into the user's settings and out again, and no other byte changes."""

import json
import os
import stat
from pathlib import Path

import json5
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dsh_acp_commands.editors import entry, places, record, setup
from dsh_acp_commands.editors.files import SettingsError

from rig.platforms import needs_modes

COMMAND = ["/opt/用户 tools/dsh-acp-commands", "--private"]
FIELDS = {"type": "custom", "command": COMMAND[0], "args": COMMAND[1:]}
GAP = st.lists(st.sampled_from([" ", "\n", "\r\n", "\t", '// "a": {,\n', "/* } */"]), max_size=2).map("".join)


@st.composite
def objects(draw, depth=0):
    names = [["theme", "agent_servers", "字"], ["Other", entry.NAME], ["command", "env", "args"], ["KEY"]][depth]
    members = []
    for name in draw(st.lists(st.sampled_from(names), unique=True)):
        nested = name in ("agent_servers", entry.NAME, "env")
        value = draw(objects(depth + 1) if nested else st.sampled_from(['"//x"', "-1.5e3", "[1,]", "null"]))
        members.append(f'{draw(GAP)}"{name}"{draw(GAP)}:{draw(GAP)}{value}{draw(GAP)}')
    return "{" + ",".join(members) + ("," if members and draw(st.booleans()) else "") + draw(GAP) + "}"


@pytest.fixture
def path(tmp_path, monkeypatch):
    for name in ("XDG_STATE_HOME", "LOCALAPPDATA"):
        monkeypatch.setenv(name, str(tmp_path / "state"))
    return tmp_path / "settings.json"


def install(path, command=COMMAND):
    return setup.install(path, "zed", command, dry_run=False)


def uninstall(path):
    return setup.uninstall(path, dry_run=False)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(text=objects(), edited=st.booleans())
def test_any_settings_gain_only_our_entry_and_come_back(path, text, edited):
    path.write_bytes(text.encode())
    install(path)
    installed, expected = path.read_bytes().decode(), json5.loads(text)
    expected.setdefault("agent_servers", {}).setdefault(entry.NAME, {"env": {}}).update(FIELDS)
    assert json5.loads(installed) == expected and installed.count("/* } */") == text.count("/* } */")
    path.write_bytes((installed + "// later" * edited).encode())
    uninstall(path)
    restored = path.read_bytes().decode()
    assert json5.loads(restored) == json5.loads(text) and restored.count("/* } */") == text.count("/* } */")
    assert restored.endswith("// later") if edited else restored == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize("text", ["", " \r\n", "// 注释", "{}", '// 注释\r\n{\r\n\t"a": 1\r\n}\r\n'])
def test_files_as_they_are_really_saved(path, text, encoding):
    path.write_bytes(text.encode(encoding))
    install(path)
    installed = path.read_bytes().decode(encoding)
    assert json5.loads(installed)["agent_servers"][entry.NAME] == FIELDS | {"env": {}}
    assert "\r\n" not in text or "\n" not in installed.replace("\r\n", "")
    install(path, COMMAND[:1])
    uninstall(path)
    assert path.read_bytes() == text.encode(encoding)


def test_the_entry_is_indented_like_its_file(path):
    path.write_bytes(b'{\n\t"agent_servers": { // mine\n\t\t"Other": {}\n\t}\n}\n')
    setup.install(path, "jetbrains", ["/bin/dsh-acp-commands"], dry_run=False)
    ours = '\t\t"DeepSeek Harness": {\n\t\t\t"command": "/bin/dsh-acp-commands",\n'
    ours += '\t\t\t"args": [],\n\t\t\t"env": {}\n\t\t},\n'
    assert path.read_bytes().decode() == f'{{\n\t"agent_servers": {{ // mine\n{ours}\t\t"Other": {{}}\n\t}}\n}}\n'


@pytest.mark.parametrize(
    "text",
    [
        '{\n"a": 1\n"b": 2}',
        '{\n\n"a": "C:\\Users"}',
        '{\n\n"a"： 1}',
        "{\n\na: 1}",
        '{\n\n"a": 01}',
        "\n\n[]",
        '{\n\n"agent_servers": 1}',
        "{\n\n/* open",
        '{\n\n"a": 1\n',
        "\n\n" + "[" * 9999,
    ],
    ids=lambda text: text[:20],
)
def test_a_broken_file_is_left_alone_and_its_line_named(path, text):
    path.write_bytes(text.encode())
    with pytest.raises(SettingsError, match="line 3"):
        install(path)
    assert path.read_bytes() == text.encode() and record.recorded_settings() == []


def test_edits_survive_an_upgrade_and_the_uninstall(path):
    earlier = {"command": "dsh", "env": {"PROXY": "old"}}
    path.write_text(json.dumps({"agent_servers": {entry.NAME: earlier}, "size": 1}))
    install(path)
    path.write_text(path.read_text().replace('"old"', '"new"').replace('"size": 1', '"size": 2'))
    install(path, ["/elsewhere/dsh-acp-commands"])
    uninstall(path)
    assert json.loads(path.read_text()) == {
        "agent_servers": {entry.NAME: earlier | {"env": {"PROXY": "new"}}},
        "size": 2,
    }


def test_an_entry_that_the_user_has_replaced_is_theirs(path):
    install(path)
    path.write_text(text := json.dumps({"agent_servers": {entry.NAME: {"command": "dsh"}}}))
    assert "another program" in uninstall(path) and path.read_text() == text


def test_what_install_created_goes_again(path):
    nested = path.parent / "config" / "zed" / "settings.json"
    install(nested)
    uninstall(nested)
    assert not (path.parent / "config").exists() and "Nothing to undo" in uninstall(nested)


@needs_modes
def test_a_symlink_and_the_permissions_stay(path):
    target = path.with_name("dotfile.json")
    target.write_text("{}")
    target.chmod(0o640)
    path.symlink_to(target)
    install(path)
    assert path.is_symlink() and entry.NAME in target.read_text() and stat.S_IMODE(target.stat().st_mode) == 0o640


def test_a_failed_write_changes_nothing(path, monkeypatch):
    path.write_text("{}")
    monkeypatch.setattr(os, "access", lambda *_: False)
    with pytest.raises(SettingsError, match="read-only"):
        install(path)
    assert path.read_text() == "{}" and record.recorded_settings() == []


def test_a_version_1_record_is_read_and_a_newer_one_refused(path):
    path.write_bytes(b'{"agent_servers": {"DeepSeek Harness": {"command": "/bin/dsh-acp-commands", "args": []}}}')
    install(path)
    (stored,) = places.records_folder().iterdir()
    version_1 = {
        "version": 1,
        "settings": str(path),
        "earlier": {"type": None, "command": '"dsh"', "args": None},
        "created_section": False,
        "created_paths": [],
        "installed_sha256": "0" * 64,
        "undo_start": 0,
        "undo_end": 0,
        "undo_text": "",
    }
    stored.write_text(json.dumps(version_1 | {"version": 2}))
    with pytest.raises(SettingsError, match="newer"):
        uninstall(path)
    stored.write_text(json.dumps(version_1))
    uninstall(path)
    assert json.loads(path.read_text()) == {"agent_servers": {entry.NAME: {"command": "dsh"}}}


def test_a_record_that_0_1_0_wrote_undoes_its_install(path):
    sample = Path(__file__).parents[1] / "samples" / "install-0.1.0"
    install(path)
    (stored,) = places.records_folder().iterdir()
    stored.write_text(json.dumps(json.loads((sample / "record.json").read_text()) | {"settings": str(path)}))
    path.write_bytes((sample / "settings.json").read_bytes())
    uninstall(path)
    assert path.read_text() == '// mine\n{\n  "agent_servers": {"DeepSeek Harness": {"command": "dsh"}}\n}\n'
