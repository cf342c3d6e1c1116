import compileall
import itertools

import pytest
from hypothesis import settings

import dsh_acp_commands

pytest.register_assert_rewrite("rig")

from rig.rules import check_transcript  # noqa: E402
from rig.world import World  # noqa: E402

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=300)
settings.load_profile("seeded")
_folders = itertools.count()


def pytest_configure():
    compileall.compile_dir(dsh_acp_commands.__path__[0], quiet=1)  # Or each launch may compile the program again.


def _checked_world():
    with World() as world:
        yield world
    for client in world.clients:
        if "--profile" not in client.process.args:
            check_transcript(client)


@pytest.fixture
def world():
    """A home of its own, for a test that starts, breaks or configures dsh."""
    yield from _checked_world()


@pytest.fixture(scope="session")
def shared():
    yield from _checked_world()


@pytest.fixture
def model(shared):
    shared.model.reset()
    return shared.model


@pytest.fixture
def work(shared):
    folder = shared.work / str(next(_folders))
    folder.mkdir()
    shared.as_if_told_of_permissions(folder)
    return folder


@pytest.fixture
def client(shared, model, work):
    """An editor on a dsh that many tests share, each in its own folder."""
    return shared.lend(work)


@pytest.fixture
def bare(shared, model, work):
    """As `client`, for one that offers nothing."""
    return shared.lend(work, capabilities={})


@pytest.fixture
def thread(client):
    thread = client.new()
    yield thread
    thread.request("session/close")


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A folder, for a test that runs our code in its own process with a home of its own."""
    (home := tmp_path / "home").mkdir()
    for name in ("HOME", "USERPROFILE", "LOCALAPPDATA"):
        monkeypatch.setenv(name, str(home))
    for name in ("XDG_STATE_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "DSH_HOME"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "project").mkdir()
    return (tmp_path / "project").resolve()
