"""A seeded walk through all that an editor and a machine can do to us. RANDOM_ACTIONS and RANDOM_SEED lengthen it."""

import collections
import contextlib
import itertools
import json
import os
import random
import re
import time

import psutil
import pytest

from rig.client import RpcError, eventually, is_alive
from rig.model import say, shell, write

ACTIONS, SEED = int(os.environ.get("RANDOM_ACTIONS", 60)), int(os.environ.get("RANDOM_SEED", 1))
WALK_LENGTH = 250
WEIGHTS = {
    "prompt": 10,
    "command": 4,
    "stop": 4,
    "pick": 3,
    "close": 1,
    "load": 2,
    "window": 2,
    "kill_us": 1,
    "kill_dsh": 1,
    "doze": 2,
}
COMMANDS = [
    "/status",
    "/plan",
    "/plan off",
    "/usage",
    "/diff",
    "/jobs",
    "/undo",
    "/redo",
    "/compact",
    "/rename x",
    "/goal",
]
PICKS = [
    ("mode", "plan"),
    ("mode", "default"),
    ("permission", "read-only"),
    ("permission", "workspace-write"),
    ("reasoning_effort", "low"),
]


SLEEP_AFTER = 0.4


class Walk:
    def __init__(self, world, dice):
        self.world, self.dice, self.numbers = world, dice, itertools.count()
        world.model.default = self.reply
        self.thread, self.other = self.connect().new(), None
        self.open, self.answered, self.crashes = [], [], collections.Counter()
        self.prompt()
        self.settle()

    def connect(self):
        return self.world.connect("--sleep-after", str(SLEEP_AFTER))

    def doze(self):
        """The next action comes just before a sleep, in it, or after it."""
        self.settle()
        time.sleep(SLEEP_AFTER + self.dice.uniform(-0.05, 0.2))

    def reply(self, request):
        asked = re.findall(r"question-(\d+)", json.dumps(request["messages"]))
        number = int(asked[-1]) if asked else 0
        if "tool_result" not in json.dumps(request["messages"][-1]) and number % 4 == 1:
            return [shell(f"echo {number} > shell.txt"), write(f"{number}.txt", "x")]
        return [say(f"answer-{number}.", " more", gap=0.03)]

    def prompt(self):
        number = next(self.numbers)
        self.open.append((self.thread, self.thread.begin(f"question-{number}."), f"question-{number}."))

    def command(self):
        self.open.append((self.thread, self.thread.begin(line := self.dice.choice(COMMANDS)), line))

    def stop(self):
        self.thread.cancel()

    def pick(self):
        option, value = self.dice.choice(PICKS)
        request = self.thread.client.begin(
            "session/set_config_option", sessionId=self.thread.id, configId=option, value=value
        )
        self.open.append((self.thread, request, None))

    def close(self):
        self.thread.request("session/close")
        self.load()

    def load(self):
        self.settle()
        with contextlib.suppress(RpcError):
            self.thread.request("session/close")
        self.thread = self.thread.client.reopen(self.thread)
        shown = self.thread.replay.words("user_message_chunk")
        assert [line for line in self.answered if line not in shown] == []
        answers = [line.replace("question", "answer") for line in self.answered if line.startswith("question")]
        assert [answer for answer in answers if answer not in self.thread.replay.text] == []

    def window(self):
        self.thread, self.other = self.other or self.connect().reopen(self.thread), self.thread

    def kill_us(self):
        client, family = self.thread.client, self.thread.client.family()
        for process in family if self.dice.random() < 0.5 else family[:1]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        assert eventually(lambda: not any(map(is_alive, family)))
        client.until(lambda: client.ended)
        self.open = [each for each in self.open if each[0].client is not client or client.answered(each[1])]
        self.thread = self.connect().reopen(self.thread)
        self.load()

    def kill_dsh(self):
        if self.crashes[client := self.thread.client] >= 2:  # A third within a minute is a crash loop.
            return self.kill_us()
        self.crashes[client] += 1
        with contextlib.suppress(StopIteration, psutil.NoSuchProcess):
            dsh = client.dsh()
            family = [dsh, *dsh.children(recursive=True)]
            dsh.kill()
            assert eventually(lambda: not any(map(is_alive, family)))
        self.settle()

    def settle(self):
        for thread, request, line in self.open:
            with contextlib.suppress(RpcError):
                if thread.client.finish(request).get("stopReason") == "end_turn":
                    self.answered.append(line)
        self.open = []


@pytest.mark.parametrize("start", range(0, ACTIONS, WALK_LENGTH))
def test_every_request_is_answered_once_and_nothing_answered_is_lost(world, start):
    dice = random.Random(f"{SEED}:{start}")
    walk = Walk(world, dice)
    for action in dice.choices(list(WEIGHTS), list(WEIGHTS.values()), k=min(WALK_LENGTH, ACTIONS - start)):
        print(action)
        getattr(walk, action)()
        time.sleep(dice.choice([0, 0, 0.02, 0.1, 0.3]))
    walk.load()
    family = [process for client in world.clients if not client.ended for process in client.family()]
    for client in world.clients:
        client.close()
    assert eventually(lambda: not any(map(is_alive, family))) and len(walk.answered) > 1
    assert "A bug in" not in json.dumps([client.wire for client in world.clients])
