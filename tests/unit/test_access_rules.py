"""What the rules say of a command line."""

import shutil
import subprocess

import pytest
from hypothesis import event, given, settings
from hypothesis import strategies as st

from dsh_acp_commands.access.coverage import Coverage
from dsh_acp_commands.access.judging import objection_to
from dsh_acp_commands.access.rules import Access, Rule

from rig.platforms import needs_bash

FULL = "danger-full-access"


def rules(**lines):
    return Access(rules=[Rule(kind=kind, words=each.split()) for kind, some in lines.items() for each in some])


def verdict(line, access=None, *, powershell=False, level=FULL, with_defaults=True):
    access = access or Access()
    found = objection_to(line, access, ["/srv/app"], powershell=powershell, with_defaults=with_defaults)
    return found.kind if found else "allow" if Coverage(access, level, powershell).covers(line) else None


def offered(line, level=FULL, **more):
    return Coverage(Access(), level, powershell=False, **more).rule_to_offer(line)


@pytest.mark.parametrize(
    "line", ["git push", "git  push origin 'a b' \"c\"", "git push && make docs | make docs", "git push\ngit push 主线"]
)
def test_an_allow_rule_covers_plain_commands(line):
    assert verdict(line, rules(allow=["git push", "make docs"])) == "allow"


@pytest.mark.parametrize(
    "line",
    [
        *("git pushx", "git pull", "./git push", "X=1 git push", "git push; id", "git push & id", "git push\nid"),
        *("git push $(id)", "git push `id`", 'git push "$(id)"', "git push <(id)", "git push $X", "git push > f"),
        *("git push <<< x", "(git push)", "git push 'open", "git push \\\n; id", "git push #\nid", "git push\rid", ""),
        "git push " + "a" * 100_000,
    ],
    ids=lambda line: repr(line[:20]),
)
def test_an_allow_rule_covers_nothing_else(line):
    assert verdict(line, rules(allow=["git push"])) is None


@pytest.mark.parametrize(
    ("line", "covered"),
    [("git push origin 'a b'", True), ("git push C:\\a\\b", True)]
    + [(f"git push {rest}", False) for rest in ("; id", "| id", "&& git push", "$(id)", "(id)", "@x", "\nid", "‘;id")],
)
def test_in_powershell_it_covers_one_plain_command(line, covered):
    assert (verdict(line, rules(allow=["git push"]), powershell=True) == "allow") == covered


_PIECES = [
    *(
        "ok",
        "ok",
        "ok",
        "evil",
        " ",
        " ",
        " ",
        "a",
        "-x",
        "=",
        "*",
        "~",
        "é",
        "'a b'",
        '"c"',
        " && ok",
        "; ok",
        " | ok",
    ),
    *"\n\t\r\v\f\xa0\u2028;&|()<>{}[]$`\\'\"#!",
    *("$(evil)", "`evil`", "\\\n", "$'", "${", "<<", "||", "X=", "';evil;'", '";evil;"', "\nevil", "'\"'", '"\'"'),
]


@needs_bash
def test_no_line_that_a_rule_covers_starts_another_program_in_bash(tmp_path):
    """With no PATH, bash names every program that it would start. `ok` alone is allowed."""
    covered = set()

    @settings(max_examples=3000)
    @given(st.lists(st.sampled_from(_PIECES), max_size=6).map(lambda pieces: "ok " + "".join(pieces)))
    def collect(line):
        if verdict(line, rules(allow=["ok"])) == "allow":
            event("covered")
            covered.add(line)

    collect()
    (folder := tmp_path / "empty").mkdir()
    script = f"""command_not_found_handle() {{ printf '%s\\n' "$1" >> '{tmp_path}/started'; }}
        PATH=/nowhere; while IFS= read -r -d '' line; do (eval "$line") < /dev/null; done"""
    lines = "".join(f"{line}\0" for line in covered).encode()
    subprocess.run([shutil.which("bash"), "-c", script], input=lines, cwd=folder, check=True)
    started = (tmp_path / "started").read_text(encoding="utf-8").split("\n")[:-1]
    assert len(started) >= len(covered) > 100
    assert set(started) == {"ok"} and not list(folder.iterdir())


@pytest.mark.parametrize(
    "line",
    [
        *("npm publish", "cd a && npm publish --tag x", "echo $(npm publish)", "X=1 /usr/bin/npm 'publish'"),
        *("sudo -u a npm publish", "bash -c 'npm publish'", "if true; then npm publish; fi", "npm publish; ("),
    ],
)
def test_deny_finds_its_command_anywhere_and_beats_the_other_rules(line):
    assert verdict(line, rules(allow=["npm", "cd"], ask=["npm"], deny=["npm publish"]), with_defaults=False) == "deny"


def test_ask_beats_allow_and_a_mention_is_no_command():
    assert verdict("git push", rules(allow=["git"], ask=["git push"])) == "ask"
    assert verdict("git -C sub push", rules(ask=["git push"])) == "ask"
    assert verdict("echo 'git push'", rules(ask=["git push"])) is None
    assert verdict("dir; NPM.cmd Publish", rules(deny=["npm publish"]), powershell=True) == "deny"


@pytest.mark.parametrize(
    "line",
    [
        *("rm -rf .git", "rm -r -f ./sub/.git/", "rm -rf .*", "find . -name .git -delete", "git clean -fdx"),
        *("git clean -X -f", "git push -f", "git push origin +main", "git push --force-with-lease", "git stash drop"),
        *("mv .git /tmp/old", "mv -f ./.git/ x", "git update-ref -d refs/heads/main"),
        *("git stash clear", "git branch -D a", "git branch --delete --force a", "rm -rf {.git,.github}"),
        *("find . -name .git -type d -prune -exec rm -rf {} +", "find . -mindepth 1 -delete", "find -type f -delete"),
        *("find . -name .git -print0 | xargs -0 rm -rf", "ls -A | xargs rm -rf", "rm -rf /srv/app/", 'rm -rf "$PWD"'),
        *("bash -euo pipefail -c 'git clean -fdx'", "sh -ec 'rm -rf .git'", r"find a -exec git clean -fdx \;"),
        *("rm -rf .git/objects", "rm -rf .git/refs/*", "cd .git && rm -rf *", "busybox rm -rf .git"),
        *("bash <<'EOF'\ncd a\nrm -rf .git\nEOF", "cat <<EOF | sh -e\ngit push -f\nEOF", "echo 'rm -rf .git' | sh"),
        *("pnpm --filter a publish", "npm -w a publish", "yarn workspace a npm publish", "cargo +nightly publish"),
        *(
            "npm publish",
            "python -m twine upload dist/*",
            "cargo publish",
            "git push origin :a",
            "git push -d origin a",
        ),
    ],
)
def test_what_undo_cannot_reverse_asks_first_unless_there_is_no_sandbox(line):
    assert verdict(line, rules(allow=["git", "rm"])) == "ask"
    assert verdict(line, with_defaults=False) is None


@pytest.mark.parametrize(
    "line",
    [
        *("rm .gitignore", "rm -rf * .github", "git clean -fd", "git clean -nx", "git push a b:c", "git branch -d a"),
        *("mv saved .git", "mv .gitignore old", "git update-ref -d refs/original/a"),
        *("rm -rf build", "find . -name '*.pyc' -delete", "find build -delete", "npm publish --dry-run", "rm -rf ./*"),
        *("find . -name __pycache__ -prune -exec rm -rf {} +", "find . -name '*.o' | xargs rm", "find . -name .git"),
        *("rm .git/index.lock", "rm .git/refs/heads/a.lock", "cd .git && rm index.lock", "npm run publish-docs"),
        *("cat > a.md <<EOF\nrm -rf .git\nEOF", "echo 'git push -f'; bash build.sh"),
        *("find . -path ./.git -prune -o -name '*.tmp' -exec rm {} +", "find . -type d -empty -delete"),
    ],
)
def test_everyday_commands_do_not(line):
    assert verdict(line) is None


def test_a_default_can_be_removed():
    assert verdict("git stash drop", Access(removed_defaults=["drop-stash"])) is None


def test_a_rule_from_an_approval_grants_only_that_level():
    access = Access(rules=[offered("git push origin", "workspace-write")])
    assert verdict("git push x", access, level="workspace-write") == "allow"
    assert verdict("git push x", access, level=FULL) is None


@pytest.mark.parametrize(
    "line",
    [
        *("bash x", "python3.12 a.py", "node a", "env git push", "uv run a", "npm run a", "npx a", "./deploy now"),
        *(
            "make",
            "xargs rm",
            "git -c a=b push",
            "git config a b",
            "git push && curl a",
            "git push > f",
            "Python.exe a",
            "npm test",
            "pip install a",
            "git commit",
            "cargo build",
            "git fetch --upload-pack=a",
        ),
    ],
)
def test_no_prefix_is_offered_for_what_would_run_anything(line):
    assert offered(line) is None


@pytest.mark.parametrize(
    "line",
    [
        *(
            "git fetch --upload-pack=a .",
            "git fetch --upl a",
            "git push --receive-p=a",
            "git push --exec=a",
            "git fetch *",
        ),
        *("git fetch 'ext::sh a'", "git -c core.sshCommand=a fetch", "git clone -u a b", "tar -I a", "rsync -ae a b c"),
    ],
)
def test_no_rule_covers_an_option_that_names_a_program(line):
    assert verdict(line, rules(allow=["git", "tar", "rsync"])) is None


def test_a_rule_covers_joined_outputs_and_everyday_options():
    assert verdict("git push -u origin HEAD --tags 2>&1 && git fetch -p 2>&1", rules(allow=["git"])) == "allow"


def test_only_a_typed_rule_covers_a_git_that_would_run_the_projects_files():
    assert offered("git push", git_runs_project_files=True) is None
    for access, covers in ((Access(rules=[offered("git push")]), False), (rules(allow=["git push"]), True)):
        assert Coverage(access, FULL, powershell=False, git_runs_project_files=True).covers("git push") == covers
