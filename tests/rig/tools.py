"""Real tools that some tests run. `.ci/run` installs them all."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from rig.platforms import WINDOWS


def need(*programs):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    found = [shutil.which(each, path=path) for each in programs]
    if WINDOWS or not all(found):
        pytest.skip(f"it needs {' and '.join(programs)}")
    return found[0]


def rusts_home():
    """rustup would look for its toolchains in the test's own home."""
    return {"RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))}
