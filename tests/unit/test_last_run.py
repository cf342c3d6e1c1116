"""What the last run showed is used only while dsh would show the same."""

import sys

import pytest

from dsh_acp_commands.dsh.last_run import LastRun
from dsh_acp_commands.dsh.launch import Launch
from dsh_acp_commands.dsh.values import Catalogue, ModelFacts, Route, ThreadState

STATE = ThreadState(cwd="/project", route=Route(provider="p", model="m"), model=ModelFacts())


@pytest.fixture
def launch(tmp_path, monkeypatch):
    for name in ("DSH_HOME", "XDG_CACHE_HOME", "LOCALAPPDATA"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    launch = Launch(sys.executable, (str(tmp_path / "flag.yml"),))
    last_run = LastRun(launch, {})
    last_run.note_start()
    last_run.remember("/project", Catalogue(), STATE)
    return launch


def test_it_is_for_one_project_and_one_set_of_flags(launch, monkeypatch):
    monkeypatch.setenv("UNRELATED", "changed")
    assert LastRun(launch, {}).recall("/project").state == STATE
    assert not LastRun(launch, {}).recall("/other")
    assert not LastRun(launch._replace(private=True), {}).recall("/project")
    assert not LastRun(launch, {"model": "other"}).recall("/project")


@pytest.mark.parametrize("name", ["DSH_PERMISSION_MODE", "DEEPSEEK_BASE_URL", "OPENAI_API_KEY"])
def test_a_variable_that_dsh_reads_drops_it(launch, monkeypatch, name):
    monkeypatch.setenv(name, "changed")
    assert not LastRun(launch, {}).recall("/project")


@pytest.mark.parametrize(
    "name",
    [
        "cordis.patch.yml",
        "profiles/acp/cordis.patch.yml",
        "profiles/web/cordis.patch.yml",
        "profiles/acp/package.json",
        "flag.yml",
        ".credentials.yaml",
        ".env",
    ],
)
def test_a_file_that_dsh_reads_drops_it(launch, tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("[]")
    assert not LastRun(launch, {}).recall("/project")
