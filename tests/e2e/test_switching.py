"""A user of the forked bridge, who types Chinese, switches."""

import contextlib
import json
import sys
from urllib.parse import urlsplit

import pytest

from dsh_acp_commands.commands.slips import Intent, command_line_in, intent_of
from dsh_acp_commands.goals import budget

from rig.client import RpcError
from rig.model import end_goal, refuse
from rig.nights import outcome_of, threads_of
from rig.socks import socks_proxy


def with_an_entry(world, **more):
    settings = world.home / ("Zed" if sys.platform == "win32" else ".config/zed") / "settings.json"
    settings.parent.mkdir(parents=True)
    entry = {"type": "custom", "command": "dsh", "args": ["--profile", "acp"], **more}
    settings.write_text(json.dumps({"agent_servers": {"DeepSeek Harness": entry}}), encoding="utf-8")
    return lambda: json.loads(settings.read_text(encoding="utf-8"))["agent_servers"]["DeepSeek Harness"]


@pytest.mark.parametrize(("written", "is_chosen"), [("deepseek-v4-flash", False), ("deepseek-v4-pro", True)])
def test_only_a_model_other_than_the_shipped_one_is_a_choice_and_doctor_says_where_it_stands(world, written, is_chosen):
    config = {"provider": "deepseek-official", "model": written}
    world.patch({"insert": [{"id": "acp-commands", "name": "dsh-acp-commands", "config": config}]})
    model = next(each for each in json.loads(world.run("doctor", "--json").stdout)["checks"] if each["name"] == "model")
    assert (f"the row acp-commands in {world.patch_file()}" in model["detail"]) == is_chosen
    world.model.script(*end_goal())
    assert outcome_of(world, "/budget $2 1h", "/goal 修复解析器")["ok"]
    assert (world.model.requests[0]["model"] == written) == is_chosen


def test_install_keeps_a_patch_for_good_and_names_what_it_drops_without_a_key(world):
    arguments = ["--profile", "acp", "--patch", "team.yml", "--verbose", "--api-key", "made-up-4471"]
    entry = with_an_entry(world, args=arguments)
    said = world.run("install").stdout
    assert "--verbose, --api-key" in said and "4471" not in said and "--profile" not in said
    world.run("--private", "install")
    assert entry()["args"][-3:] == ["--private", "--patch", "team.yml"]
    assert "Dropped from the earlier entry: --private" in world.run("install").stdout
    assert "stay on the disk" in world.run("uninstall").stdout and entry()["args"] == arguments


def test_the_terminal_uses_the_entrys_home_key_and_patch_unless_it_has_its_own(world):
    (patch := world.root / "team.yml").write_text("- {id: tool-todo, disabled: true}\n")
    home = world.home / "数据"
    with_an_entry(world, args=["--patch", str(patch)], env={"DSH_HOME": str(home), "DEEPSEEK_API_KEY": "sk-entry-4471"})
    world.run("install")
    own = {name: world.env.pop(name) for name in ("DSH_HOME", "DEEPSEEK_API_KEY")}
    done = world.run("run", "hello")
    assert done.returncode == 0 and "DSH_HOME" in done.stderr and "4471" not in done.stderr + done.stdout
    assert "todo_write" not in world.model.last("tools") and len(threads_of(world)) == 1
    world.env |= own
    assert not threads_of(world) and "sets its own DSH_HOME" in world.run("doctor").stdout


def test_doctor_and_run_use_the_entrys_model_and_login_never_its_provider(world):
    with_an_entry(world)
    world.run("--model", "deepseek-v4-pro", "install")
    assert "--model deepseek-v4-pro" in world.run("run", "hello").stderr
    assert world.model.requests[0]["model"] == "deepseek-v4-pro"
    assert "Using" not in world.run("--model", "deepseek-v4-flash", "threads").stderr

    world.run("--provider", "openai", "install")
    assert world.run("doctor").returncode == 1
    assert world.run("--provider", "deepseek-official", "doctor").returncode == 0
    world.run("login", stdin="sk-made-up-4471")
    assert world.run("doctor").returncode == 1


def test_run_goes_through_the_entrys_proxy_unless_the_terminal_has_one(world):
    world.env["DEEPSEEK_BASE_URL"] = "http://model.invalid"
    port = urlsplit(world.model.url).port
    with socks_proxy(port) as (entrys, asked_of_entrys), socks_proxy(port) as (terminals, asked_of_terminals):
        with_an_entry(world, env={"http_proxy": f"socks5h://{entrys}"})
        world.run("install")
        done = world.run("run", "hello")
        assert done.returncode == 0 and "Using http_proxy" in done.stderr and entrys not in done.stderr
        assert set(asked_of_entrys) == {"model.invalid"}

        asked_of_entrys.clear()
        world.env["ALL_PROXY"] = f"socks5h://{terminals}"
        assert world.run("run", "hello").returncode == 0
        assert asked_of_terminals and not asked_of_entrys


def test_uninstall_names_the_entrys_home(world):
    with_an_entry(world, env={"DSH_HOME": str(world.home / "数据")})
    world.run("install")
    del world.env["DSH_HOME"]
    assert str(world.home / "数据") in world.run("uninstall").stdout


@pytest.mark.parametrize(
    ("phrases", "intent"),
    [
        (
            "清除目标|退出计划模式|请把检查取消|退出 plan 模式|清除目標|關閉計畫模式|不要检查了|去掉 linter|不限",
            Intent.CLEAR,
        ),
        ("暂停一下。|暫停|先停一下|停！", Intent.STOP),
        ("查看当前目标的状态|进度？|看一下進度", Intent.SHOW),
        ("再运行一次|重新检查|繼續", Intent.START),
        ("清除过期的缓存|恢复删除的文件|停止服务器|显示用户列表|关闭所有连接|不要改测试|开发登录页|看日志", None),
    ],
)
def test_a_phrase_of_control_is_told_from_an_objective(phrases, intent):
    assert {phrase: intent_of(phrase) for phrase in phrases.split("|")} == dict.fromkeys(phrases.split("|"), intent)


@pytest.mark.parametrize("phrase", ["继续", "请继续吧", "繼續執行。"])
def test_a_goal_is_resumed_in_chinese(thread, model, phrase):
    model.script([refuse(402, "Insufficient balance")], *end_goal())
    with contextlib.suppress(RpcError):
        thread.prompt("/goal 修复解析器")
    assert "Goal complete" in thread.prompt(f"/goal {phrase}").text


def test_a_full_width_space_parts_words_outside_quotes():
    assert command_line_in("grep　-q　'甲　乙'　\"丙　丁\"") == "grep -q '甲　乙' \"丙　丁\""


@pytest.mark.parametrize(
    ("typed", "minutes"),
    [
        ("1个小时", 60),
        ("半小时", 30),
        ("半个小时", 30),
        ("一个半小时", 90),
        ("2美元，两小时", 120),
        ("1小时三十分钟", 90),
        ("兩個鐘頭", 120),
        ("1.5 个小时", 90),
        ("九十秒钟", 1.5),
    ],
)
def test_a_time_in_chinese(typed, minutes):
    assert budget.parse(typed).seconds == 60 * minutes


@pytest.mark.parametrize("typed", ["两美元、五十万 tokens", "2美元或50万token", "五十万个token和两美金"])
def test_money_and_tokens_in_chinese(typed):
    found = budget.parse(typed)
    assert (found.dollars, found.tokens) == (2, 500_000)


@pytest.mark.parametrize("typed", ["50000 半小时", "50,000 半个小时", "5万1,800秒", "半小时50000", "五万半小时"])
def test_two_limits_in_chinese_stay_apart(typed):
    found = budget.parse(typed)
    assert (found.tokens, found.seconds) == (50_000, 1800)


@pytest.mark.parametrize("typed", ["一百二十分钟", "一点五小时", "两三小时", "一小时半", "一万五"])
def test_an_amount_that_is_half_understood_is_refused(typed):
    with pytest.raises(budget.BadLimit):
        budget.parse(typed)


@pytest.mark.parametrize("line", ["、plan 加标签", "/plan加标签"])
def test_a_plan_that_was_mistyped_is_held(thread, model, line):
    assert "To run `/plan`" in thread.prompt(line).text and not model.requests


def test_review_answers_in_the_language_of_the_thread_or_else_of_the_system(lend, model):
    client = lend(env={"LANG": "zh_CN.UTF-8", "LC_ALL": None, "LC_MESSAGES": None, "LANGUAGE": None})
    for before, told in (
        (None, "Chinese (zh_CN)"),
        ("hello", "their earlier messages"),
        ("你好", "as they have written"),
    ):
        thread = client.new()
        if before:
            thread.prompt(before)
        thread.prompt("/review")
        assert told in model.last()
