"""The file of a project's rules, the folders that can be opened, and the sandbox's caches."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from dsh_acp_commands.access import caches, editing
from dsh_acp_commands.access.git_folders import git_folders
from dsh_acp_commands.access.project import ProjectAccess
from dsh_acp_commands.access.rules import Access
from dsh_acp_commands.access.sandbox import sandbox_for
from dsh_acp_commands.access.store import AccessFile, RulesUnusable
from dsh_acp_commands.disk import folders
from dsh_acp_commands.dsh.launch import Launch

from rig.platforms import needs_links

SAMPLE = (Path(__file__).parent.parent / "samples/stored-0.3.0/access.json").read_text(encoding="utf-8")


@pytest.fixture
def file(project):
    file = AccessFile([str(project)])
    file.path.parent.mkdir(parents=True)
    return file


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_version_1_opens_whole_and_is_written_as_version_3(file, project, encoding):
    file.path.write_text(SAMPLE, encoding=encoding, newline="\r\n")
    assert "**Deny** `npm publish …`" in editing.listing(file.read()) and "stash" not in editing.listing(file.read())
    file.change(lambda access: access)
    assert json.loads(file.path.read_bytes()) == json.loads(SAMPLE) | {
        "project": str(project),
        "version": 3,
        "variables": [],
        "agreed": [],
        "shown": [],
        "hidden": [],
        "merged": [],
    }


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (SAMPLE[:-5].encode(), "line"),
        (SAMPLE.replace("pytest", "测试").encode("gbk"), "UTF-8"),
        (SAMPLE.replace('"version": 1', '"version": 4').encode(), "newer"),
        (SAMPLE.replace('"deny"', '"never"').encode(), "wrong field"),
        (SAMPLE.replace('"level"', '"levle"').encode(), "unknown"),
    ],
    ids=["cut", "gbk", "newer", "wrong", "misspelt"],
)
def test_a_damaged_file_is_named_and_left_as_it_is(file, saved, cause):
    file.path.write_bytes(saved)
    with pytest.raises(RulesUnusable, match=cause):
        editing.add_rule(file, "allow", "ls")
    assert file.path.read_bytes() == saved


def test_a_file_that_the_model_could_write_grants_nothing(file, project):
    file.path.write_text(SAMPLE, encoding="utf-8")
    with pytest.raises(RulesUnusable, match="model could change"):
        AccessFile([str(project), str(Path.home().resolve())]).read()


@pytest.mark.parametrize("typed", ["git push", "`git push`", '"git push"', "git push *", "git push:*", "git  push …"])
def test_a_rule_is_read_as_people_write_it(file, typed):
    editing.add_rule(file, "allow", "git push")
    editing.add_rule(file, "deny", typed)
    assert [(rule.kind, rule.words) for rule in file.read().rules] == [("deny", ["git", "push"])]


def test_bad_input_changes_nothing(file):
    replies = [editing.add_rule(file, "allow", each) for each in ("a && b", "a 'b", "a\nb", "''")]
    replies += [editing.remove(file, each) for each in ("0", "60", "-1", "one")]
    assert all("othing was changed" in reply for reply in replies) and not file.path.exists()


def test_no_folder_opens_that_holds_the_rules_or_dshs_settings(file):
    home = Path.home()
    for folder in (
        home,
        home.parent,
        folders.state().parent,
        file.path.parent,
        home / ".dsh/profiles",
        home / ".agents",
    ):
        assert "was not opened" in editing.open_folder(file, folder, Launch()), folder
    assert "was not opened" in editing.open_folder(file, home / "mine", Launch(patches=(str(home / "mine/p.yml"),)))
    assert "can now write" in editing.open_folder(file, home / ".cargo", Launch())
    assert file.read().folders == [str((home / ".cargo").resolve())]


@needs_links
def test_nor_one_that_is_reached_through_a_link_or_written_in_by_hand(file, project):
    home = Path.home()
    (home / ".dsh").mkdir()
    (home / "dotfiles").mkdir()
    (home / ".dsh/cordis.patch.yml").symlink_to(home / "dotfiles/patch.yml")
    (home / "short").symlink_to(home / ".dsh")
    assert all("not opened" in editing.open_folder(file, home / each, Launch()) for each in ("short", "dotfiles"))
    access = Access(folders=[str(home), str(home / "short"), "relative"])
    sandbox, _ = sandbox_for(access, ProjectAccess([str(project)], print), git_folders([project]), Launch())
    assert [each for each in sandbox.writable if "sumdb" not in each] == [str(caches.prepare(str(project)))]


@needs_links
def test_caches_are_bounded_and_their_links_lead_nowhere(project, monkeypatch):
    monkeypatch.setattr(caches, "MAX_PROJECT_BYTES", 100_000)
    (project / "mine").write_bytes(bytes(500_000))
    used, old = caches.prepare("used"), caches.prepare("old")
    for tool, size in {"uv": 200_000, "npm": 100}.items():
        (used / tool).mkdir()
        (used / tool / "package").write_bytes(bytes(size))
        (used / tool / "link").symlink_to(project)
    os.utime(old, (0, time.time() - 31 * 86400))
    caches.trim()
    assert [each.name for each in used.iterdir()] == ["npm"] and not old.exists() and (project / "mine").exists()


def test_two_changes_at_once_lose_neither(file):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: editing.add_rule(file, "deny", f"program{number}"), range(24)))
    assert len(file.read().rules) == 24
