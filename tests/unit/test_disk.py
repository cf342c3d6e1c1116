"""Replacing a file, and measuring and removing a folder that others have written in."""

import threading

from dsh_acp_commands.disk.atomic import write_atomically
from dsh_acp_commands.disk.trees import remove, size_of

from rig.platforms import needs_links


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
