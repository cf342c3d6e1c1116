import compileall

import pytest
from hypothesis import settings

import dsh_acp_commands

pytest.register_assert_rewrite("rig")

from rig.chat import Chat  # noqa: E402
from rig.world import EVERYTHING, World, stock  # noqa: E402

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=300)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--landlock", action="store_true", help="run as on a Linux that refuses bubblewrap")


def pytest_configure(config):
    World.refuses_bubblewrap = config.getoption("--landlock")
    compileall.compile_dir(dsh_acp_commands.__path__[0], quiet=1)  # Or each launch may compile the program again.


@pytest.fixture
def world():
    """A home of its own. Starting dsh is most of what a test costs, so this is for one that can share none."""
    yield from World().checked()


@pytest.fixture(scope="session")
def shared():
    """A module whose tests all need another home overrides this."""
    yield from World().checked()


@pytest.fixture
def model(shared):
    shared.model.reset()
    return shared.model


@pytest.fixture
def work(shared):
    return shared.new_project()


@pytest.fixture(scope="module")
def _lender(shared):
    yield shared
    shared.end_loans()


@pytest.fixture
def lend(_lender, model, work):
    """Gives an editor that is started once for all the tests of a module that ask for the same one."""
    lent = []
    yield lambda *arguments, **how: lent.append(_lender.lend(work, *arguments, **how)) or lent[-1]
    for client in lent:
        client.close_threads()


@pytest.fixture
def window(shared, model, work):
    """Gives an editor of the test's own in the shared home, which it may kill or quit."""
    opened = []
    yield lambda *arguments, **how: opened.append(shared.connect(*arguments, work=work, **how)) or opened[-1]
    for client in opened:
        client.close()


@pytest.fixture
def client(lend):
    """An editor on a dsh that all modules share, each test in its own folder."""
    return lend(lasting="first", needs=EVERYTHING)


@pytest.fixture
def second(lend):
    """Another window of the same editor."""
    return lend(lasting="second")


@pytest.fixture
def bare(lend):
    """An editor that offers nothing."""
    return lend(lasting="bare", capabilities={})


@pytest.fixture
def stock_bridge(lend):
    return lend(lasting="stock", argv=stock())


@pytest.fixture
def thread(client):
    return client.new()


@pytest.fixture
def chat():
    with Chat() as chat:
        yield chat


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
