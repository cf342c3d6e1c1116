"""Two threads and a user in one project, in a seeded order. UNDO_STEPS and RANDOM_SEED lengthen the walk.

Every line is written once, and names its author. No operation may lose a line: it is on the disk, or /recover has it.
Each claim of each reply, and of each notice to the model, is compared with the tree.
"""

import collections
import itertools
import json
import os
import random
import re

import pytest

from dsh_acp_commands.disk import owners

from rig.platforms import WINDOWS
from rig.project import Killed
from rig.undoing import Talk, lists_in

STEPS, SEED = int(os.environ.get("UNDO_STEPS", 300)), int(os.environ.get("RANDOM_SEED", 1))
WALK_LENGTH = 100
NAMES = ["a", "b", "c", "sub/d", "sub/e", "f.log", ".env", "data/db"]
WEIGHTS = {"save": 5, "reject": 2, "move": 1, "unsaved": 1, "edit": 6, "command": 7, "long": 1, "prompt": 4}
WEIGHTS |= {"undo": 4, "undo_path": 2, "redo": 2, "diff": 1, "recover": 1, "kill": 1}
DONE = ("Restored", "Moved back", "Removed")


class Walk:
    def __init__(self, root, dice, monkeypatch):
        self.root, self.dice, self.numbers, self.monkeypatch = root, dice, itertools.count(), monkeypatch
        (root / ".gitignore").write_text("*.log\n.env\ndata/\n")
        self.agents, self.running, self.unsaved_names = [Talk(root, name) for name in "12"], {}, set()
        self.last_edit, self.checked = None, collections.Counter()
        self.is_resuming = dict.fromkeys("12", False)
        for agent in self.agents:
            agent.prompt()

    def tree(self):
        paths = {name: self.root / name for name in NAMES}
        found = {name: f"-> {path.readlink()}" for name, path in paths.items() if path.is_symlink()}
        return found | {name: path.read_text() for name, path in paths.items() if name not in found and path.exists()}

    def with_a_line(self, name, author):
        lines = self.tree().get(name, "").splitlines(True)
        at = self.dice.randint(0, len(lines))
        lines[at : at + (self.dice.random() < 0.3)] = [f"{author} {next(self.numbers)}\n"]
        return "".join(lines)

    def a_plain_name(self):
        return self.dice.choice([name for name in NAMES if not (self.root / name).is_symlink()])

    def write(self, author):
        path = self.root / (name := self.a_plain_name())
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(self.with_a_line(name, author).encode())

    def save(self, _):
        self.write("user")
        self.unsaved_names.clear()

    def unsaved(self, _):
        self.unsaved_names.add(self.dice.choice(NAMES))

    def reject(self, _):
        if self.last_edit and (path := self.root / self.last_edit[0]).exists() and not path.is_symlink():
            path.write_bytes(path.read_text().replace(self.last_edit[1], "").encode())

    def move(self, _):
        old, new = (self.root / name for name in self.dice.sample(NAMES, 2))
        if os.path.lexists(old) and new.parent.exists():
            old.replace(new)

    def edit(self, agent):
        self.begin_turn(agent)
        name = self.a_plain_name()
        agent.write(name, text := self.with_a_line(name, "agent"))
        self.last_edit = name, max(text.splitlines(True), key=lambda line: int(line.split()[1]))

    def command(self, agent):
        self.begin_turn(agent)
        span = agent.begin("mv")
        for _ in range(self.dice.randint(1, 2)):
            if (roll := self.dice.random()) < 0.5:
                self.write("agent")
            elif roll < 0.75:
                self.move(agent)
            else:
                (path := self.root / self.dice.choice(NAMES)).unlink(missing_ok=True)
                if roll > 0.92 and not WINDOWS and path.parent.exists():
                    path.symlink_to(f"nowhere {next(self.numbers)}")
        agent.end(span)

    def long(self, agent):
        if span := self.running.pop(agent.name, None):
            agent.end(span)
        else:
            self.begin_turn(agent)
            self.running[agent.name] = agent.begin("serve", is_job=True)

    def begin_turn(self, agent):
        """After a command of the user's, the agent works only in a new prompt."""
        if agent.place is None:
            self.prompt(agent)

    def prompt(self, agent):
        self.is_resuming[agent.name], news, tree = False, agent.prompt(), self.tree()
        for quoted, what in re.findall(r'(?m)^(".*?") (was removed|is back as it was|is now an empty file)', news):
            name, self.checked["notices"] = self.name_in(quoted), self.checked["notices"] + 1
            assert (name in tree) == (what != "was removed") and (what != "is now an empty file" or not tree[name])
        for heading, names in re.findall(r"(?m)^(Now another version|Removed): (.*)", news):
            self.checked["notices"] += 1
            assert all((name in tree) == (heading != "Removed") for name in self.names_in(names)), news

    def name_in(self, quoted):
        return os.path.relpath(json.loads(quoted), self.root).replace(os.sep, "/")

    def names_in(self, text):
        return {self.name_in(each) for each in re.findall(r'"[^"]*"', text)} & set(NAMES)

    def undo(self, agent):
        if span := self.running.pop(agent.name, None):
            agent.end(span)
        self.operate(agent, "undo", 1, skip=self.dice.random() < 0.2)

    def undo_path(self, agent):
        name = self.dice.choice([*NAMES, "sub"])
        changed = self.operate(agent, "undo_files", [self.root / name])
        assert all(each.startswith(name) for each in changed)

    def redo(self, agent):
        self.operate(agent, "redo")

    def recover(self, agent):
        self.operate(agent, "recover", self.root / self.dice.choice(NAMES), 1)

    def diff(self, agent):
        before, agent.cards = self.tree(), []
        named = lists_in(agent.type("diff"))
        assert self.tree() == before
        assert {name for name, heading in named if "not shown" not in heading} == {
            name.replace(os.sep, "/") for name in agent.cards
        }

    def kill(self, agent):
        agent.fuse = self.dice.randint(0, 40)
        self.operate(agent, *self.dice.choice([("undo", 1), ("redo",)]))
        agent.journal.store.close()
        self.running.clear()
        with self.monkeypatch.context() as patch:
            patch.setattr(owners, "still_runs", lambda _: False)
            self.agents[self.agents.index(agent)] = reborn = Talk(self.root, agent.name, agent.log)
            reborn.place = None
            reborn.journal.look()

    def operate(self, agent, *command, **flags):
        """Returns the names that it changed."""
        agent.choice, agent.ticked = self.dice.choice(["take-back", "leave", "choose"]), self.dice.sample(NAMES, 4)
        agent.unsaved, agent.place, agent.told = {self.root / name for name in self.unsaved_names}, None, []
        before, events, reply = self.tree(), len(agent.log), None
        try:
            reply = agent.type(*command, **flags)
        except Killed:
            self.is_resuming[agent.name] = True
        agent.fuse, after = None, self.tree()
        changed = {name for name in NAMES if before.get(name) != after.get(name)}
        assert not changed & self.unsaved_names
        if gone := lines_of(before) - lines_of(after):
            self.checked["lines"] += len(gone)
            assert gone <= {line for text in agent.recoverable() for line in text.splitlines()}
        if reply is not None:
            assert (len(agent.log) > events) == bool(re.match(r"\*\*(Took|Brought) back", reply)), reply
            self.check_claims(agent, reply, changed, before, after)
            self.is_resuming[agent.name] |= "not finished" in reply
        return changed

    def check_claims(self, agent, reply, changed, before, tree):
        claims = {name: heading for name, heading in lists_in(reply) if name in NAMES}
        done = {name for name, heading in claims.items() if heading.startswith(DONE)}
        # A move is named by the place that it fills, and not by the one that it leaves.
        moved = {tree.get(name) for name in done if claims[name] == "Moved back"}
        assert changed <= done | {name for name in before if name not in tree and before[name] in moved}, reply
        assert not re.search("othing was changed|No file was changed|already as", reply) or not changed, reply
        for name, heading in claims.items():
            self.checked["claims"] += 1
            if "unsaved" in heading:
                assert name in self.unsaved_names, reply
            if name in done:
                assert name in changed or self.is_resuming[agent.name], (name, reply)
                assert (name not in tree) == (heading == "Removed") or "except" in heading, (name, reply)
        for heading, names in re.findall(r"(?m)^(Taken back|Changed again): (.*)", "\n".join(agent.told)):
            wholly = {name for name in done if "except" not in claims[name]}
            assert wholly <= self.names_in(names) and (heading == "Taken back" or wholly == self.names_in(names))


def lines_of(tree):
    return {line for text in tree.values() if not text.startswith("-> ") for line in text.splitlines()}


@pytest.mark.parametrize("start", range(0, STEPS, WALK_LENGTH))
def test_no_line_is_ever_lost_and_every_claim_is_true(project, monkeypatch, start):
    dice = random.Random(f"{SEED}:{start}")
    walk = Walk(project, dice, monkeypatch)
    for step in dice.choices(list(WEIGHTS), list(WEIGHTS.values()), k=WALK_LENGTH):
        getattr(walk, step)(dice.choice(walk.agents))
    assert walk.checked["claims"]
