"""/away: a goal that needs neither the editor nor an answer."""

import json
import sys

import pytest

from rig.buffers import WITH_FILES, Buffers
from rig.client import RpcError, eventually, kill, pick
from rig.model import call, end_goal, escalate, shell
from rig.nights import outcome_of, processes_of, report_in, running_until_released, threads_of
from rig.platforms import WINDOWS, WINE, needs_bash
from rig.project import files, put, repository
from rig.samples import resource, stdio_server

SLOWEST = 240 if WINE else 60


@pytest.fixture(autouse=True)
def _leaving_nothing(world):
    yield
    for client in world.clients:
        client.close()
    has_ended = eventually(lambda: not processes_of(world), SLOWEST)
    kill(processes_of(world))
    assert has_ended


def test_it_has_the_threads_settings_servers_and_attachments_and_is_shown_as_any_goal(world):
    thread = world.connect().new(mcpServers=[stdio_server("docs")])
    world.model.script([shell("touch made")], *end_goal())
    lines = "/model deepseek-v4-pro\n/check cat made\n/budget 1h\n/away build "
    turn = thread.prompt(lines, resource(world.work / "spec.md", "SPEC_BODY"))
    assert "Closing words." in turn.text and "`made`" in report_in(turn.text) and "no budget" not in turn.text
    assert world.model.requests[0]["model"] == "deepseek-v4-pro" and "mcp__docs__ping" in world.model.last("tools")
    assert world.model.heard("SPEC_BODY") and not turn.of("user_message_chunk")[1:]
    assert [card["status"] for card in turn.cards if card["title"] == "cat made"] == ["failed", "completed"]
    typed = thread.reopened().replay.words("user_message_chunk")
    assert "/goal" not in typed and "/budget 1h\n/away build" in typed


def test_it_outlives_a_killed_editor_and_another_window_watches_it_end_and_undoes_it(world):
    thread = world.open()
    _, release = running_until_released(world, thread, "/away fix the parser", *end_goal())
    kill(thread.client.family())
    assert threads_of(world)[0]["state"] == "working"
    morning = world.connect().reopen(thread)
    assert "running by itself:** fix the parser" in morning.replay.text
    assert "running by itself" in morning.prompt("/status").text
    with pytest.raises(RpcError, match="running by itself"):
        morning.prompt("a message takes nothing over unasked")
    request = morning.begin("/away")
    release()
    assert "2 files changed" in report_in(morning.finish(request).text)
    morning.prompt("/undo later")
    assert set(files(world.work)) == {"made"}


@pytest.mark.parametrize("how", ["stop", "terminal", "take-over"])
def test_it_can_be_stopped_and_goes_on_with_away_alone(world, how):
    thread = world.open()
    request, _ = running_until_released(world, thread, "/away fix it")
    if how == "stop":
        thread.cancel()
    elif how == "terminal":
        assert outcome_of(world, "--thread", thread.id, "/goal pause")["ok"]
    else:
        (other := world.connect()).on_permission(pick("take-over"))
        other.reopen(thread).prompt("/budget 1h")
    assert "Goal paused:** you stopped it." in thread.finish(request).text
    world.model.reset()
    world.model.script(*end_goal())
    assert "Goal complete" in thread.prompt("/away").text and "later" not in files(world.work)


def test_closing_the_thread_does_not_stop_it_and_the_users_command_hears_of_its_end(world):
    repository(world.work, {".gitignore": ".env\n"})
    put(world.work, {".env": "API_KEY=made-up-value-4471\n", "json.py": "raise SystemExit('from the project')"})
    told = world.root / "told"
    script = f"import json, sys; json.dump(json.load(sys.stdin), open({str(told)!r}, 'w'))"
    (program := world.root / "tell.py").write_text(script, encoding="utf-8")
    command = f"{'& ' * (sys.platform == 'win32')}'{sys.executable}' '{program}'"
    thread = world.open("--notify", command)
    refused = [shell("echo made-up-value-4471", **escalate())]
    _, release = running_until_released(world, thread, "/away fix it", refused, *end_goal())
    thread.request("session/close")
    release()
    assert eventually(lambda: told.exists() and told.stat().st_size, SLOWEST)
    result = json.loads(told.read_text(encoding="utf-8"))
    assert (result["sessionId"], result["outcome"]) == (thread.id, "unchecked") and "later" in result["changedFiles"]
    assert "secret withheld" in result["needsYou"][0] and "4471" not in json.dumps(result)


def test_a_command_that_fails_is_named_once_and_none_runs_after_stop(world):
    thread = world.open("--notify", "exit 3")
    request, _ = running_until_released(world, thread, "/goal one")
    thread.cancel()
    assert "--notify" not in thread.finish(request).text
    for line in ("/goal resume", "/goal two"):
        world.model.script(*end_goal())
        thread.prompt(line)
    thread.await_text("status 3")
    assert thread.updates().text.count("`--notify` command") == 1


def test_after_a_power_cut_it_is_idle_and_its_report_says_so(world):
    thread = world.open()
    running_until_released(world, thread, "/away fix it")
    kill(processes_of(world))
    assert eventually(lambda: not processes_of(world))
    assert [(each["state"], each["outcome"]) for each in threads_of(world)] == [("idle", "stopped")]
    morning = world.connect().reopen(thread)
    morning.await_text("Goal stopped:** it was cut off")
    assert "`made`" in report_in(morning.updates().text)


def test_it_waits_for_nobody_and_keeps_its_warnings(world):
    thread = world.connect().new(mcpServers=[{"name": "dead", "command": "no-such-server", "args": [], "env": []}])
    question = [call("ask_user_question", questions=[{"id": "q", "question": "Which database?"}])]
    world.model.script([shell("touch ../outside", **escalate())], question, *end_goal())
    report = report_in(thread.prompt("/away go").text)
    assert "../outside" in report and "Which database?" in report and not thread.permissions
    assert world.model.last().count("The user is away") == 2 and not (world.root / "outside").exists()
    assert "MCP server `dead`" in thread.reopened().replay.text


@needs_bash
def test_it_says_what_the_user_should_know_before_they_go(world):
    thread = world.open()
    thread.client.on_permission(pick("allow-command"))
    world.model.script([shell("sleep 300", run_in_background=True)], [shell("echo outside", **escalate())])
    thread.prompt("serve")
    thread.choose("permission", "danger-full-access")
    world.model.script(*end_goal())
    said = thread.prompt("/away go").text.partition("The goal runs")[0]
    assert all(each in said for each in ("no check", "no budget", "no sandbox", "`sleep 300`", "echo outside"))


def test_it_does_not_start_where_it_could_not_work(world):
    thread = world.open()
    assert "To start one" in thread.prompt("/away").text
    assert "does not look like an objective" in thread.prompt("/away clear").text
    thread.prompt("/check no-such-runner")
    assert "no-such-runner" in (said := thread.prompt("/away go").text) and "not started" in said
    thread.prompt("/check off")
    thread.prompt("/plan")
    assert "plan mode" in thread.prompt("/away go").text
    with pytest.raises(RpcError, match="login"):
        world.open(env={"DEEPSEEK_API_KEY": None}).prompt("/away go")
    assert not world.model.requests


def test_it_names_unsaved_text_in_a_file_that_the_thread_has_not_touched(world):
    repository(world.work, {"a.py": "x = 1\n", "b.py": "y = 1\n"})
    client = world.connect("--editor-files", "on", capabilities=WITH_FILES)
    Buffers(client).held[world.work / "a.py"] = "x = 2\n"
    world.model.script(*end_goal())
    assert "**unsaved text** in `a.py`." in client.new().prompt("/away go").text


IN_A_JOB = """import ctypes, sys
kernel = ctypes.windll.kernel32
assert kernel.AssignProcessToJobObject(kernel.CreateJobObjectW(None, None), ctypes.c_void_p(-1))
from dsh_acp_commands.cli.main import main
sys.exit(main())"""


@pytest.mark.skipif(not WINDOWS, reason="jobs are Windows' own")
def test_in_a_job_that_allows_no_breakaway_it_gives_the_line_for_a_terminal(world):
    thread = world.open(argv=[sys.executable, "-c", IN_A_JOB])
    said = thread.prompt("/away fix it").text
    assert f"run --thread {thread.id} '/goal fix it'" in said and not world.model.requests
