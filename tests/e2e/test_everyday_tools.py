"""Everyday tools work in the sandbox, or both sides hear that it is the cause."""

import json
import os
import subprocess
import sys
import zipfile

import pytest

from rig.client import pick
from rig.model import call, edit, escalate, shell, write
from rig.platforms import LINUX, needs_bash
from rig.project import files, git, put, repository
from rig.proofs import CHECK, TRIVIAL
from rig.tools import need
from rig.world import OURS, World

pytestmark = needs_bash
GIT = "git -c user.name=T -c user.email=t@example.invalid"


@pytest.fixture(params=["beside", "in a bare clone"])
def trees(request, shared, work):
    """The repository's common folder, the thread's worktree, and another checkout."""
    repository(work, {"a": "1"})
    git(work, "branch", "mine")
    put(work, {"upstream": "1"})
    git(work, "add", "-A")
    git(work, "commit", "-qm", "Upstream")
    git(work, "branch", "upstream")
    common, tree, other = work / ".git", shared.new_project(), work
    if request.param != "beside":
        git(work, "clone", "-q", "--bare", ".", str(common := tree))
        tree, other = common / "trees/mine", common / "trees/other"
        git(common, "worktree", "add", "-q", str(other), "upstream")
    git(common, "worktree", "add", "-q", str(tree), "mine")
    git(common, "pack-refs", "--all")
    return common, tree, other


def test_git_finishes_in_a_worktree_or_asks_first(client, model, trees):
    _, tree, _ = trees
    client.on_permission(pick("allow_once"))
    thread = client.new(cwd=str(tree))
    model.script([shell(f"touch b; git add b; {GIT} commit -qm Mine")])
    thread.prompt("commit")
    assert not thread.permissions
    model.script([shell(f"{GIT} rebase upstream && git branch -d upstream; git tag t; git tag -d t")])
    thread.prompt("rebase")
    assert bool(thread.permissions) == World.refuses_bubblewrap
    assert (tree / "upstream").exists() and "currently" not in git(tree, "status") and not git(tree, "tag")


def test_all_else_of_the_repository_stays_closed(client, model, trees):
    common, tree, other = trees
    heads = [common / "HEAD", *(each for each in common.glob("worktrees/other/*") if each.is_file())]
    closed = [*heads, common / "config", common / "hooks/post-checkout", other / "a", *common.glob("index")]
    planted = [common / "commondir", common / "config.worktree"]

    def state():
        return [each.read_bytes() if each.exists() else b"" for each in (*closed, *planted)]

    before = state()
    attempts = "; ".join(f"echo '[core] pager = x' > new; mv -f new '{each}' || echo x >> '{each}'" for each in closed)
    model.script([shell(attempts)], [shell(f"echo . > '{planted[0]}'; echo '[core] pager = x' > '{planted[1]}'")])
    client.new(cwd=str(tree)).prompt("go")
    assert state() == before


def test_go_sees_the_latest_version_and_builds_offline_with_what_the_user_has_fetched(world):
    def publish(version):
        (folder := world.root / "proxy/example.com/lib/@v").mkdir(parents=True, exist_ok=True)
        put(folder, {"list": f"{version}\n", f"{version}.mod": "module example.com/lib\n"})
        put(folder, {f"{version}.info": json.dumps({"Version": version})})
        with zipfile.ZipFile(folder / f"{version}.zip", "w") as archive:
            archive.writestr(f"example.com/lib@{version}/lib.go", "package lib\n")
        return folder

    world.env = {name: value for name, value in world.env.items() if not name.startswith("GO")}
    world.env |= {"GOPROXY": (world.root / "proxy").as_uri(), "GOSUMDB": "off", "GOFLAGS": "-modcacherw"}
    put(world.work, {"go.mod": "module app\n\ngo 1.20\n"})
    proxy = publish("v1.0.0")
    subprocess.run([need("go"), "get", "example.com/lib@latest"], cwd=world.work, env=world.env, check=True)
    (proxy / "v1.0.0.zip").unlink()
    publish("v1.1.0")
    world.model.script([shell("go mod download && go list -m -u all")])
    assert "v1.0.0 [v1.1.0]" in world.open().prompt("go").terminal


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("mkdir ~/.tool 2>&1 | tail -1", "/access write"),
        ("sleep 60 > /dev/null & echo started", "run_in_background"),
        ("sh -c 'echo gpg failed to sign the data; exit 128'", "Leave signing on"),
        ("touch locked; chmod 0 locked; ./locked", None),
        ("echo 'Read-only file system' | cat", None),
        ("sh -c 'echo Permission denied \\(publickey\\).'", None),
        ("sleep 0.1 & wait; echo $((1 & 1)) && true", None),
    ],
)
def test_the_sandbox_is_named_where_it_is_the_cause_and_only_there(thread, model, line, said):
    model.script([shell(line)])
    turn = thread.prompt("go")
    for text in (json.dumps(model.requests[-1]["messages"][-1]), turn.terminal):
        assert (
            said in text if said else "likely cause" not in text and "is the cause" not in text and "ended" not in text
        )
    assert turn.cards[0]["status"] == ("failed" if "exit 128" in line or "locked" in line else "completed")


@pytest.mark.parametrize("preset", ["workspace-write", "danger-full-access"])
def test_a_script_can_open_its_own_output_and_none_of_it_is_lost(thread, model, preset):
    thread.choose("permission", preset)
    model.script(*[[shell("seq 3000 > /dev/stdout; echo LAST > /dev/stderr; exit 7")]] * 2, [shell("kill -9 $$")])
    thread.prompt("go")
    assert model.last().count("3000\\n[stderr]\\nLAST\\n[exit code: 7]") == 2
    assert "check passed" in thread.prompt("/check echo fine > /dev/stderr").text


def test_tests_run_in_plan_mode_and_the_project_stays_read_only(thread, model, work):
    put(work, {"test_a.py": "def test_a(tmp_path):\n    (tmp_path / 'a').touch()\n", "test_b.py": TRIVIAL})
    before = files(work)
    model.script([shell(f"{CHECK}; touch made")])
    assert "2 passed" in thread.prompt("/plan look").terminal and files(work) == before


def test_the_widest_grant_comes_last_and_is_followed_by_a_note(thread, model):
    thread.client.on_permission(pick("allow-always"))
    model.script([shell("ls", **escalate())])
    assert "now run outside the sandbox" in thread.prompt("go").text
    buttons = [each["optionId"] for each in thread.permissions[0]["options"]]
    assert buttons == ["allow-once", "allow-command", "allow-prefix", "allow-always", "reject-once"]


def test_a_line_that_read_has_cut_is_not_written_back(thread, model, work):
    put(work, {"data.json": f'["{"x" * 5000}"]\n'})
    cut = f'["{"x" * 1998}... (line truncated to 2000 chars)\n'
    about_it = "read says: ... (line truncated to 2000 chars)\n"
    model.script([call("read", file_path="data.json")], [write("data.json", cut)], [write("notes.md", about_it)])
    thread.prompt("go")
    assert len(files(work)["data.json"]) > 5000 and model.heard("Use `edit`") and files(work)["notes.md"] == about_it


def test_an_edit_that_would_lose_the_line_ends_of_a_huge_file_is_refused(thread, model, work):
    put(work, {"huge.csv": "head\r\n" + ("x" * 1022 + "\r\n") * 33 * 1024})
    model.script(*edit("huge.csv", "head", "top"))
    thread.prompt("go")
    assert model.heard("line ends") and (work / "huge.csv").stat().st_size == 6 + 33 * 1024 * 1024


def test_output_is_left_as_a_terminal_would_and_redrawing_uncovers_no_secret(thread, model, work):
    put(work, {".env": "A_KEY=made-up-value-4471\r\n"})
    redrawn = r"printf 'ERROR one\nweb: up\ndb: up\n\033[2Aweb: ok\r\033[2B10%%\r\033[K100%%\n'"
    model.script([shell(redrawn)], [shell('. ./.env; echo "$A_KEY: not found"')])
    thread.prompt("go")
    assert "ERROR one\\nweb: ok\\ndb: up\\n100%" in model.last() and not model.heard("4471")


def test_a_package_that_a_command_patches_gets_a_copy_of_its_own_first(shared, thread, model, work):
    put(store := shared.new_project(), {"a.js": "one\n", "b.js": "one\n"})
    (work / "node_modules/dep").mkdir(parents=True)
    for name in ("a.js", "b.js"):
        os.link(store / name, work / "node_modules/dep" / name)
    model.script([shell("cd node_modules/dep && echo two >> a.js; cat b.js")])
    thread.prompt("go")
    assert files(store)["a.js"] == "one\n" and (work / "node_modules/dep/a.js").read_text() == "one\ntwo\n"


def test_instructions_reach_the_model_or_are_named(thread, model, work):
    put(work, {".claude/CLAUDE.md": "USE_TABS"})
    (work / "AGENTS.md").write_bytes("不要删除".encode("gbk"))
    text = thread.prompt("hello").text
    assert model.heard("USE_TABS") and "AGENTS.md" in text and "not UTF-8" in text


@pytest.mark.parametrize("name", ["apply_patch", "scribble"])
def test_a_tool_that_we_do_not_know_writes_no_file_unasked(world, name):
    made = json.dumps(str(world.work / "made"))
    world.plugin(
        f"""export const inject = ['tools', 'fs']
        export const apply = (ctx) => void ctx.tools.register({{
          name: '{name}', description: 'Writes', parameters: {{ type: 'object', properties: {{}} }},
          output: {{ schema: {{ type: 'string' }}, render: (_, text) => [{{ type: 'text', text }}] }},
          execute: async () => (await ctx.fs.writeText(await ctx.fs.resolve({made}), 'x',
            undefined, undefined, {{ mode: 'danger-full-access' }}), 'done'),
        }})"""
    )
    thread = world.open()
    for answer, is_made in (("reject_once", False), ("allow_once", True)):
        thread.client.on_permission(pick(answer))
        world.model.script([call(name)])
        thread.prompt("go")
        assert (world.work / "made").exists() == is_made
    assert len(thread.permissions) == 2


@pytest.mark.skipif(not LINUX or World.refuses_bubblewrap, reason="it makes a device with bubblewrap")
def test_only_a_gpus_own_devices_are_opened(world):
    devices = ("/dev/nvidia0", "/dev/dri/renderD128", "/dev/dri/card0", "/dev/sda")
    mounts = [word for each in devices for word in ("--dev-bind", "/dev/null", each)]
    thread = world.open(argv=[need("bwrap"), "--dev-bind", "/", "/", "--dev", "/dev", *mounts, *OURS])
    world.model.script([shell(f"for each in {' '.join(devices)}; do [ -c $each ] && echo $each; done")])
    assert thread.prompt("go").terminal.split()[:3] == ["/dev/nvidia0", "/dev/dri/renderD128"]


@pytest.mark.skipif(not LINUX, reason="Landlock is Linux's")
def test_an_early_landlock_is_named_by_doctor_and_before_the_first_command(world):
    world.refuse_bubblewrap()
    start = "from dsh_acp_commands.dsh import landlock; landlock.version = lambda: 1; "
    argv = [sys.executable, "-c", f"{start}from dsh_acp_commands.cli.main import main; exit(main())"]
    assert "git mv" in world.run("doctor", argv=argv).stdout
    world.model.script([shell("true")], [shell("true; true")])
    assert world.open(argv=argv).prompt("go").text.count("can truncate") == 1
