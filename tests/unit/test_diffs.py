"""The diffs of /export, /diff and what the model is told."""

from hypothesis import given
from hypothesis import strategies as st

from dsh_acp_commands.view.diffs import unified

LINES = st.lists(st.sampled_from(["a", "b", "-c", "+d", " "]), max_size=60)


@given(LINES, LINES, LINES)
def test_a_diff_turns_the_old_text_into_the_new(start, shared, end):
    was, now = [*start, *shared, *end], [*end, *shared, *start, "e"]
    patched, at = list(was), 0
    for line in unified("\n".join(was), "\n".join(now)).splitlines():
        if line.startswith("@@"):
            at = int(line.split()[2]) - 1
        elif line[0] == "-":
            assert patched.pop(at) == line[1:]
        else:
            patched[at : at + (line[0] == " ")] = [line[1:]]
            at += 1
    assert patched == now


def test_two_small_changes_in_a_long_file_are_two_small_hunks():
    old = "".join(f"line {number}\n" for number in range(5000))
    new = old.replace("line 3\n", "three\n").replace("line 4000\n", "")
    assert unified(old, new) == "@@ line 4 @@\n-line 3\n+three\n@@ line 4001 @@\n-line 4000"
