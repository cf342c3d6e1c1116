"""Ours and `dsh --profile acp`, in turn, on one scripted model."""

import compileall
import statistics
import time

import dsh_acp_commands
from benchmarks.meters import Figures, chat, first_token, flood, megabytes, milliseconds

from rig.client import Thread
from rig.world import OURS, World, stock

TARGETS = {
    "Very first launch to first reply, ms": None,
    "Launch to open thread, ms": 0.25,
    "Launch to first reply, ms": 0.75,
    "Memory after it, MB": 0.6,
    "First token to the editor, ms": 0.02,
    "20,000 pieces at once, ms": 1.3,
    "One short turn, ms": 1.3,
    "Reopening 200 turns, ms": 2.0,
    "A short turn after 200, ms": None,
    "Memory after 200 turns, MB": None,
}


def _one_run(argv: list[str], reopening: str) -> Figures:
    with World() as world:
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
        figures += [statistics.median(turns[:20]), reopened, statistics.median(turns[-20:]), memory]
    return dict(zip(TARGETS, figures, strict=True))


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
