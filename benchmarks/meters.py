"""The single measurements that both benchmarks are made of."""

import time
from collections.abc import Callable

from rig.client import Client, Thread
from rig.model import call, say, shell, write
from rig.world import World

Figures = dict[str, float]


def milliseconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def megabytes(client: Client) -> float:
    return sum(process.memory_info().rss for process in client.family()) / 2**20


def flood(world: World, thread: Thread, pieces: int) -> float:
    world.model.script([say(*(f"word{number} " for number in range(pieces)))])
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


def tool_turn(world: World, thread: Thread, turn: int) -> float:
    """Five reads, five writes and five commands. Each file gets a text that no snapshot holds yet."""
    for number in range(5):
        name = f"part{number}/file{turn}.py"
        world.model.script([call("read", file_path=name)], [write(name, f"# {name}\n")], [shell(f"cat {name}")])
    elapsed = milliseconds(lambda: thread.prompt("work"))
    assert (thread.client.cwd / name).read_text() == f"# {name}\n"
    return elapsed
