"""Two threads and a user in one project, in a seeded order. UNDO_STEPS and RANDOM_SEED lengthen the walk.

Every line is written once, and names its author. No operation may lose a line: it is on the disk, or /recover has it.
"""

import contextlib
import itertools
import os
import random

import pytest

from dsh_acp_commands.disk import owners
from dsh_acp_commands.undo.record import Author

from rig.project import Agent, Killed, files

STEPS, SEED = int(os.environ.get("UNDO_STEPS", 200)), int(os.environ.get("RANDOM_SEED", 1))
WALK_LENGTH = 100
NAMES = ["a", "b", "c", "sub/d", "sub/e", "f.log"]
WEIGHTS = {
    "save": 6,
    "reject": 2,
    "move": 1,
    "edit": 5,
    "command": 6,
    "long": 2,
    "undo": 4,
    "redo": 1,
    "kill": 1,
    "prompt": 3,
}


class Walk:
    def __init__(self, root, dice, monkeypatch):
        self.root, self.dice, self.numbers, self.monkeypatch = root, dice, itertools.count(), monkeypatch
        self.agents, self.running = [Agent(root, name) for name in "12"], {}
        self.last_edit, self.checked = None, 0
        (root / ".gitignore").write_text("*.log\n")
        (root / "sub").mkdir()

    def with_a_line(self, name, author):
        path = self.root / name
        lines = path.read_text().splitlines(True) if path.exists() else []
        at = self.dice.randint(0, len(lines))
        lines[at : at + (self.dice.random() < 0.3)] = [f"{author} {next(self.numbers)}\n"]
        return "".join(lines)

    def write(self, author):
        name = self.dice.choice(NAMES)
        (self.root / "sub").mkdir(exist_ok=True)
        (self.root / name).write_bytes(self.with_a_line(name, author).encode())

    def save(self, _):
        self.write("user")

    def reject(self, _):
        if self.last_edit and (path := self.root / self.last_edit[0]).exists():
            path.write_bytes(path.read_text().replace(self.last_edit[1], "").encode())

    def move(self, _):
        old, new = (self.root / name for name in self.dice.sample(NAMES, 2))
        if old.exists() and new.parent.exists():
            old.replace(new)

    def edit(self, agent):
        name = self.dice.choice(NAMES)
        agent.write(name, text := self.with_a_line(name, "agent"))
        self.last_edit = name, max(text.splitlines(True), key=lambda line: int(line.split()[1]))

    def command(self, agent):
        span = agent.begin("mv")
        for _ in range(self.dice.randint(1, 2)):
            if (roll := self.dice.random()) < 0.5:
                self.write("agent")
            elif roll < 0.85:
                self.move(agent)
            else:
                (self.root / self.dice.choice(NAMES)).unlink(missing_ok=True)
        agent.end(span)

    def long(self, agent):
        if span := self.running.pop(agent.name, None):
            agent.end(span)
        else:
            self.running[agent.name] = agent.begin(is_job=True)

    def prompt(self, agent):
        agent.place += 1

    def undo(self, agent):
        takes_unsure = self.dice.random() < 0.3
        authors = (Author.THREAD, Author.UNSURE) if takes_unsure else (Author.THREAD,)
        self.operate(agent, lambda: agent.undo(f"{agent.place}", authors))

    def redo(self, agent):
        self.operate(agent, lambda: agent.redo(f"{agent.place}"))

    def kill(self, agent):
        agent.fuse = self.dice.randint(0, 25)
        self.dice.choice([self.undo, self.redo])(agent)
        agent.journal.store.close()
        self.running.clear()
        with self.monkeypatch.context() as patch:
            patch.setattr(owners, "still_runs", lambda _: False)
            self.agents[self.agents.index(agent)] = reborn = Agent(self.root, agent.name)
            reborn.place = agent.place
            reborn.journal.look()

    def lines(self):
        return {line for text in files(self.root).values() for line in text.splitlines()}

    def operate(self, agent, operation):
        before = self.lines()
        with contextlib.suppress(Killed):
            operation()
        agent.fuse = None
        if gone := before - self.lines():
            self.checked += len(gone)
            assert gone <= {line for text in agent.recoverable() for line in text.splitlines()}


@pytest.mark.parametrize("start", range(0, STEPS, WALK_LENGTH))
def test_no_line_is_ever_lost(project, monkeypatch, start):
    dice = random.Random(f"{SEED}:{start}")
    walk = Walk(project, dice, monkeypatch)
    for step in dice.choices(list(WEIGHTS), list(WEIGHTS.values()), k=WALK_LENGTH):
        getattr(walk, step)(dice.choice(walk.agents))
    assert walk.checked
