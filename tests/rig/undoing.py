"""/undo and its like on a real project and store, with a list of events in place of dsh's log. It is quick enough for
ten thousand steps, and tests/e2e runs the same commands on dsh."""

import asyncio
import contextlib
import re
import time
from types import SimpleNamespace

from dsh_acp_commands.changes.later_edits import LaterEdits
from dsh_acp_commands.dsh import events
from dsh_acp_commands.undo.actions import Actions

from rig.project import Agent


def lists_in(reply):
    """Each name in a reply's lists, with the heading that it stands under."""
    found = re.findall(r"(?m)^([^\n*][^\n]*):\n\n((?:- .*\n?)+)", reply)
    return [(name.replace("\\", "/"), heading) for heading, names in found for name in re.findall(r"`(.*)`", names)]


class Talk(Agent):
    """Stands for the thread, its recorder and its user at once."""

    def __init__(self, root, name="thread", log=(), others=()):
        super().__init__(root, name, others)
        self.log, self.told, self.cards, self.questions, self.unsaved = list(log), [], [], [], set()
        self.choice, self.ticked, self.has_forms = "take-back", [], True
        self.project = SimpleNamespace(folders=[str(root)])
        self.state = SimpleNamespace(model=SimpleNamespace(context_window=None))
        self._watcher = LaterEdits()

    def prompt(self, text="work"):
        """Returns what the model hears of the files."""
        self.place = len(self.log)
        self.log += [
            events.TurnStarted(type="turn-started", seq=self.place, time_ms=time.time() * 1000),
            events.UserMessage(type="user-message", seq=self.place + 1, blocks=[{"type": "text", "text": text}]),
        ]
        self._watcher.look(self.journal)
        return "\n".join(self._watcher.take_news())

    def type(self, command, *arguments, **more):
        calls = SimpleNamespace(
            occupation=_giving(None), end_jobs=_giving([]), summarised=_giving([]), undo=self._undo, redo=self._redo
        )
        thread = SimpleNamespace(project=self.project, state=self.state, history=self._history, only=lambda _: calls)
        actions = Actions(thread, self, self, self._unsaved_among)
        flags = {"skip": False} if command in ("undo", "redo") else {}
        return asyncio.run(getattr(actions, command)(*arguments, **flags | more))

    async def use(self, work):
        return work(self.journal)

    def users_own_writes(self, paths):
        return contextlib.nullcontext()

    def show(self, heading, content):
        self.cards.append(heading.title)

    async def pick(self, title, markdown, buttons):
        self.questions.append((markdown, [button.id for button in buttons]))
        return self.choice

    async def tick(self, message, label, names):
        return [name for name in names if name in self.ticked]

    async def _unsaved_among(self, paths):
        return self.unsaved.intersection(paths)

    async def _history(self):
        for event in self.log:
            yield event

    async def _undo(self, prompts, start, marker, restore):
        self.log.append(events.Undone(type="undone", seq=len(self.log), prompts=prompts))
        self.told.append(marker)

    async def _redo(self, prompts, accounts, restore):
        self.log.append(events.Redone(type="redone", seq=len(self.log), prompts=prompts, messages=prompts))
        self.told += accounts


def _giving(value):
    async def call(**_):
        return value

    return call
