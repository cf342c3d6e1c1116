"""Ours and `dsh --profile acp`, in turn, on one scripted model."""

import compileall
import statistics
import time

import dsh_acp_commands
from benchmarks.meters import Figures, chat, first_token, flood, megabytes, milliseconds, tool_turns

from rig.client import Client, Thread, eventually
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
    "A turn of 15 tool calls, ms": 1.4,
    "Reopening 200 turns, ms": 2.0,
    "A short turn after 200, ms": None,
    "Memory after 200 turns, MB": None,
    "Memory of a sleeping window, MB": 0.12,
    "Three windows, one of them awake, MB": 0.27,
    "A message to a sleeping window, ms": 0.7,
}


def _one_run(argv: list[str], reopening: str) -> Figures:
    with World(needs=EVERYTHING, shares_compiled_code=False) as world:
        world.model.keeps_requests = False
        first = milliseconds(lambda: world.open(argv=argv).prompt("hi"))  # It makes dsh's profile, and our caches.
        world.clients[0].close()
        start = time.perf_counter()
        thread: Thread = world.open(argv=argv)
        opened = time.perf_counter()
        thread.prompt("hi")
        figures = [first, (opened - start) * 1000, (time.perf_counter() - start) * 1000, megabytes(thread.client)]
        figures.append(statistics.median(first_token(world, thread) for _ in range(3)))
        figures.append(flood(world, thread.client.new(), 20_000))
        long = thread.client.new()
        turns = chat(long, 200)
        memory = megabytes(long.client)
        long.client.close()
        client = world.connect(argv=argv)
        client.new().prompt("hi")  # So that dsh's boot is not counted.
        reopened = milliseconds(lambda: client.reopen(long, reopening))
        figures += [
            statistics.median(turns[:20]),
            with_tools(world, client),
            reopened,
            statistics.median(turns[-20:]),
            memory,
        ]
        client.close()
        if argv is OURS:
            figures += _asleep(world)
        else:  # Its windows never sleep, and the nearest thing to waking one is a launch.
            figures += [figures[3], _three_windows(world, argv), figures[2]]
    return dict(zip(TARGETS, figures, strict=True))


def with_tools(world: World, client: Client) -> float:
    client.cwd = world.root / "project"
    repository(client.cwd, {f"part{index % 10}/file{index // 10}.py": f"# {index}\n" * 40 for index in range(200)})
    return statistics.median(tool_turns(world, client.new(), 7))


def _three_windows(world: World, argv: list[str]) -> float:
    threads = [world.open(argv=argv) for _ in range(3)]
    for thread in threads:
        thread.prompt("hi")
    return sum(megabytes(thread.client) for thread in threads)


def _asleep(world: World) -> list[float]:
    threads = [world.open("--sleep-after", "1") for _ in range(3)]
    for thread in threads:
        thread.prompt("hi")
    assert eventually(lambda: all(len(thread.client.family()) == 1 for thread in threads))
    sleeping = megabytes(threads[0].client)
    waking = milliseconds(lambda: threads[0].prompt("hi"))
    return [sleeping, sum(megabytes(thread.client) for thread in threads), waking]


def run(rounds: int) -> bool:
    """Prints the table, and returns whether every target was met."""
    compileall.compile_dir(dsh_acp_commands.__path__[0], quiet=1)  # As pip does, except for an editable install.
    sides = {"ours": (OURS, "session/load"), "stock": (stock(), "session/resume")}
    runs: dict[str, list[Figures]] = {side: [] for side in sides}
    for number in range(rounds):
        for side in sorted(sides, reverse=number % 2 == 1):
            runs[side].append(_one_run(*sides[side]))
    print(f"| Median of {rounds} | Ours | Stock | Ratio | Target |\n|---|---|---|---|---|")
    met = True
    for name, target in TARGETS.items():
        ours, theirs = (statistics.median(figures[name] for figures in runs[side]) for side in sides)
        missed = target is not None and ours / theirs > target
        met &= not missed
        verdict = "" if target is None else f"{target}×" + (" MISSED" if missed else "")
        print(f"| {name} | {ours:,.1f} | {theirs:,.1f} | {ours / theirs:#.3g}× | {verdict} |")
    return met
