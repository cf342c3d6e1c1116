"""Work outlasts a model or a provider that misbehaves, and stops when it gets nowhere."""

import contextlib
import itertools
import json
import os
import random
import re

import pytest

from rig.chat import Chat
from rig.client import RpcError
from rig.model import broken, call, delegating, drop, end_goal, escalate, filler, refuse, say, shell, stop, think, write
from rig.platforms import needs_quick_commands
from rig.project import files, put
from rig.samples import add_skill
from rig.world import impatient

AS_TEXT = '<｜DSML｜tool_calls>\n<｜DSML｜invoke name="write">'
FLAWS = {
    "not valid JSON": [write("early", "x"), broken("write", '{"file_path": "a", "content": "say "hi""}')],
    "connection broke": [write("early", "x"), drop()],
    "written as text": [say("Saving.", AS_TEXT)],
    "only reasoning": [think("I should write it.")],
}
CUT_CALL = [broken("write", '{"file_path": "a", "content": "fir'), stop("max_tokens")]
# dsh repeats no request whose server asks for so long a pause, so each of these reaches us at once.
RATE_LIMITED = [refuse(429, "Slow down", retry_after=600)]


@pytest.fixture
def hasty(shared, lend):
    """dsh's own tries are off, and our pauses are short."""
    flags = shared.patch_flags({"id": "llm-retry", "disabled": True})
    return lend(*flags, argv=impatient(FIRST_PAUSE=0.05, LONGEST_PAUSE=0.2, OUTAGE=3)).new()


@pytest.mark.parametrize("heard", FLAWS)
def test_a_flawed_reply_is_tried_again_and_the_model_hears_why(thread, model, work, heard):
    model.script(FLAWS[heard], [write("a", "whole")])
    turn = thread.prompt("write it")
    assert files(work) == {"a": "whole"} and heard in model.last() and turn.text.count("**Retry 1 of 3.**") == 1
    assert "**Retry 1 of 3.**" in thread.reopened().replay.text


@pytest.mark.parametrize("heard", FLAWS)
def test_the_tries_are_bounded(thread, model, work, heard):
    model.default = FLAWS[heard]
    with contextlib.suppress(RpcError):
        thread.prompt("write it")
    assert len(model.requests) == 4 and not files(work)
    assert "more tries" in thread.updates().text or "Error" in thread.updates().text


def test_a_reply_that_only_quotes_a_call_is_left_alone(thread, model):
    model.script([say(f"The format is:\n```\n{AS_TEXT}\n```")])
    assert "Retry" not in thread.prompt("explain").text and len(model.requests) == 1


@pytest.mark.parametrize(
    ("reply", "requests"),
    [
        ('{"name": "read", "arguments": {"file_path": "a"}}', 2),
        ('```json\n{"name": "read", "parameters": {"file_path": "a"}}\n```\n', 2),
        ('{"name": "get_weather", "arguments": {"city": "Oslo"}}', 1),
        ('{"name": "read", "version": "1.0.0"}', 1),
        ('A call looks like {"name": "read", "arguments": {}}', 1),
        ("null", 1),
    ],
)
def test_a_reply_that_is_only_the_json_of_a_call_is_tried_again(thread, model, reply, requests):
    model.script([say(reply)])
    thread.prompt("read it")
    assert len(model.requests) == requests


def test_a_gateways_cut_arguments_are_not_completed_by_guessing(world):
    world.needs = ["providers"]
    with Chat() as chat:
        world.env["KEY"] = "scripted"
        world.patch({"id": "llm-pi-ai", "config": {"providers": {"gateway": chat.provider(apiKeyEnv="KEY")}}})
        thread = world.open("--provider", "gateway")
        for name, raw in [("cut", '"first'), ("whole", '"a bare\nline break"}')]:
            chat.calls = [("write", f'{{"file_path": "{name}", "content": {raw}')]
            thread.prompt("write it")
        assert list(files(world.work)) == ["whole"]
        assert "no price" in thread.prompt("/budget $2").text and "not known" in thread.prompt("/usage").text


def test_a_plain_prompt_ends_at_the_output_limit_and_the_model_hears_of_its_cut_call(thread, model):
    model.script(CUT_CALL)
    assert thread.prompt("write it").stop == "max_tokens"
    thread.prompt("go on")
    assert "was cut off at the output limit" in model.last()


def test_a_goal_goes_on_after_the_output_limit_but_not_for_ever(thread, model):
    cut_text = [say("KEPT_WORDS"), stop("max_tokens")]
    model.script(cut_text, CUT_CALL, *end_goal())
    assert "Goal complete" in thread.prompt("/goal write").text and "KEPT_WORDS" in model.last()
    model.reset()
    model.default = cut_text
    assert "Goal stopped" in thread.prompt("/goal write more").text and len(model.requests) == 4


def test_a_goal_waits_out_an_outage_up_to_a_limit_and_a_plain_prompt_does_not(hasty, model):
    down = [refuse(503, "Down")]
    model.script(*[down] * 5, *end_goal())
    assert (text := hasty.prompt("/goal finish").text).count("**Retry in") == 5 and "Goal complete" in text
    for line, fewest, most in [("hello", 1, 1), ("/goal try once more", 5, 20)]:
        model.reset()
        model.default = down
        with pytest.raises(RpcError, match="Down"):
            hasty.prompt(line)
        assert fewest <= len(model.requests) <= most


@pytest.mark.parametrize("status", [400, 401, 402, 404])
def test_a_refusal_is_never_tried_again(hasty, model, status):
    model.default = [refuse(status, "No")]
    with pytest.raises(RpcError) as refused:
        hasty.prompt("/goal finish")
    assert len(model.requests) == 1 and ("/undo" in refused.value.message) == (status == 400)


def test_a_users_own_retry_policy_is_honoured(shared, lend, model):
    policy = {"id": "llm-deepseek", "config": {"retryPolicy": {"mode": "normal", "maxRetries": 0}}}
    thread, model.default = lend(*shared.patch_flags(policy)).new(), [refuse(503, "Down")]
    with pytest.raises(RpcError):
        thread.prompt("/goal finish")
    assert len(model.requests) == 1


@pytest.mark.parametrize("ending", ["stop", "budget"])
def test_stop_and_a_budget_of_time_end_a_wait(thread, model, ending):
    thread.prompt("/budget 2s" if ending == "budget" else "/budget off")
    model.default = RATE_LIMITED
    request = thread.begin("/goal finish")
    thread.await_text("**Retry in 10 min**")
    if ending == "stop":
        thread.cancel()
    thread.client.finish(request, 20)
    assert "Goal paused" in thread.updates().text and len(model.requests) == 1


def test_failed_tries_count_against_the_budget(thread, model):
    thread.prompt("/budget 2k")
    model.default = FLAWS["connection broke"]
    assert "spent its budget" in thread.prompt("/goal finish").text and len(model.requests) == 1


def test_a_budget_of_time_ends_the_wait_for_an_approval_which_then_grants_nothing(thread, model, work):
    thread.client.on_permission(lambda _: None)
    thread.prompt("/budget 2s")
    model.script([shell("touch ran", **escalate())])
    assert "spent its budget" in thread.prompt("/goal finish").text
    asked = [each for each in thread.client.wire if each.get("method") == "session/request_permission"][-1]
    thread.client.send({"id": asked["id"], "result": {"outcome": {"outcome": "selected", "optionId": "allow-once"}}})
    thread.prompt("hello")
    assert not files(work)


def test_half_an_emoji_never_reaches_the_provider(thread, model, work):
    put(work, {"chat.json": "[" + "😀" * 1500})
    model.script([say("Half \ud83d"), call("read", file_path="chat.json")])
    thread.prompt("read \ude00")
    assert not re.search("[\ud800-\udfff]", model.last()) and "😀" in model.last()


@pytest.mark.parametrize("more", [escalate("workspace-write") | {"justification": ""}, {"justification": "Why not"}])
def test_a_call_that_asks_for_no_more_access_just_runs(thread, model, work, more):
    model.script([write("a", "x", **more), shell("touch b", **more)])
    thread.prompt("go")
    assert set(files(work)) == {"a", "b"} and not thread.permissions


@pytest.mark.parametrize(("names", "requests"), [("a", 12), ("ab", 24), ("abcde", 28)])
def test_a_model_that_repeats_itself_is_stopped_until_the_next_message(thread, model, names, requests):
    model.default = lambda _: [call("read", file_path=names[len(model.requests) % len(names)])]
    assert "`read a`" in thread.prompt("go").text and len(model.requests) == requests
    assert "was stopped" in thread.prompt("again").text and len(model.requests) == 2 * requests
    assert "You were stopped" in model.last()


def test_a_goal_that_repeats_itself_is_paused_and_only_the_user_can_resume_it(thread, model):
    model.default = lambda _: [call("read", file_path="absent")]
    assert "**Goal paused:** the model kept repeating `read absent`" in thread.prompt("/goal go").text
    assert "Goal paused" in thread.prompt("/goal resume").text and len(model.requests) == 24
    model.script([say("Fine.")])
    thread.prompt("go on")
    assert "typing /goal resume" in model.last()


def test_a_subagent_that_repeats_itself_is_stopped(thread, model):
    model.default = delegating(*[call("read", file_path="absent")] * 40)
    assert "**A subagent was stopped**" in thread.prompt("delegate").text and len(model.requests) < 20


def test_polling_a_job_is_no_loop(thread, model):
    model.script(
        [shell("sleep 60", run_in_background=True)], *[[call("job_list")] for _ in range(15)], [say("Enough.")]
    )
    assert "Enough." in thread.prompt("wait").text


def test_a_goal_that_only_talks_pauses_and_shows_what_it_waits_for(thread, model):
    model.script([say("One.")], [say("Two.")], [call("glob", pattern="*")])
    model.default = [say("Which database?")]
    text = thread.prompt("/goal migrate").text
    assert "Goal round 7" in text and "Goal round 8" not in text and "It last said: “Which database?”" in text


def test_the_model_is_told_when_it_may_report_that_it_is_blocked(thread, model):
    thread.prompt("/check exit 1")
    thread.prompt("/goal finish")
    assert "blocked from round 3 on" in model.last()


def test_plan_mode_leaves_the_start_of_the_request_as_it_was(thread, model):
    thread.prompt("/model deepseek-v4-pro")
    for line in ("hi", "/plan", "and now", "/plan off", "and then"):
        thread.prompt(line)
    for before, after in itertools.pairwise(model.requests):
        assert (after["system"], after["messages"][: len(before["messages"])]) == (before["system"], before["messages"])
    assert "exit_plan_mode" in json.dumps(model.requests[1]["messages"][-1])


def test_the_skill_and_the_open_to_dos_outlive_a_summary_and_a_reopening(client, model, work):
    add_skill(work, "ship")
    todos = [{"content": "OPEN_TASK", "status": "pending"}, {"content": "DONE_TASK", "status": "completed"}]
    model.script([call("skill", name="ship"), call("todo_write", todos=todos)], [say(filler(6000))])
    (thread := client.new()).prompt("go")
    for line in ("more", "/compact"):
        thread.prompt(line)
    thread = thread.reopened()
    for line in ("go on", "and on"):
        thread.prompt(line)
    assert [model.last().count(text) for text in ("BODY_OF_ship", "OPEN_TASK", "DONE_TASK")] == [1, 1, 0]


def test_a_summary_that_fails_is_not_asked_for_at_every_step(shared, lend, model, work):
    row = {"id": "compaction-basic", "config": {"thresholdRatio": 0.002, "retainTokens": 100}}
    steps = iter(range(14))

    def reply(request):
        if "compaction engine" in json.dumps(request["messages"][-1]):
            return [refuse(400, "No summary")]
        return [say("Done.") if (step := next(steps, None)) is None else write(str(step), "word " * 500)]

    model.default = reply
    lend(*shared.patch_flags(row)).new().prompt("go")
    assert len(files(work)) == 14 and 1 <= len(model.requests) - 15 <= 3


@needs_quick_commands
def test_a_goal_outlasts_a_fault_on_one_request_in_five(hasty, model, work):
    """GOAL_STEPS and RANDOM_SEED change the run."""
    dice, count = random.Random(os.environ.get("RANDOM_SEED", 1)), int(os.environ.get("GOAL_STEPS", 200))
    steps, met = [*([shell(f"echo {number} >> ran")] for number in range(count)), *end_goal()], []
    faults = [
        lambda step: [*step, broken("write", '{"file_path": ')],
        lambda step: [*step, drop()],
        lambda step: [*step, *CUT_CALL],
        *(lambda _, fault=fault: fault for fault in (FLAWS["written as text"], FLAWS["only reasoning"])),
        *(lambda _, status=status: [refuse(status, "Not now")] for status in (429, 503)),
        lambda _: [say("On and on"), stop("max_tokens")],
    ]
    in_a_row = 0

    def reply(request):
        nonlocal in_a_row
        step = steps[0](request) if callable(steps[0]) else steps[0]
        # A fourth fault in a row is past the stated bound, and the closing words are no longer the goal's.
        in_a_row = in_a_row + 1 if dice.random() < 0.2 and in_a_row < 3 and len(steps) > 1 else 0
        if in_a_row:
            met.append(dice.choice(faults))
            return met[-1](step)
        del steps[0]
        return step

    model.default = reply
    assert "**Goal complete.**" in hasty.prompt("/goal count").text and set(met) == set(faults)
    assert (work / "ran").read_text().split() == list(map(str, range(count)))
