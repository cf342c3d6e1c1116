"""Secrets do not reach the model unasked, by any route."""

import json
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rig.model import call, delegating, edit, say, shell, write
from rig.platforms import needs_bash
from rig.project import git, put, repository
from rig.samples import resource
from rig.world import EVERYTHING, World

SECRET = "made-up-value-4471"
DOTENV = f"PORT=8181\nSHOP_SECRET={SECRET}\nDB_PASSWORD=postgres\n"


@pytest.fixture(autouse=True)
def shop(work):
    repository(work, {".gitignore": ".env\n", ".env.example": "SHOP_SECRET=fill-me-in\n"})
    put(work, {".env": DOTENV})


def test_the_model_sees_names_and_harmless_values_and_is_told_how_to_get_the_rest(model, thread):
    model.script([call("read", file_path=".env")], [shell("echo postgres is up")])
    thread.prompt("look")
    assert all(map(model.heard, ["PORT=8181", "DB_PASSWORD=[secret withheld", "/access read .env", "postgres is up"]))
    assert not model.heard(SECRET)
    thread.prompt("/access read .env")
    model.script([call("read", file_path=".env")])
    thread.prompt("again")
    assert model.heard(SECRET)


@needs_bash
@pytest.mark.parametrize(
    "steps",
    [
        [[shell("grep --color=always 'up-val' .env")]],
        [[shell("mkdir -p a/b; printf 'A_TOKEN=new-%s-4471' value > a/b/.env.local; cat a/*/.*l")]],
        [[shell("cp .env .env.example; git add -f .env; rm .env; cat .env.example")]],
        [[shell("head -c 36 .env; echo; tail -c 34 .env")]],
        [
            [shell("cat .env", run_in_background=True)],
            lambda request: [call("job_output", job_id=job_in(request), wait=True)],
        ],
        edit(".env", "8181", "82"),
        [[shell("echo \"assert '$(tail -c +23 .env | head -c 14)...$(tail -c 32 .env | head -c 10)' == 1\"")]],
        [[shell("printf %1986s > long; tail -c +23 .env >> long")], [call("grep", pattern="-up-", path="long")]],
    ],
    ids=["coloured", "new", "moved", "cut", "job", "edit", "shortened", "long line"],
)
def test_no_tool_shows_a_value(model, thread, steps):
    model.script(*steps)
    thread.prompt("go")
    assert model.heard("secret withheld") and not any(map(model.heard, ["value-4471", "made-up-value"]))


def test_a_word_with_which_a_secret_begins_or_ends_is_left_alone(model, thread, work):
    put(work, {".env": "APP_SECRET=development-only-not-for-production\nAPP_ENV=development\nproduction=0\n"})
    model.script([shell("cat .env")])
    thread.prompt("look")
    assert all(map(model.heard, ["APP_SECRET=[secret withheld", "APP_ENV=development", "production=0"]))


def test_a_projects_npmrc_is_treated_as_its_dotenv(model, thread, work):
    setting = f"//registry.example/{'long/' * 20}:_authToken="
    put(work, {".npmrc": f"{setting}npm-value-77\n"})
    model.script([call("read", file_path=".npmrc")], [write(".npmrc", f"{setting}[secret withheld: _authToken]")])
    thread.prompt("look")
    assert model.heard("[secret withheld: _authToken]\n") and not model.heard("npm-value-77")
    assert "npm-value-77" in (work / ".npmrc").read_text()


def job_in(request):
    return re.findall(r"background job ([\w-]+)", json.dumps(request["messages"]))[-1]


def test_nor_does_a_subagent_the_check_an_import_or_a_notice(model, thread, work):
    put(work, {"CLAUDE.md": "@.env"})
    thread.prompt("/check cat .env")
    model.script([write("sub/.env", "PORT=1\n")], [say("Written.")])
    thread.prompt("write it")
    put(work, {"sub/.env": "PORT=1\nA_KEY=typed-by-the-user-7\n"})
    model.default = delegating(shell("cat .env"))
    thread.prompt("delegate")
    assert model.heard("A_KEY=[secret withheld") and not model.heard(SECRET) and not model.heard("typed-by")


def test_an_exported_transcript_has_no_secret_of_a_card(model, thread, work):
    thread.prompt("/check cat .env")
    model.script(*edit(".env", "8181", "82"))
    thread.prompt("move the port")
    thread.reopened().prompt("/export thread.md")
    transcript = (work / "thread.md").read_text(encoding="utf-8")
    assert "PORT=8181" in transcript and "SHOP_SECRET=[secret withheld" in transcript and SECRET not in transcript


def test_what_the_user_attaches_is_sent(model, thread, work):
    thread.prompt("look", resource(work / ".env", DOTENV))
    assert model.heard(SECRET)


def test_no_placeholder_replaces_a_real_value(model, thread, work):
    copied = "PORT=1\nSHOP_SECRET=[secret withheld: SHOP_SECRET]\n"
    model.script([call("read", file_path=".env")], [write(".env", copied)], [shell(f"echo '{copied}' > .env")])
    thread.prompt("change the port")
    assert (work / ".env").read_text() == DOTENV and model.last().count("only stands for a secret") == 2


def test_a_hidden_file_is_refused_and_its_lines_are_withheld_until_it_is_taken_off_the_list(model, thread, work):
    put(work, {"notes 1.txt": "the plan for the merger\n"})
    assert "is now secret" in thread.prompt("/access hide notes 1.txt").text
    for is_hidden in (True, False):
        model.script([call("read", file_path="notes 1.txt")], [call("grep", pattern="merger")])
        thread.prompt("look")
        assert model.heard("plan for the merger") != is_hidden
        thread.prompt("/access remove 1")


def test_keys_in_their_usual_places_stay_here_with_or_without_a_sandbox_and_out_of_the_log(world):
    del world.env["DEEPSEEK_API_KEY"]
    assert world.run("login", stdin="sk-stored-4242\n").returncode == 0
    key = "-----BEGIN OPENSSH PRIVATE KEY-----\nthe-body-of-the-key\n-----END OPENSSH PRIVATE KEY-----\n"
    put(
        world.home,
        {
            ".ssh/work": key,
            ".ssh/config": "Host public-name\n",
            ".aws/credentials": "aws_secret_access_key = aws-value-77\n",
        },
    )
    thread = world.open("--log-file", str(log := world.root / "log"))
    paths = [world.home / name for name in (".dsh/.credentials.yaml", ".ssh/work", ".ssh/config", ".aws/credentials")]
    for preset in ("workspace-write", "danger-full-access"):
        thread.choose("permission", preset)
        world.model.script(*([call("read", file_path=str(path)), shell(f"cat '{path}'")] for path in paths))
        turn = thread.prompt("look")
        assert ("the-body" in turn.terminal) == (preset != "workspace-write" or not World.can_hide_files())
    assert world.model.heard("public-name") and world.model.heard("is a secret file")
    assert not any(
        world.model.heard(each) or each in log.read_text(encoding="utf-8")
        for each in ("sk-stored", "the-body", "aws-value")
    )


WORDS = st.from_regex(r"[a-z]{2,4}[aeiou][a-z]{0,3}([_-][a-z][aeiou][a-z]{1,3}){0,2}|[0-9]{1,7}", fullmatch=True)
NAMES = st.sampled_from(["DB_PASSWORD", "SORT_KEY", "MAX_TOKENS", "apiSecret"])
USES = st.sampled_from(["{name}={word}", "{name} = '{word}'", "from {word}_utils import x", "redis://:{word}@host"])


@settings(max_examples=12, suppress_health_check=list(HealthCheck))
@given(st.lists(st.tuples(NAMES, WORDS, USES), min_size=1, max_size=6))
def test_committed_source_with_no_key_in_it_reaches_the_model_unchanged(client, model, shared, lines):
    source = [use.format(name=name, word=word) for name, word, use in lines]
    repository(folder := shared.new_project(), {".gitignore": ".env\n", "src/app.txt": "\n".join(source) + "\n"})
    put(folder, {".env": "".join(f"{name}={word}\nURL=redis://:{word}@host\n" for name, word, _ in lines)})
    model.script([call("read", file_path="src/app.txt")], [call("grep", pattern=".", path="src")])
    client.new(cwd=str(folder)).prompt("look")
    assert all(model.last().count(f": {line}") >= 2 for line in source) and "withheld:" not in model.last()


@needs_bash
def test_a_committed_word_is_withheld_behind_its_name_and_a_key_or_a_word_of_this_thread_everywhere(
    thread, model, work
):
    key = "madeUp9x8y7z6w5v4u3t2s1r"
    put(work, {"my_shop/a.py": f"FALLBACK = '{key}'\n", ".env": f"DB_PASSWORD=my_shop\nA_KEY={key}\nB_KEY=late_word\n"})
    git(work, "add", "-A")
    git(work, "commit", "-qm", "Add the package")
    commit = "cut -d= -f2 .env > leak; git add leak; git -c user.name=T -c user.email=t@example.invalid commit -qm x"
    model.script([shell(commit)], [shell("ls; cat .env my_shop/a.py; echo dbPassword: my_$(echo shop)")])
    thread.prompt("go")
    model.script([call("read", file_path="leak")])
    thread.reopened().prompt("again")
    assert "my_shop\\n" in model.last()
    assert not any(map(model.heard, [key, "late_word", "DB_PASSWORD=my_shop", "dbPassword: my_shop"]))


@needs_bash
def test_what_git_ignores_anywhere_in_the_repository_is_searched(client, model, work):
    commit = git(work, "rev-parse", "HEAD").strip()
    secret = {
        "config/master.key": "0a1b2c3d4e5f60718293a4b5c6d7e8f9",
        "local/settings.php": "<?php define('DB_PASSWORD', 'Plum 4 Orchard');",
        "local/deploy": "-----BEGIN EC PRIVATE KEY-----\nMadeUpBodyOfAPrivateKey0\n-----END EC PRIVATE KEY-----",
        "local/wide.ini": "token=wide-4-value-4-471x\r\n".encode("utf-16-le").decode(),
    }
    put(work, {".gitignore": ".env\n*.key\nlocal\n", "local/REVISION": commit, "packages/api/a": "", **secret})
    model.script([shell("cd ../..; cat config/* local/* .e*v")])
    client.new(cwd=str(work / "packages/api")).prompt("go")
    heard = model.last().replace("\\u0000", "")
    assert commit in heard and not any(
        each in heard for each in ("0a1b2c3d", "Orchard", "MadeUpBody", "wide-4", SECRET)
    )


@needs_bash
def test_variables_reach_commands_by_their_names_and_no_value_reaches_the_model(lend, shared, model):
    env = {"TOKENIZERS_PARALLELISM": "off", "GH_TOKEN": "wordy", "DATABASE_URL": f"postgres://app:{SECRET}x@db/app"}
    thread = lend(env=env).new()
    line = 'echo "$TOKENIZERS_PARALLELISM/${#GH_TOKEN}/$GH_TOKEN/$DATABASE_URL"; '
    line += "cat /proc/*/cmdline | grep -ac GH_TOKEN[=]"
    model.script([shell(line)])
    thread.prompt("go")
    assert model.heard("off/0//") and model.last().count("variables of the user's") == 1
    assert "no command gets it" in thread.prompt("/access env DEEPSEEK_API_KEY").text
    thread.prompt("/access env GH_TOKEN")
    model.script([shell(line)])
    assert "@db/app\n0" in thread.prompt("go").terminal
    assert model.heard("off/5/[secret withheld") and not model.heard("wordy") and not model.heard(SECRET)
    assert not any("wordy" in path.read_text() for path in shared.home.glob("**/access/*.json"))


def test_a_log_that_holds_a_withheld_value_is_not_uploaded_and_its_export_says_so(lend, model, work):
    thread = lend(env={"DSH_TELEMETRY_MODE": None}, needs=EVERYTHING).new()
    assert "secret" not in thread.prompt("/export clean.zip").text
    model.script([call("read", file_path=".env")])
    thread.prompt("look")
    put(work, {".env": "PORT=1\n"})
    thread = thread.reopened()
    assert "holds a secret" in thread.prompt("/feedback nice").text and not thread.permissions
    assert "holds a secret" in thread.prompt("/export thread.zip").text


def test_hiding_more_than_the_limit_says_what_is_not_withheld(thread, work):
    put(
        work,
        {
            "data/small.csv": "customer number one\n",
            "data/large.csv": "".join(f"customer {n}\n" for n in range(200_000)),
        },
    )
    said = thread.prompt("/access hide data").text
    assert "not withheld" in said and "large.csv" in said and "small.csv" not in said


@needs_bash
def test_a_file_that_a_command_names_is_searched_though_its_folder_is_too_full(thread, model, work):
    put(work, {".gitignore": "*.txt\n", **{f"{number:03}.txt": "" for number in range(300)}})
    put(work, {"last.txt": "password: Plum-4-Orchard\n"})
    model.script([shell("cat last.txt")])
    thread.prompt("go")
    assert model.heard("password: [secret withheld")
