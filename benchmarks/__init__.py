"""Speed and memory, as ratios measured in one run. docs/performance.md has the method."""

import sys
from pathlib import Path

# The scripted model and the client are the tests'.
sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
