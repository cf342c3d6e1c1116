"""/jobs, /usage, /rename, /model, /effort, /init, /review, /compact with a focus, and MCP prompts."""

from rig.client import eventually, pick
from rig.model import end_goal, escalate, filler, say, shell
from rig.samples import add_skill, stdio_server


def typed(thread):
    return [update["content"]["text"] for update in thread.reopened().replay.of("user_message_chunk")]


def test_jobs_lists_shows_and_stops_without_waking_the_model(thread, model):
    assert "no background jobs" in thread.prompt("/jobs").text
    model.script([shell("seq 5000; echo '```'; sleep 60", run_in_background=True)])
    thread.prompt("serve")
    assert eventually(lambda: "5000\n```\n````" in thread.prompt("/jobs 1").text)
    assert "no job 2" in thread.prompt("/jobs stop 2").text and "stops it" in thread.prompt("/jobs kill").text
    assert thread.prompt("/jobs stop 1").text.endswith("stopped")
    assert not eventually(lambda: len(model.requests) > 2, 1)
    thread.prompt("next")
    assert "The user stopped the background job" in model.last()


def test_usage_adds_up_and_survives_a_reopening(client, thread):
    for _ in range(3):
        thread.prompt("hi")
    text = client.reopen(thread, "session/resume").prompt("/usage").text
    assert "not cached: 3,600" in text and "Output: 120" in text and "Tools: 0" not in text and "account" not in text


def test_the_gauge_and_the_commands_agree_on_the_context_after_a_reopening(client, thread):
    live = thread.prompt("hi").of("usage_update")[-1]
    start = len(client.wire)
    reopened = client.reopen(thread, "session/resume")
    assert client.until(lambda: reopened.updates(start).of("usage_update")) == [live]
    for command in ("/status", "/usage"):
        assert f"{live['used']:,} of {live['size']:,} tokens" in reopened.prompt(command).text


def test_the_model_titles_a_thread_until_it_is_renamed(client, thread, model, work):
    model.title = "By the model"
    thread.prompt("hi")
    assert eventually(lambda: client.listed(cwd=str(work))[thread.id]["title"] == "By the model")
    assert "Usage" in thread.prompt("/rename").text
    assert thread.prompt("/rename 解析 *x*").of("session_info_update")[-1]["title"] == "解析 *x*"
    thread.prompt("more")
    assert client.listed(cwd=str(work))[thread.id]["title"] == "解析 *x*"


def test_model_and_effort_move_the_pickers(thread, model):
    assert (
        "deepseek-v4-pro" in thread.prompt("/model").text and "deepseek-v4-pro" in thread.prompt("/model v4-pro").text
    )
    assert "`max`" in thread.prompt("/effort").text and "no level" in thread.prompt("/effort huge").text
    thread.prompt("/model DeepSeek-V4-Pro"), thread.prompt("/effort MAX")
    assert (thread.value("model"), thread.value("reasoning_effort")) == (
        '["deepseek-official","deepseek-v4-pro"]',
        "max",
    )
    assert not model.requests


def test_model_says_when_it_has_moved_the_effort(thread):
    thread.prompt("/effort low")
    assert "effort" not in thread.prompt("/model deepseek-flash").text and thread.value("reasoning_effort") == "low"
    assert "effort is back at its default, `high`" in thread.prompt("/model deepseek-v4-pro").text
    assert thread.value("reasoning_effort") == "high" and "effort" not in thread.prompt("/model deepseek-flash").text


def test_init_review_and_a_focus_reach_the_model_and_replay_as_typed(thread, model):
    model.script(*[[say(filler(6000))]] * 2)
    lines = ["/init", "/review the locking", "/compact the schema"]
    *_, compacted = (thread.prompt(line).text for line in lines)
    assert model.heard("write AGENTS.md") and model.heard("git diff HEAD") and "above all: the schema" in model.last()
    assert "into a summary" in compacted and "~" not in compacted and typed(thread) == lines


def test_a_servers_prompt_is_a_command(client, model):
    thread = client.new(mcpServers=[stdio_server("My Tracker", MCP_DELAY="1")])
    assert "needs `issue`" in thread.prompt("/my-tracker:triage note=x").text and not model.requests
    thread.prompt('/my-tracker:triage "47 11" it\'s  urgent')
    assert model.heard("""TRIAGE {'issue': '47 11', 'note': "it's  urgent"}""") and "my-tracker:triage" in thread.menu()
    assert typed(thread)[-1] == '/my-tracker:triage "47 11" it\'s  urgent'


def test_mcp_brings_the_servers_prompts_up_to_date(client, work):
    (work / "old").touch()
    thread = client.new(mcpServers=[stdio_server("docs", MCP_PROMPTS=str(work))])
    assert eventually(lambda: "docs:old" in thread.menu())
    (work / "old").rename(work / "new")
    thread.prompt("/mcp")
    assert eventually(lambda: "docs:new" in thread.menu()) and "docs:old" not in thread.menu()


def test_a_later_command_yields_to_a_skill_and_help_groups_them(client, model, work):
    add_skill(work, "review")
    thread = client.new()
    thread.prompt("/review")
    assert model.heard("BODY_OF_review") and not model.heard("git diff HEAD")
    text = thread.prompt("/help").text
    assert text.index("**Changes**") < text.index("`/undo [") < text.index("**Skills**") < text.index("`/review")


def test_a_goals_reply_has_none_of_dshs_inner_terms(thread, model):
    model.script(*end_goal())
    text = thread.prompt("/goal finish").text
    assert text.startswith("The goal runs until") and "Activation" not in text


def test_one_command_is_allowed_in_one_folder(thread, model, work):
    (work / "sub").mkdir()
    thread.client.on_permission(pick("Run this exact command outside the sandbox, in this thread"))
    asked = []
    for line, more in [("ls", {}), ("ls", {"workdir": "."}), ("ls; ls", {}), ("ls", {"workdir": "sub"})]:
        model.script([shell(line, line, **escalate(), **more)])
        thread.prompt("go")
        asked.append(len(thread.permissions))
    assert asked == [1, 1, 2, 3] and "allow-command" in [
        option["optionId"] for option in thread.permissions[0]["options"]
    ]


def test_the_editor_can_set_the_title(client, thread):
    thread.prompt("hi")
    assert thread.request("session/set_title", title="我的") == {"title": "我的"}
    assert client.listed()[thread.id]["title"] == thread.updates().of("session_info_update")[-1]["title"] == "我的"
