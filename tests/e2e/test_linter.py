"""/linter"""

import importlib.util
import re

import pytest

from rig.model import edit, say, shell, write
from rig.project import put
from rig.proofs import PYTHON
from rig.world import impatient

RUFF = f"{PYTHON} -m ruff check --no-cache --isolated --select F"


def findings_of(turn):
    return [card for card in turn.cards if "new findings" in card["title"]]


@pytest.mark.skipif(not importlib.util.find_spec("ruff"), reason="ruff is not installed")
@pytest.mark.parametrize("shape", ["full", "concise"])
def test_only_new_findings_reach_the_model_and_a_card(thread, model, work, shape):
    put(work, {"src/a.py": "import old_one\nimport used\nused.call()\n"})
    thread.prompt(f"/linter {RUFF} --output-format {shape}")
    model.script(*edit("src/a.py", "used.call()", "pass"), [shell("echo 'import newer' > './-我的 b.py'")])
    turn = thread.prompt("go")
    assert re.findall(r"`(\w+)` imported but unused", model.last()) == ["used", "newer"], turn.text
    assert len(findings_of(turn)) == 2 and "`used` imported" in thread.reopened().replay.terminal


def test_a_clean_run_and_a_file_of_another_language_add_nothing(thread, model):
    thread.prompt(f"/linter {RUFF}")
    model.script([write("a.py", "x = 1\n"), write("notes.txt", "not ( Python")])
    assert not findings_of(thread.prompt("go")) and "linter" not in model.last()


@pytest.mark.parametrize(("linter", "said"), [("no-such-linter", "failed"), ("sleep 60 #", "took over")])
def test_a_broken_or_slow_linter_is_named_once(lend, model, linter, said):
    thread = lend(argv=impatient(LINTER=3 if said == "took over" else 30)).new()
    thread.prompt(f"/linter {linter}")
    model.script(*([write(name, "x")] for name in "abc"), [say("Done.")])
    text = thread.prompt("go").text
    assert text.count("**The linter") == 1 and said in text and text.endswith("Done.") and "linter" not in model.last()


def test_it_is_shown_and_dropped(thread):
    thread.prompt("/linter `ruff check`")
    assert "`ruff check`." in thread.reopened().prompt("/linter").text
    assert "has no linter" in thread.prompt("/linter off").text
