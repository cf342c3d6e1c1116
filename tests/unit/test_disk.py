"""Replacing a file, and measuring and removing a folder that others have written in."""

import os
import subprocess
import sys
import threading

from dsh_acp_commands.disk import owners
from dsh_acp_commands.disk.atomic import write_atomically
from dsh_acp_commands.disk.listing import listing
from dsh_acp_commands.disk.trees import remove, size_of

from rig.platforms import LINUX, needs_links, not_on_windows


def test_a_file_that_is_open_for_a_moment_is_replaced(tmp_path):
    (path := tmp_path / "a").write_text("old")
    closing = threading.Timer(0.15, path.open().close)
    closing.start()
    write_atomically(path, b"new")
    closing.join()
    assert path.read_text() == "new" and list(tmp_path.iterdir()) == [path]


def test_what_is_read_only_goes_too(tmp_path):
    (inner := tmp_path / "cache" / "inner").mkdir(parents=True)
    (inner / "a").touch(0o400)
    inner.chmod(0o500)
    remove(tmp_path / "cache")
    assert not list(tmp_path.iterdir())


@needs_links
def test_no_link_is_followed(tmp_path):
    for name in ("cache", "mine"):
        (tmp_path / name).mkdir()
    (tmp_path / "mine" / "a").write_bytes(bytes(100_000))
    (tmp_path / "cache" / "link").symlink_to(tmp_path / "mine")
    assert size_of(tmp_path / "cache") < 100_000 <= size_of(tmp_path / "mine")
    remove(tmp_path / "cache")
    assert [path.name for path in tmp_path.rglob("*")] == ["mine", "a"]


def test_a_process_is_still_known_after_the_clock_has_been_stepped():
    code = (
        "import time; time.time = lambda: 1e9\nfrom dsh_acp_commands.disk.owners import *\nprint(THIS_PROCESS, "
        "flush=True); input()"
    )
    code = code if LINUX else code.partition("\n")[2]  # Elsewhere the system keeps the time of a start as it was.
    with subprocess.Popen(
        [sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as other:
        assert owners.still_runs(name := other.stdout.readline().strip())
        other.communicate("\n")
    assert not owners.still_runs(name)


@not_on_windows("Windows lists names and facts in one step")
def test_a_file_that_goes_while_its_folder_is_listed_is_left_out(tmp_path, monkeypatch):
    (tmp_path / "stays").touch()
    monkeypatch.setattr(os, "listdir", lambda _: ["gone", "stays"])
    assert list(listing(str(tmp_path))) == ["stays"]
