"""A small project with a bug, its check, and a model that insists on being done."""

import json
import re
import sys

from rig.model import call, end_goal, say
from rig.platforms import WINDOWS
from rig.project import repository

BROKEN, FIXED = "def add(a, b):\n    return a - b\n", "def add(a, b):\n    return a + b\n"
TEST = "from calc import add\n\n\ndef test_add():\n    assert add(2, 2) == 4\n"
TRIVIAL = "def test_nothing():\n    pass\n"
PYTHON = f"& '{sys.executable}'" if WINDOWS else sys.executable
CHECK = f"{PYTHON} -m pytest -q -p no:xdist -p no:hypothesispytest"


def with_a_bug(folder, test=TEST):
    tests = {"tests/test_calc.py": test, "tests/test_other.py": TRIVIAL}
    repository(folder, {"calc.py": BROKEN, "pyproject.toml": '[project]\nname = "calc"\n', **tests})


def insisting(model, *work):
    """Does this work, and then marks the goal complete until that is accepted."""
    get, complete, _ = end_goal()

    def reply(request):
        last = json.dumps(request["messages"][-1])
        if re.search(r"phase\W+complete", last):
            return [say("Closing words.")]
        return complete(request) if "revision" in last else [call("get_goal")]

    model.script(*work, get)
    model.default = reply
