"""Finds the commits that a goal made, and what it pushed. Blocking.

git's reflogs have both, with their times. What came while none of the goal's commands ran is the user's.
"""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from dsh_acp_commands.changes.journal import Journal
from dsh_acp_commands.changes.record import Entry
from dsh_acp_commands.disk.checkouts import top_above
from dsh_acp_commands.disk.users_git import UsersGit
from dsh_acp_commands.dsh.report_values import Commits
from dsh_acp_commands.view.goal_report import MOST_NAMED
from dsh_acp_commands.view.markdown import headline

_MAKES_A_COMMIT = re.compile(
    r"commit|cherry-pick|revert|am:|.*: Merge made by|.*\((pick|reword|squash|fixup|continue)\)"
)
_MOST_LOGGED = 5000


class _Logged(NamedTuple):
    commit: str
    ref: str
    action: str
    subject: str


def made_in(journal: Journal, entries: Sequence[Entry], since_ms: float) -> list[Commits]:
    project = journal.roots[0]
    if any(entry.missed for entry in entries):
        return without_a_record(project, since_ms)
    periods = {(entry.ran_ns[0] // 10**9, entry.ran_ns[1] // 10**9) for entry in entries if entry.ran_ns}

    def is_ours(second: int) -> bool:
        return any(start <= second <= end for start, end in periods)

    tops = journal.repositories() if periods else []
    found = (_of_repository(journal.users_git, top, project, since_ms, is_ours) for top in tops)
    return [each for each in found if each]


def without_a_record(project: Path, since_ms: float) -> list[Commits]:
    """Then all that came while the goal ran counts."""
    top = top_above(project)
    found = top and _of_repository(UsersGit([project]), top, project, since_ms, lambda _: True)
    return [found] if found else []


def _of_repository(
    git: UsersGit, top: Path, project: Path, since_ms: float, is_ours: Callable[[int], bool]
) -> Commits | None:
    since = int(since_ms // 1000)

    def logged(refs: str) -> list[_Logged]:
        return _reflog(git, top, refs, lambda second: second >= since and is_ours(second))

    made = [each for each in logged("HEAD") if _MAKES_A_COMMIT.match(each.action)]
    pushes = [each for each in logged("--remotes") if each.action.startswith("update by push")]
    # A commit that was amended or reset away is in no branch.
    still_there = (
        set(git.words(top, "rev-list", "HEAD", "--branches", "--remotes", f"--max-age={since}")) if made else set()
    )
    commits = list({each.commit: each for each in reversed(made) if each.commit in still_there}.values())
    if not commits and not pushes:
        return None
    on_a_remote = set(git.words(top, "rev-list", "--remotes", f"--max-age={since}"))
    return Commits(
        repository="" if project.is_relative_to(top) else os.path.relpath(top, project),
        count=len(commits),
        branch=_branch_with(git, top, [each.commit for each in commits]),
        subjects=[headline(each.subject, 80) for each in commits[:MOST_NAMED]],
        pushed_to=sorted({each.ref.removeprefix("refs/remotes/") for each in pushes}),
        unpushed=sum(each.commit not in on_a_remote for each in commits),
    )


def _reflog(git: UsersGit, top: Path, refs: str, is_wanted: Callable[[int], bool]) -> list[_Logged]:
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
    return [
        _Logged(commit, ref, action, subject) for commit, ref, second, action, subject in rows if is_wanted(int(second))
    ]


def _branch_with(git: UsersGit, top: Path, commits: Sequence[str]) -> str:
    """Returns the branch that has them all, and the current one if several do."""
    if not commits:
        return ""
    branches = git.words(top, "for-each-ref", "--format=%(refname)", f"--contains={commits[-1]}", "refs/heads")
    current = git.words(top, "symbolic-ref", "-q", "HEAD")
    branch = next((each for each in [*current, *branches] if each in branches), None)
    has_all = branch and not git.words(top, "rev-list", "--stdin", given="\n".join([*commits, f"^{branch}", ""]))
    return branch.removeprefix("refs/heads/") if branch and has_all else ""
