"""When git is asked again which files it ignores. Each time costs the agent's call a process."""

import pytest

from dsh_acp_commands.access.secrets.ignored import IgnoredFiles
from dsh_acp_commands.disk.atomic import write_atomically
from dsh_acp_commands.disk.checkouts import folders_above
from dsh_acp_commands.disk.landmarks import Landmarks
from dsh_acp_commands.disk.users_git import UsersGit

from rig.guarding import let_the_clock_tick
from rig.project import repository


class Looker:
    def __init__(self, root):
        self.root, self.landmarks = root, Landmarks([root])

    def look(self):
        let_the_clock_tick()
        self.landmarks.everywhere()
        return self.landmarks.changes


@pytest.fixture
def looker(tmp_path):
    repository(tmp_path, {".gitignore": "*.local\n", "app/main.py": "one\n"})
    return Looker(tmp_path)


def test_saving_a_file_is_no_reason(looker):
    before = looker.look()
    write_atomically(looker.root / "app/main.py", b"two\n")
    assert looker.look() == before


@pytest.mark.parametrize("name", ["app/keys.local", "app/more/keys.local", "app/.gitignore", ".gitignore"])
def test_a_new_name_or_new_rules_are(looker, name):
    before = looker.look()
    (looker.root / name).parent.mkdir(exist_ok=True)
    write_atomically(looker.root / name, b"*.py\n")
    assert looker.look() != before


def test_so_is_a_folder_in_the_place_of_a_file(looker):
    before = looker.look()
    (looker.root / "app/main.py").unlink()
    (looker.root / "app/main.py").mkdir()
    assert looker.look() != before


def test_a_file_that_new_rules_ignore_is_found(looker):
    ignored = IgnoredFiles([looker.root], looker.landmarks, UsersGit([looker.root]))
    (looker.root / "keys.json").write_text("{}")
    looker.look()
    assert ignored.listed() == []
    write_atomically(looker.root / ".gitignore", b"keys.json\n")
    looker.look()
    assert ignored.listed() == [looker.root / "keys.json"]


def test_the_folders_above_a_package_end_with_its_repository(looker):
    assert folders_above(looker.root) == []
    assert folders_above(looker.root / "app/more") == [looker.root / "app", looker.root]
