"""The single measurements that both benchmarks are made of."""

import time
from collections.abc import Callable

from rig.client import Client, Thread
from rig.model import say
from rig.world import World

Figures = dict[str, float]


def milliseconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def megabytes(client: Client) -> float:
    return sum(process.memory_info().rss for process in client.family()) / 2**20


def flood(world: World, thread: Thread, pieces: int) -> float:
    world.model.script([say(*["word "] * pieces)])
    start = len(thread.client.wire)
    elapsed = milliseconds(lambda: thread.client.finish(thread.begin("flood"), 600))
    assert thread.updates(start).text.count("word") == pieces
    return elapsed


def first_token(world: World, thread: Thread) -> float:
    world.model.script([say(*["token "] * 10, gap=0.05)])
    client, start = thread.client, len(thread.client.wire)
    thread.prompt("stream")
    shown = next(index for index in range(start, len(client.wire)) if thread.updates(index, index + 1).text)
    return (client.times[shown] - world.model.first_token_times[-1]) * 1000


def chat(thread: Thread, turns: int) -> list[float]:
    return [milliseconds(lambda: thread.prompt("one more turn")) for _ in range(turns)]
