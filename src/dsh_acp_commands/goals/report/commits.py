"""Finds the commits that a goal made, and what it pushed. Blocking.

git's reflogs have both, with their times. What came while none of the goal's commands ran is the user's.
"""

import os
import re
import sys
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from dsh_acp_commands.changes.journal import Journal
from dsh_acp_commands.changes.record import Entry
from dsh_acp_commands.disk.checkouts import top_above
from dsh_acp_commands.disk.users_git import UsersGit
from dsh_acp_commands.dsh.report_values import Commits
from dsh_acp_commands.goals.report import untraced_pushes
from dsh_acp_commands.view.goal_report import MOST_NAMED
from dsh_acp_commands.view.markdown import headline

_MAKES_A_COMMIT = re.compile(
    r"commit|cherry-pick|revert|am:|.*: Merge made by|.*\((pick|reword|squash|fixup|continue)\)"
)
_MOST_LOGGED = 5000
_NO_COMMIT = "-"


class _Logged(NamedTuple):
    commit: str
    ref: str
    second: int
    action: str
    subject: str


class _Work(NamedTuple):
    """What is known of a goal's commands. Times are in whole seconds, as in a reflog."""

    since: int
    periods: Collection[tuple[int, int]]
    lines: Collection[str] = ()
    first_heads: Mapping[Path, str | None] = {}
    """Where each repository's HEAD was when the goal began, if that is known."""

    def ran_at(self, second: int) -> bool:
        return second >= self.since and any(start <= second <= end for start, end in self.periods)


def made_in(journal: Journal, entries: Sequence[Entry], since_ms: float) -> list[Commits]:
    project = journal.roots[0]
    if any(entry.missed for entry in entries):
        return without_a_record(project, since_ms)
    periods = {(entry.ran_ns[0] // 10**9, entry.ran_ns[1] // 10**9) for entry in entries if entry.ran_ns}
    tops = journal.repositories() if periods else []
    first_heads: dict[Path, str | None] = dict.fromkeys(tops, "HEAD")
    for entry in reversed(entries):
        first_heads |= {top: before and before.split()[0] for top, (before, _) in entry.heads.items()}
    work = _Work(int(since_ms // 1000), periods, {entry.command for entry in entries}, first_heads)
    found = (_of_repository(journal.users_git, top, project, work) for top in tops)
    return [each for each in found if each]


def without_a_record(project: Path, since_ms: float) -> list[Commits]:
    """Then all that came while the goal ran counts."""
    top = top_above(project)
    work = _Work(int(since_ms // 1000), [(0, sys.maxsize)])
    found = top and _of_repository(UsersGit([project]), top, project, work)
    return [found] if found else []


def _of_repository(git: UsersGit, top: Path, project: Path, work: _Work) -> Commits | None:
    commits = _commits_of(git, top, work)
    pushes = [each for each in _reflog(git, top, "--remotes", work) if each.action.startswith("update by push")]
    pushed_to = sorted({each.ref.removeprefix("refs/remotes/") for each in pushes})
    is_the_projects = project.is_relative_to(top)
    traced = {ref.partition("/")[0] for ref in pushed_to}
    untraced = untraced_pushes.targets_among(work.lines, git, top) if commits or is_the_projects else []
    untraced = [target for target in untraced if target not in traced]
    if not commits and not pushed_to and not untraced:
        return None
    on_a_remote = _recent(git, top, work, "--remotes")
    return Commits(
        repository="" if is_the_projects else os.path.relpath(top, project),
        count=len(commits),
        branch=_branch_with(git, top, [each.commit for each in commits]),
        subjects=[headline(each.subject, 80) for each in commits[:MOST_NAMED]],
        pushed_to=pushed_to,
        perhaps_pushed_to=untraced,
        unpushed=sum(each.commit not in on_a_remote for each in commits),
    )


def _commits_of(git: UsersGit, top: Path, work: _Work) -> list[_Logged]:
    """Returns the earliest first."""
    made = [each for each in _reflog(git, top, "HEAD", work) if _MAKES_A_COMMIT.match(each.action)]
    first_head = work.first_heads.get(top) or _NO_COMMIT
    # The user may have committed just before the goal, in the same second.
    if first_head != _NO_COMMIT and any(each.second == work.since for each in made):
        there_before = _recent(git, top, work, first_head)
        made = [each for each in made if each.second > work.since or each.commit not in there_before]
    # A commit that was amended or reset away is in no branch.
    still_there = _recent(git, top, work, "HEAD", "--branches", "--remotes") if made else set()
    return list({each.commit: each for each in reversed(made) if each.commit in still_there}.values())


def _recent(git: UsersGit, top: Path, work: _Work, *tips: str) -> set[str]:
    return set(git.words(top, "rev-list", *tips, f"--max-age={work.since}", "--"))


def _reflog(git: UsersGit, top: Path, refs: str, work: _Work) -> list[_Logged]:
    """Returns the latest first."""
    options = [
        "--walk-reflogs",
        "--no-show-signature",
        "--date=unix",
        f"-n{_MOST_LOGGED}",
        "--format=%H %gD%x00%gs%x00%s",
    ]
    listed = git.ask(top, "log", *options, refs, "--") or ""
    rows = re.findall(r"(?m)^(\w+) (.*)@\{(\d+)\}\x00(.*)\x00(.*)$", listed.encode(errors="replace").decode())
    logged = (_Logged(commit, ref, int(second), action, subject) for commit, ref, second, action, subject in rows)
    return [each for each in logged if work.ran_at(each.second)]


def _branch_with(git: UsersGit, top: Path, commits: Sequence[str]) -> str:
    """Returns the branch that has them all, and the current one if several do."""
    if not commits:
        return ""
    branches = git.words(top, "for-each-ref", "--format=%(refname)", f"--contains={commits[-1]}", "refs/heads")
    current = git.words(top, "symbolic-ref", "-q", "HEAD")
    branch = next((each for each in [*current, *branches] if each in branches), None)
    has_all = branch and not git.words(top, "rev-list", "--stdin", given="\n".join([*commits, f"^{branch}", ""]))
    return branch.removeprefix("refs/heads/") if branch and has_all else ""
