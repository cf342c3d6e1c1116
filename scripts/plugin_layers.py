"""Fails if a file of the plugin imports from a higher folder, or if its imports form a cycle."""

import graphlib
import re
import sys
from pathlib import Path

PLUGIN = Path(__file__).resolve().parent.parent / "src" / "dsh_acp_commands" / "dsh" / "plugin"
LAYERS = [
    "services.mjs",
    "link",
    "providers",
    "live",
    "log",
    "thread",
    "tools",
    "faults",
    "taps",
    "work",
    "start",
    "index.mjs",
]
"""From the lowest up."""


def faults(plugin: Path) -> list[str]:
    def layer(path: Path) -> int:
        return LAYERS.index(path.relative_to(plugin).parts[0])

    pattern = re.compile(r"""(?<!@)\bimport\b[^'"]*['"](\.[^'"]+\.mjs)['"]""")
    imports = {
        path: [(path.parent / name).resolve() for name in pattern.findall(path.read_text(encoding="utf-8"))]
        for path in plugin.rglob("*.mjs")
    }
    found = [f"{path} imports {each}" for path, used in imports.items() for each in used if layer(each) > layer(path)]
    try:
        graphlib.TopologicalSorter(imports).prepare()
    except graphlib.CycleError as error:
        found.append(f"These form a cycle: {', '.join(path.name for path in error.args[1])}")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]).resolve() if sys.argv[1:] else PLUGIN)) or 0)
