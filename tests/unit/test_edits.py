"""An edit changes only the bytes that it names."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_acp_commands.buffers.text import BadEdit, edited, in_the_style_of, plain
from dsh_acp_commands.dsh.asks import Edit

lines = st.lists(st.sampled_from(["a", "文", " ", "\\1", ".*", "\n", "\r\n"])).map("".join)


@given(bom=st.sampled_from(["", "\ufeff"]), head=lines, middle=lines, tail=lines, new=lines)
def test_the_bytes_around_an_edit_stay(bom, head, middle, tail, new):
    raw = edited(f"{bom}{head}<{middle}>{tail}", Edit(old_string=plain(f"<{middle}>"), new_string=f"[{new}]"))
    assert raw.startswith(f"{bom}{head}[") and raw.endswith(f"]{tail}")
    assert plain(raw) == plain(f"{head}[{new}]{tail}")


@pytest.mark.parametrize(
    ("raw", "old", "new", "expected"),
    [
        ("a\r\nb\nc\r\n", "a\nb\nc", "a\nB\nc", "a\r\nB\nc\r\n"),
        ("a\r\nb\nc", "a\nb\nc", "a\nx\nb\nc", "a\r\nx\r\nb\nc"),
        ("a\nb\r\n", "b", "b\nx", "a\nb\r\nx\r\n"),
        ("a\r\nb", "b", "b\nx", "a\r\nb\r\nx"),
    ],
)
def test_kept_lines_keep_their_endings_and_new_ones_follow_their_neighbour(raw, old, new, expected):
    assert edited(raw, Edit(old_string=old, new_string=new)) == expected


def test_an_edit_must_match_once_unless_it_replaces_all():
    for old in ("a", "z"):
        with pytest.raises(BadEdit):
            edited("a a", Edit(old_string=old, new_string="b"))
    assert edited("a a", Edit(old_string="a", new_string="b", replace_all=True)) == "b b"


def test_a_whole_write_keeps_the_bom_and_crlf():
    assert in_the_style_of("\ufeffa\r\n", "b\nc\n") == "\ufeffb\r\nc\r\n"
