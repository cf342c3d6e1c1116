"""The commands that messages give, where `install` refuses to point, and what a release is made of."""

import hashlib
import json
import shutil
import subprocess
import sys

import pytest

from dsh_acp_commands import __version__, invocation
from dsh_acp_commands.cli.main import main
from dsh_acp_commands.disk.paths import as_typed

from rig.platforms import WINDOWS
from rig.world import CHECKOUT


def test_a_command_in_a_message_works_when_pasted(tmp_path, monkeypatch):
    (script := tmp_path / "it's 程序 $x.py").write_text("import sys; print(ascii(sys.argv[1:]))")
    monkeypatch.setattr(invocation, "_typed_program", lambda: [sys.executable, str(script)])
    line = invocation.command("--provider", "a b’s;.", "login").strip("`")
    shell = [shutil.which("pwsh") or "powershell", "-NoProfile", "-Command"] if WINDOWS else ["sh", "-c"]
    said = subprocess.run([*shell, line], capture_output=True, text=True).stdout
    assert said.strip() == ascii(["--provider", "a b’s;.", "login"])
    assert invocation.for_powershell([r"C:\A B\x.exe", "doctor"]) == r"& 'C:\A B\x.exe' doctor"


@pytest.mark.parametrize("place", ["uv/archive-v0/x", "tagged/x", "Temp1_agent.zip/x"])
def test_install_refuses_a_copy_that_will_vanish(project, monkeypatch, capsys, place):
    (project / "tagged").mkdir()
    (project / "tagged/CACHEDIR.TAG").touch()
    monkeypatch.setattr(sys, "prefix", str(project / place))
    monkeypatch.setattr(invocation, "program", lambda: [str(project / place / "bin/dsh-acp-commands")])
    monkeypatch.setattr(sys, "argv", ["", "install", "--settings", str(project / "settings.json")])
    assert main() == 1 and "uv tool install" in capsys.readouterr().err and not (project / "settings.json").exists()


@pytest.fixture
def bootstrap(project, monkeypatch):
    monkeypatch.syspath_prepend(CHECKOUT / "scripts")
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    monkeypatch.delitem(sys.modules, "bootstrap", raising=False)
    return __import__("bootstrap")


def test_the_stores_python_is_refused_by_name(bootstrap, monkeypatch):
    monkeypatch.setattr(sys, "base_prefix", "C:/Program Files/WindowsApps/PythonSoftwareFoundation.Python.3.12")
    monkeypatch.setattr(sys, "argv", [""])
    with pytest.raises(SystemExit, match="Microsoft Store"):
        bootstrap.main()


def test_a_revert_that_met_a_file_in_use_can_be_finished(bootstrap, monkeypatch):
    def in_use(folder):
        raise PermissionError(13, "In use", str(folder))

    bootstrap.ENVIRONMENT.mkdir(parents=True)
    with monkeypatch.context() as open_editor, pytest.raises(SystemExit, match="Close the editor"):
        open_editor.setattr(bootstrap, "works", lambda *_: True)
        open_editor.setattr(subprocess, "run", lambda argv: subprocess.CompletedProcess(argv, 0))
        open_editor.setattr(shutil, "rmtree", in_use)
        bootstrap.revert([])
    monkeypatch.setattr(bootstrap, "install", lambda *_: pytest.fail("it installed again"))
    assert bootstrap.revert([]) == 0 and not bootstrap.ENVIRONMENT.exists()


def test_the_registry_entry_names_each_archive_at_the_repositorys_address(tmp_path):
    def written(tag):
        return (
            subprocess.run(
                [sys.executable, CHECKOUT / "release/registry.py", "https://forge.test/a/b", tag, tmp_path]
            ).returncode
            == 0
        )

    for name in ("linux-x86_64.tar.gz", "windows-x86_64.zip"):
        (tmp_path / f"dsh-acp-commands-{name}").touch()
    assert not written("v0.0.1") and written(tag := f"v{__version__}") and (tmp_path / "icon.svg").exists()
    binaries = json.loads((tmp_path / "agent.json").read_bytes())["distribution"]["binary"]
    assert list(binaries) == ["linux-x86_64", "windows-x86_64"] and binaries["windows-x86_64"] == {
        "archive": f"https://forge.test/a/b/releases/download/{tag}/dsh-acp-commands-windows-x86_64.zip",
        "cmd": "./dsh-acp-commands/dsh-acp-commands.exe",
        "sha256": hashlib.sha256(b"").hexdigest(),
    }


def test_a_verbatim_windows_path_is_made_plain():
    paths = [r"\\?\C:\a", r"\\?\UNC\host\a", r"\\host\a", "/a"]
    assert list(map(as_typed, paths)) == [r"C:\a", r"\\host\a", r"\\host\a", "/a"]
