"""Ours at the usual size and at ten times that."""

import statistics
from collections.abc import Callable

from benchmarks.meters import Figures, chat, flood, megabytes, milliseconds

from rig.client import Client
from rig.world import EVERYTHING, World


def _fresh_client(world: World) -> Client:
    client = world.connect()
    client.new().prompt("hi")
    return client


def _turns(world: World, size: int) -> Figures:
    thread = world.open()
    turns = chat(thread, size)
    figures = {"a short turn at its end, ms": statistics.median(turns[-20:]), "memory, MB": megabytes(thread.client)}
    thread.client.close()
    client = _fresh_client(world)
    return figures | {"session/load, ms": milliseconds(lambda: client.reopen(thread))}


def _threads(world: World, size: int) -> Figures:
    client = world.connect()
    for _ in range(size - 1):
        thread = client.new()
        thread.prompt("hi")
        thread.request("session/close")
    client.close()
    client = _fresh_client(world)

    def list_all() -> None:
        page = client.request("session/list")
        count = len(page["sessions"])
        while "nextCursor" in page:
            page = client.request("session/list", cursor=page["nextCursor"])
            count += len(page["sessions"])
        assert count == size

    return {"every page of the list, ms": milliseconds(list_all), "memory, MB": megabytes(client)}


def _pieces(world: World, size: int) -> Figures:
    client = _fresh_client(world)
    return {"the reply, ms": flood(world, client.new(), size), "memory, MB": megabytes(client)}


def _measure(job: Callable[[World, int], Figures], size: int) -> Figures:
    with World(needs=EVERYTHING) as world:
        world.model.keeps_requests = False
        return job(world, size)


def run() -> None:
    print("| Job | Measure | Usual | Ten times | Growth |\n|---|---|---|---|---|")
    for unit, job, size in [("turns", _turns, 200), ("threads", _threads, 100), ("pieces", _pieces, 20_000)]:
        usual, large = _measure(job, size), _measure(job, size * 10)
        for name, figure in usual.items():
            row = f"{figure:,.0f} | {large[name]:,.0f} | {large[name] / figure:.1f}×"
            print(f"| {size:,} and {size * 10:,} {unit} | {name} | {row} |", flush=True)
