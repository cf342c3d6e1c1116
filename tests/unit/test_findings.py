import pytest

from dsh_acp_commands.linter.findings import findings_in, new_among

SHAPES = {
    "one line each": "src/a.js:{0}:5: {1}\n",
    "under the file's name": "/work/src/a.js\n  {0}:5  error  {1}  some-rule\n\n",
    "in brackets": "src\\a.js({0},5): error TS2304: {1}\n",
    "after an arrow": "E1 {1}\n --> src/a.js:{0}:5\n  |\n{0} | code\n  | ^\nhelp: Remove it\n\n",
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_finding_that_only_moved_is_not_new(shape):
    def found(*findings):
        output = "".join(SHAPES[shape].format(*each) for each in findings) + f"Found {len(findings)} errors.\n"
        return findings_in(output, ["src/a.js", "a.js"])

    before, now = found((1, "old")), found((1, "new"), (2, "old"))
    assert [(each.file, each.line) for each in new_among(now, before, lambda _: "", lambda _: "")] == [("src/a.js", 1)]


def test_of_two_like_findings_the_one_on_a_new_line_is_new():
    before, now = (findings_in(text, ["a"]) for text in ("a:1: long", "a:1: long\na:2: long"))
    (new,) = new_among(now, before, lambda each: ["stays", "added"][each.line - 1], lambda _: "stays")
    assert new.line == 2
