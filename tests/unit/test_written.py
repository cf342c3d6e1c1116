"""Command files, skills and imports, as people save them."""

from pathlib import Path

import pytest

from dsh_acp_commands.commands.written import imports
from dsh_acp_commands.commands.written.documents import parse
from dsh_acp_commands.commands.written.finding import Finder
from dsh_acp_commands.commands.written.placeholders import filled
from dsh_acp_commands.commands.written.running import for_the_model

from rig.platforms import needs_links

FILE = '---\ndescription: "修复: it"\nargument-hint: [a] [b]\nallowed-tools: Bash(*)\n---\nFix $1.\nNow.\n'


def save(path, text, **how):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, **{"encoding": "utf-8"} | how)


@pytest.mark.parametrize("how", [{}, {"newline": "\r\n"}, {"encoding": "utf-8-sig"}, {"encoding": "utf-16"}], ids=str)
def test_a_command_file_reads_the_same_however_it_was_saved(project, how):
    save(project / ".claude/commands/Git/Fix it.MD", FILE, **how)
    (found,) = Finder([str(project)]).find().files
    assert (found.name, found.document.body) == ("git:fix-it", "Fix $1.\nNow.")
    assert (found.document.fields["description"], found.document.fields["argument-hint"]) == ("修复: it", "[a] [b]")


def test_each_file_that_cannot_be_used_has_its_reason(project):
    save(project / ".agents/commands/gbk.md", FILE, encoding="gbk")
    save(project / ".agents/commands/huge.md", "x" * 300_000)
    save(project / ".agents/commands/empty.md", "---\ndescription: a\n---\n")
    found = Finder([str(project)]).find()
    reasons = {path.stem: reason for path, reason in found.unusable}
    assert not found.files and "UTF-8" in reasons["gbk"] and "KiB" in reasons["huge"] and "no text" in reasons["empty"]


@needs_links
def test_a_projects_link_does_not_reach_the_users_files(project):
    save(Path.home() / "secret", "private")
    (project / ".claude/commands").mkdir(parents=True)
    (project / ".claude/commands/leak.md").symlink_to(Path.home() / "secret")
    (project / "linked.md").symlink_to(Path.home() / "secret")
    save(project / "CLAUDE.md", "@linked.md")
    assert not Finder([str(project)]).find().files and not imports.imported([str(project)])[0]


@pytest.mark.parametrize(
    ("body", "argument", "result"),
    [
        ("Do $ARGUMENTS!", "a  $1 \\1", "Do a  $1 \\1!"),
        ("$2 then $1", '"a b" c', "c then a b"),
        ("$1 and $2.", "one", "one and $2."),
        (r"\$1 or $1M, awk `{print $1}`", "a", "\\$1 or $1M, awk `{print $1}`\n\na"),
        ('  ```sh\n  rm -r "build/$1" $0\n  ```\n$1', "a", '  ```sh\n  rm -r "build/$1" $0\n  ```\na'),
        ("---\nargument-hint: x\n---\n`git show $1`", "a", "`git show a`"),
        ("---\narguments:\n  - issue\n  - to\n---\n修复$issue, $to, $HOME", "1 b", "修复1, b, $HOME"),
        ("Pay $100 for $1", "it's more", "Pay $100 for it's\n\nmore"),
        ("$0, $ARGUMENTS[1]", "a b", "a, b"),
        ("No place", "C:\\a 'b", "No place\n\nC:\\a 'b"),
    ],
)
def test_arguments_are_filled_in_once_and_none_is_lost(body, argument, result):
    assert filled(parse(body), argument, "claude") == result.strip()


@pytest.mark.parametrize(
    ("dialect", "body", "argument", "result"),
    [
        ("opencode", "$1: $2", "a b c", "a: b c"),
        ("codex", "$FILE costs $$1, $TITLE", 'TITLE="a b" FILE=c', "c costs $1, a b"),
        ("claude", "kill $$ $1", "A=b", "kill $$ A=b"),
    ],
)
def test_each_agent_has_its_own_placeholders(dialect, body, argument, result):
    assert filled(parse(body), argument, dialect) == result


def test_every_agents_folders_are_read_and_a_readme_is_no_command(project):
    names = [
        ".claude/skills/a/SKILL.md",
        ".config/opencode/command/b.md",
        ".codex/prompts/c.md",
        ".codex/skills/d/SKILL.md",
    ]
    for name in [*names, ".claude/commands/README.md", ".claude/commands/README.zh-CN.md"]:
        save(Path.home() / name, "Body")
    save(project / ".opencode/skills/e/SKILL.md", "Body")
    assert sorted(each.name for each in Finder([str(project)]).find().files) == list("abcde")


def test_a_comment_does_not_give_the_model_a_manual_only_skill(project):
    for name, flag in [("manual", "true # by hand"), ("free", "false # true")]:
        save(
            project / f".claude/skills/{name}/SKILL.md",
            f"---\ndisable-model-invocation: {flag}\n---\n${{CLAUDE_SKILL_DIR}}",
        )
    (offered,) = filter(None, map(for_the_model, Finder([str(project)]).find().files))
    assert offered.content == str(project / ".claude/skills/free")


def test_imports_stay_in_the_project_and_within_their_bounds(project):
    save(Path.home() / "secret.md", "private")
    save(project / "CLAUDE.md", "见@docs/0.md。 @~/secret.md @../home/secret.md @big.md `@code.md` a@code.md @nobody")
    save(project / "code.md", "in-code")
    save(project / "big.md", "x" * 70_000)
    for level in range(7):
        save(project / f"docs/{level}.md", f"level-{level} @{level + 1}.md @0.md")
    text, unusable = imports.imported([str(project)])
    assert [text.count(f"level-{level}") for level in range(7)] == [1, 1, 1, 1, 1, 0, 0]
    assert "private" not in text and "in-code" not in text
    assert sorted(path.name for path, _ in unusable) == ["5.md", "big.md", "secret.md"]
