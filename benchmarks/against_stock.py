"""Ours and `dsh --profile acp`, on one scripted model.

A shared machine's speed drifts within seconds. So each side's run is a generator of samples, the two take each sample
one just after the other, and a ratio is the median over such pairs.
"""

import collections
import compileall
import statistics
import time
from collections.abc import Iterator

import dsh_acp_commands
from benchmarks.meters import Figures, chat, first_token, flood, megabytes, milliseconds, tool_turn

from rig.client import eventually
from rig.project import repository
from rig.world import EVERYTHING, OURS, World, stock

TARGETS = {
    "Very first launch to first reply, ms": None,
    "Launch to open thread, ms": 0.25,
    "Launch to first reply, ms": 0.75,
    "Memory after it, MB": 0.6,
    "First token to the editor, ms": 0.02,
    "20,000 pieces at once, ms": 1.3,
    "One short turn, ms": 1.3,
    "A turn of 15 tool calls, ms": 1.5,
    "Reopening 200 turns, ms": 2.0,
    "A short turn after 200, ms": None,
    "Memory after 200 turns, MB": None,
    "Memory of a sleeping window, MB": 0.12,
    "Three windows, one of them awake, MB": 0.27,
    "A message to a sleeping window, ms": 0.7,
}
# What one side still does after its answer must not slow the other's sample.
_SETTLE_SECONDS = 0.2


def _launches(world: World, argv: list[str]) -> Iterator[Figures]:
    """The very first makes dsh's profile, and our caches. The last stays open."""
    yield {"Very first launch to first reply, ms": milliseconds(lambda: world.open(argv=argv).prompt("hi"))}
    for _ in range(3):
        world.clients[-1].close()
        start = time.perf_counter()
        thread = world.open(argv=argv)
        opened = time.perf_counter()
        thread.prompt("hi")
        yield {
            "Launch to open thread, ms": (opened - start) * 1000,
            "Launch to first reply, ms": (time.perf_counter() - start) * 1000,
            "Memory after it, MB": megabytes(thread.client),
        }
    yield {"First token to the editor, ms": statistics.median(first_token(world, thread) for _ in range(3))}


def _work(world: World, argv: list[str]) -> Iterator[Figures]:
    client = world.clients[-1]
    yield {"20,000 pieces at once, ms": flood(world, client.new(), 20_000)}
    long = client.new()
    yield {"One short turn, ms": statistics.median(chat(long, 20))}
    chat(long, 160)
    yield {}
    yield {
        "A short turn after 200, ms": statistics.median(chat(long, 20)),
        "Memory after 200 turns, MB": megabytes(client),
    }
    client.close()
    client = world.connect(argv=argv)
    client.new().prompt("hi")  # So that dsh's boot is not counted.
    reopening = "session/load" if argv is OURS else "session/resume"
    yield {"Reopening 200 turns, ms": milliseconds(lambda: client.reopen(long, reopening))}
    client.cwd = world.root / "project"
    repository(client.cwd, {f"part{index % 10}/file{index // 10}.py": f"# {index}\n" * 40 for index in range(200)})
    thread = client.new()
    for turn in range(7):
        yield {"A turn of 15 tool calls, ms": tool_turn(world, thread, turn)}
    client.close()


def _windows(world: World, argv: list[str]) -> Iterator[Figures]:
    """The stock bridge's windows never sleep, and the nearest thing to waking one is a launch."""
    threads = [world.open("--sleep-after", "1") if argv is OURS else world.open(argv=argv) for _ in range(3)]
    for thread in threads:
        thread.prompt("hi")
    assert argv is not OURS or eventually(lambda: all(len(thread.client.family()) == 1 for thread in threads))
    sizes = [megabytes(thread.client) for thread in threads]
    yield {"Memory of a sleeping window, MB": sizes[0]}
    waking = milliseconds(lambda: (threads[0] if argv is OURS else world.open(argv=argv)).prompt("hi"))
    if argv is OURS:
        sizes[0] = megabytes(threads[0].client)
    yield {"A message to a sleeping window, ms": waking, "Three windows, one of them awake, MB": sum(sizes)}


def _one_run(argv: list[str]) -> Iterator[Figures]:
    with World(needs=EVERYTHING, shares_compiled_code=False) as world:
        world.model.keeps_requests = False
        for part in (_launches, _work, _windows):
            for sample in part(world, argv):
                time.sleep(_SETTLE_SECONDS)
                yield sample


def run(rounds: int) -> bool:
    """Prints the table, and returns whether every target was met."""
    compileall.compile_dir(dsh_acp_commands.__path__[0], quiet=1)  # As pip does, except for an editable install.
    pairs: dict[str, list[tuple[float, float]]] = collections.defaultdict(list)
    for number in range(rounds):
        order = -1 if number % 2 else 1
        for samples in zip(*map(_one_run, [OURS, stock()][::order]), strict=True):
            ours, theirs = samples[::order]
            for name in ours:
                pairs[name].append((ours[name], theirs[name]))
    print(f"| Median of {rounds} rounds | Ours | Stock | Ratio | Its middle half | Target |\n|{'---|' * 6}")
    met = True
    for name, target in TARGETS.items():
        medians = " | ".join(f"{statistics.median(side):,.1f}" for side in zip(*pairs[name], strict=True))
        low, ratio, high = statistics.quantiles([one / other for one, other in pairs[name]], method="inclusive")
        missed = target is not None and ratio > target
        met &= not missed
        verdict = "" if target is None else f"{target}×" + (" MISSED" if missed else "")
        print(f"| {name} | {medians} | {ratio:#.3g}× | {low:#.3g} to {high:#.3g} | {verdict} |")
    return met
