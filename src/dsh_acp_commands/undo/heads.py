"""What the prompts did to git's history, and how the user can reverse that. We never do. No I/O."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from dsh_acp_commands import invocation
from dsh_acp_commands.undo.record import Entry
from dsh_acp_commands.view.markdown import code


class Heads(NamedTuple):
    notes: list[str]
    moved_folders: list[Path]
    """Both places of each repository that was moved. Its files stay with its history."""


def moved_in(entries: Iterable[Entry], project: Path) -> Heads:
    moves: dict[Path, tuple[str | None, str | None]] = {}
    for entry in entries:
        moves |= {path: (moves.get(path, move)[0], move[1]) for path, move in entry.heads.items()}
    gone = {old: path for path, (old, new) in moves.items() if old and not new}
    notes, folders = [], []
    for path, (old, new) in moves.items():
        name = os.path.relpath(path, project)
        if old and new and old != new:
            notes.append(_of_head(name, old, new))
        elif new and not old and (origin := gone.pop(new, None)):
            before = os.path.relpath(origin, project)
            folders += [origin, path]
            notes.append(
                f"**The repository {code(before)} was moved to {code(name)}**, "
                "and stays there with all its files. To move it "
                f"back, run {_command('mv', name, before)}, or {_command('git', 'mv', name, before)} for a submodule."
            )
        elif new and not old:
            notes.append(f"**A repository was made in {code(name)}.** Its `.git` is still there.")
    lost = (
        f"**The repository in {code(os.path.relpath(path, project))} lost its `.git`**, of which no copy is kept."
        for path in gone.values()
    )
    return Heads([*notes, *lost], folders)


def _of_head(folder: str, old: str, new: str) -> str:
    (old_commit, _, old_branch), (new_commit, _, new_branch) = old.partition(" "), new.partition(" ")
    git = ["git"] if folder == "." or folder.startswith("..") else ["git", "-C", folder]
    # Each of these moves HEAD and the index, and touches no file.
    if old_commit == "-":
        commands = [[*git, "update-ref", "-d", "HEAD"]] if old_branch == new_branch else []
    elif old_branch == new_branch:
        commands = [[*git, "reset", old_commit[:12]]]
    elif old_branch:
        commands = [[*git, "symbolic-ref", "HEAD", f"refs/heads/{old_branch}"], [*git, "reset"]]
    else:
        commands = [[*git, "update-ref", "--no-deref", "HEAD", old_commit[:12]], [*git, "reset"]]
    where = "" if len(git) == 1 else f" in {code(folder)}"
    return (
        f"**git's HEAD{where} moved** from {_place(old_branch, old_commit)} to "
        f"{_place(new_branch, new_commit)}, and stays "
        "there. So git shows the files that went back as uncommitted changes."
        + (f" To move it back, run {', then '.join(_command(*words) for words in commands)}." if commands else "")
    )


def _place(branch: str, commit: str) -> str:
    at = "no commit" if commit == "-" else f"commit {code(commit[:12])}"
    return f"branch {code(branch)} at {at}" if branch else at


def _command(*words: str) -> str:
    return code(invocation.to_paste(words))
