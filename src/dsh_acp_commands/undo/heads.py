"""What the prompts did to git's history and index, and how the user can reverse that. We never do. Blocking."""

import collections
import contextlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from dsh_acp_commands import invocation
from dsh_acp_commands.changes.journal import Journal
from dsh_acp_commands.changes.record import Entry, Outcome, Version
from dsh_acp_commands.disk.users_git import could_be_blob
from dsh_acp_commands.view.markdown import code

Moves = dict[Path, tuple[str | None, str | None]]

_MOST_STAGED_NAMED = 40
# What shows that an operation is open. A rebase comes first, because it picks commits too.
_OPEN = {
    "rebase-merge": "rebase",
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


def moved_folders(entries: Iterable[Entry]) -> list[Path]:
    """Both places of each repository that was moved. Its files stay with its history."""
    return [place for pair in _relocations(_moves_in(entries)).items() for place in pair]


def notes(journal: Journal, entries: Sequence[Entry], outcomes: Mapping[Path, Outcome], since_ms: float) -> list[str]:
    """`since_ms` is when the first of the prompts began."""
    if not entries:
        return []
    moves, project = _moves_in(entries), journal.roots[0]
    found = list(_of_repositories(moves, project))
    for top in journal.repositories():
        repository = _Repository(journal, top, int(since_ms * 1e6))
        old, new = moves.get(top, (None, None))
        of_head = repository.of_head(old, new) if old and new and old != new else ""
        of_index = repository.of_open_operation() or ("" if of_head else repository.of_staged(entries, outcomes))
        found += [of_index, of_head]
    return list(filter(None, found))


def notes_on_files(
    journal: Journal, entries: Sequence[Entry], outcomes: Mapping[Path, Outcome], since_ms: float
) -> list[str]:
    """As `notes`, for an /undo of some files alone, which is no reason to move HEAD."""
    found = []
    for top in journal.repositories() if entries else []:
        repository = _Repository(journal, top, int(since_ms * 1e6))
        found.append(repository.of_open_operation() or repository.of_committed(outcomes))
        found.append("" if found[-1] else repository.of_staged(entries, outcomes))
    return list(filter(None, found))


def _moves_in(entries: Iterable[Entry]) -> Moves:
    moves: Moves = {}
    for entry in entries:
        moves |= {path: (moves.get(path, move)[0], move[1]) for path, move in entry.heads.items()}
    return moves


def _relocations(moves: Moves) -> dict[Path, Path]:
    """Where each repository that was moved has come from."""
    gone = {old: path for path, (old, new) in moves.items() if old and not new}
    return {path: gone.pop(new) for path, (old, new) in moves.items() if new and not old and new in gone}


def _of_repositories(moves: Moves, project: Path) -> Iterator[str]:
    origins = _relocations(moves)
    for path, (old, new) in moves.items():
        name = os.path.relpath(path, project)
        if path in origins:
            before = os.path.relpath(origins[path], project)
            yield (
                f"**The repository {code(before)} was moved to {code(name)}**, and stays there with all its files. "
                f"To move it back, run {_command('mv', name, before)}, "
                f"or {_command('git', 'mv', name, before)} for a submodule."
            )
        elif new and not old:
            yield f"**A repository was made in {code(name)}.** Its `.git` is still there."
        elif old and not new and path not in origins.values():
            yield f"**The repository in {code(name)} lost its `.git`**, of which no copy is kept."


class _Repository:
    def __init__(self, journal: Journal, top: Path, since_ns: int) -> None:
        self._journal, self._top, self._since = journal, top, since_ns // 10**9 - 1
        folder = os.path.relpath(top, journal.roots[0])
        is_own = journal.roots[0].is_relative_to(top)
        self._git, self._where = (["git"], "") if is_own else (["git", "-C", folder], f" in {code(folder)}")
        self._runs_in = journal.roots[0] if is_own else top

    def of_open_operation(self) -> str:
        places = self._ask("rev-parse", *(word for sign in _OPEN for word in ("--git-path", sign))).splitlines()
        for (sign, operation), place in zip(_OPEN.items(), map(self._top.joinpath, places), strict=False):
            if place.exists() and place.stat().st_mtime < self._since:
                return ""  # It was open before the prompt.
            if place.exists() or (sign.isupper() and self._ask("rev-parse", "-q", "--verify", sign)):
                # `--abort` refuses, or overwrites, once the files have been changed.
                return (
                    f"**git's {operation}{self._where} is still open**, and your next commit would be part of it. "
                    f"To end it and keep the files as they are, run {self._commands([operation, '--quit'], ['reset'])}."
                )
        return ""

    def of_head(self, old: str, new: str) -> str:
        (old_commit, _, old_branch), (new_commit, _, new_branch) = old.partition(" "), new.partition(" ")
        moved = (
            f"**git's HEAD{self._where} moved** from {_place(old_branch, old_commit)} to "
            f"{_place(new_branch, new_commit)}, and stays there. "
            "So git shows the files that went back as uncommitted changes."
        )
        if pushed := self._pushed(new_commit, *([] if old_commit == "-" else [f"^{old_commit}"])):
            revert = self._commands(["revert", *(commit[:12] for commit in pushed[:_MOST_STAGED_NAMED])])
            return f"{moved} That work was pushed, so leave HEAD there. Commit the files, or `/redo` and run {revert}."
        # Each of these moves HEAD and the index, and touches no file.
        if old_commit == "-":
            commands = [["update-ref", "-d", "HEAD"]] if old_branch == new_branch else []
        elif old_branch == new_branch:
            commands = [["reset", old_commit[:12]]]
        elif old_branch:
            commands = [["symbolic-ref", "HEAD", f"refs/heads/{old_branch}"], ["reset"]]
        else:
            commands = [["update-ref", "--no-deref", "HEAD", old_commit[:12]], ["reset"]]
        return moved + (f" To move it back, run {self._commands(*commands)}." if commands else "")

    def of_committed(self, outcomes: Mapping[Path, Outcome]) -> str:
        """Names the files whose change, now taken back, is in a commit."""
        back = [path for path, outcome in outcomes.items() if outcome.is_back and path.is_relative_to(self._top)]
        if not back:
            return ""
        since = f"--max-age={self._since}"
        names = [f":(literal){path.relative_to(self._top).as_posix()}" for path in back[:_MOST_STAGED_NAMED]]
        # If HEAD has the files as they now are, the commit was somebody's earlier one.
        commits = self._ask("rev-list", since, "HEAD", "--", *names).split()
        if not commits or all(self._is_as_in_head(path) for path in back[:_MOST_STAGED_NAMED]):
            return ""
        is_pushed = len(self._ask("rev-list", since, "HEAD", "--not", "--remotes", "--", *names).split()) < len(commits)
        state = "committed and pushed" if is_pushed else "committed"
        return (
            f"**That change is already {state}{self._where}**, in {code(commits[0][:12])}, and stays there. "
            "git now shows the undoing as a change of its own: commit it to take the change back there too."
        )

    def _is_as_in_head(self, path: Path) -> bool:
        blob = self._ask("rev-parse", "-q", "--verify", f"HEAD:{path.relative_to(self._top).as_posix()}").strip()
        return could_be_blob(path.read_bytes(), blob) if blob and path.is_file() else not blob and not path.exists()

    def of_staged(self, entries: Sequence[Entry], outcomes: Mapping[Path, Outcome]) -> str:
        """Names only what the agent wrote. What the user had staged before is theirs."""
        written = collections.defaultdict(list)
        for change in (each for entry in entries for each in entry.changes):
            if outcomes.get(change.path, Outcome.FAILED).is_back and change.path.is_relative_to(self._top):
                written[change.path].append(change.after)
        if not written:
            return ""
        head = self._ask("rev-parse", "-q", "--verify", "HEAD").strip()
        base = head or self._ask("hash-object", "-t", "tree", "--stdin").strip()
        fields = self._ask("diff-index", "--cached", "--raw", "--no-abbrev", "--no-renames", "-z", base).split("\0")
        staged = {self._top / name: facts.split()[3] for facts, name in zip(fields[::2], fields[1::2], strict=False)}
        with self._journal.git.reading() as read:
            paths = [path for path, blob in staged.items() if any(_is(each, blob, read) for each in written[path])]
        names = [os.path.relpath(path, self._runs_in).replace(os.sep, "/") for path in paths]
        names = [f":(literal){name}" if set(name) & set("*?[:") else name for name in names]
        unstage = ["restore", "--staged", "--"] if head else ["rm", "--cached", "-f", "--"]
        command = self._commands([*unstage, *names] if len(names) <= _MOST_STAGED_NAMED else ["reset"])
        said = f"**What was taken back is still staged{self._where}**, so your next commit would have it."
        return f"{said} To unstage it, run {command}." if names else ""

    def _pushed(self, *commits: str) -> list[str]:
        """The commits that were made during the prompts, and that a remote has."""
        made = self._ask("rev-list", f"--max-age={self._since}", *commits).split()
        unpushed = set(self._ask("rev-list", *commits, "--not", "--remotes").split())
        # A commit that was pulled is on a remote too.
        pushes = self._ask("rev-list", "--walk-reflogs", "--remotes", "--grep-reflog=^update by push", "-n1")
        return made if pushes and set(made) - unpushed else []

    def _ask(self, *arguments: str) -> str:
        self._journal.check_wanted()
        return self._journal.users_git.ask(self._top, *arguments) or ""

    def _commands(self, *commands: Sequence[str]) -> str:
        return ", then ".join(_command(*self._git, *words) for words in commands)


def _is(version: Version | None, blob: str, read: Callable[[str], bytes]) -> bool:
    """Returns whether the user's index has this version, where it has that blob."""
    if version is None or version.is_folder:
        return not blob.strip("0")
    with contextlib.suppress(OSError):
        return could_be_blob(read(version.blob), blob)
    return False


def _place(branch: str, commit: str) -> str:
    at = "no commit" if commit == "-" else f"commit {code(commit[:12])}"
    return f"branch {code(branch)} at {at}" if branch else at


def _command(*words: str) -> str:
    return code(invocation.to_paste(words))
