"""A thread's calls and jobs under the real git guard, with no dsh."""

import time
import uuid

from dsh_acp_commands.access.git_guard.inspector import Inspector
from dsh_acp_commands.access.git_guard.note import Stage
from dsh_acp_commands.changes.running import board
from dsh_acp_commands.changes.running.spans import Span
from dsh_acp_commands.disk.landmarks import Landmarks
from dsh_acp_commands.disk.users_git import UsersGit

from rig.project import run

GIT = "git -c user.name=T -c user.email=t@example.invalid -c protocol.file.allow=always"
HOOK = "printf '#!/bin/sh\\ntouch \"$MARK\"\\n' > {0}; chmod +x {0}"


def let_the_clock_tick():
    time.sleep(0.03)


class Guarded:
    """`answer` is True for "Put it back", False for "Keep the change", and None for no answer."""

    def __init__(self, *roots, name="thread", answer=None):
        self.roots, self.name, self.answer = roots, name, answer
        self.inspector = Inspector(name, roots, Landmarks(roots), UsersGit(roots))
        self.asked, self.told = [], []

    def look(self):
        """Returns the cases that the user is told of."""
        cases = self.inspector.look()
        if doubts := [case for case in cases if case.stage is Stage.IN_DOUBT]:
            self.asked += doubts
            cases = self.inspector.decide({case.id for case in doubts}, goes_back=self.answer)
        self.inspector.close_cases({case.id for case in cases})
        self.told += cases
        return cases

    def begin(self, **more):
        self.look()
        span = Span(uuid.uuid4().hex, self.name, 0, "work", time.time_ns(), folders=list(map(str, self.roots)), **more)
        board.post(span)
        return span

    def serve(self):
        """Leaves a job running from an earlier prompt."""
        return self.begin(is_job=True, outlived_its_prompt=True)

    def end(self, span):
        board.end(span.id, time.time_ns(), was_cut_short=False)
        return self.look()

    def killed_in(self, span):
        """Returns the thread as it is reopened."""
        board.end(span.id, time.time_ns(), was_cut_short=True)
        return Guarded(*self.roots, name=self.name, answer=self.answer)

    def run(self, line, **more):
        span = self.begin(**more)
        run(self.roots[0], line)
        return self.end(span)
