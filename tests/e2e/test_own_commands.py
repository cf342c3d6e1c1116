"""/help, /status, /export and /file."""

import zipfile

import pytest

from rig.model import call, say, think
from rig.samples import png, rendered
from rig.world import KEY


def test_help_lists_the_menu_with_its_hints(thread):
    shown = rendered(thread.prompt("/help").text)
    assert all(f"/{name}" in shown for name in thread.menu()) and "<objective>" in shown


def test_status(thread):
    thread.prompt("hi")
    thread.prompt("/plan")
    shown = rendered(thread.prompt("/status").text)
    expected = [
        "deepseek-official/deepseek-flash",
        "Mode: plan",
        "workspace-write",
        "Goal: none",
        "of 1,000,000",
        "dsh 0.2.1",
    ]
    assert [part for part in expected if part not in shown] == [] and KEY not in shown


def test_export_writes_a_transcript(thread, model, work):
    model.script([think("Hmm."), call("write", file_path="a.py", content="x = 1\n")], [say("Done.")])
    thread.prompt("make __init__.py\n```\n你好")
    thread.prompt('/export "out/my notes.md"')
    shown = rendered((work / "out" / "my notes.md").read_text(encoding="utf-8"))
    assert all(part in shown for part in ["make __init__.py\n```\n你好", "Hmm.", "Write a.py", "+x = 1", "Done."])


def test_export_writes_the_log_for_a_zip_path(thread, work):
    thread.prompt("remember 7421")
    thread.prompt("/export log.ZIP")
    with zipfile.ZipFile(work / "log.ZIP") as archive:
        assert b"remember 7421" in archive.read("session.v4.jsonl")


def test_export_overwrites_nothing(thread, work):
    (work / "mine.zip").write_text("precious")
    assert "already exists" in thread.prompt("/export mine.zip").text
    assert "Give another path" in thread.prompt("/export mine.zip/below.md").text
    assert (work / "mine.zip").read_text() == "precious"
    thread.prompt("/export")
    thread.prompt("/export")
    assert len(list(work.glob("dsh-thread-*.md"))) == 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("quoted", ['"我的 notes.txt"', "'我的 notes.txt'", "“我的 notes.txt”"])
def test_file_attaches_text_as_it_is_saved(thread, model, work, encoding, quoted):
    (work / "我的 notes.txt").write_bytes("正文 BODY".encode(encoding))
    assert thread.prompt(f"/file {quoted} summarise").text == "pong"
    assert model.heard(">\n正文 BODY\n<") and model.heard('@"我的 notes.txt" summarise')


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (None, "no file"),
        (png(), "binary"),
        (b"text\0\0\0", "binary"),
        ("正文".encode("gbk"), "GBK"),
        (b"x" * 2**21, "1 MiB"),
    ],
    ids=["missing", "png", "nul", "gbk", "large"],
)
def test_file_refuses_with_the_reason(thread, model, work, data, reason):
    if data:
        (work / "thing").write_bytes(data)
    assert reason in thread.prompt("/file thing look").text and not model.requests
