"""Tells a hook that git has checked out from one that the agent wrote. Blocking.

Projects such as those with husky commit their hooks, so a switch of branch changes them. That is no change if the
content comes from a commit that no call of ours made. To know which commits those are, each look compares the
repository's refs with those of the last one. docs/formats.md has the format.
"""

import contextlib
import os
import re
import stat
from collections.abc import Iterable, Sequence
from pathlib import Path

from dsh_acp_commands.access.git_guard.files import Guarded
from dsh_acp_commands.changes.running.spans import Span
from dsh_acp_commands.changes.store.git import blob_id
from dsh_acp_commands.disk import folders
from dsh_acp_commands.disk.atomic import write_atomically
from dsh_acp_commands.disk.checkouts import Checkout, as_git_finds_it, top_above
from dsh_acp_commands.disk.stamps import stamp_at
from dsh_acp_commands.disk.users_git import UsersGit, could_be_blob
from dsh_acp_commands.dsh.values import Record

_MOST_ACCEPTED = 200


class _Commits(Record):
    version: int = 1
    tips: list[str] | None = None
    ours: list[str] = []
    """Those that a call of ours made, and that touch a guarded file."""
    accepted: list[str] = []
    """The digests of hooks that were in place before git replaced them, as `git stash` does."""


class TrackedHooks:
    def __init__(self, git: UsersGit) -> None:
        self._git = git
        self._stamps: dict[Path, object] = {}

    def follow_commits(self, guarded: Iterable[Path], spans: Sequence[Span]) -> None:
        """`guarded` are the hooks and settings that lie outside git's own folders."""
        by_checkout: dict[Checkout, list[Path]] = {}
        for path in guarded:
            if checkout := _checkout_holding(path):
                by_checkout.setdefault(checkout, []).append(path)
        for checkout, paths in by_checkout.items():
            stamp = _stamp_of_refs(checkout)
            if self._stamps.get(checkout.top) != stamp:
                calls = [span for span in spans if span.counts_as_a_call and not span.is_approved]
                self._follow(checkout, paths, was_in_a_call=any(span.reaches(checkout.own) for span in calls))
                self._stamps[checkout.top] = stamp

    def is_gits_doing(self, path: Path, before: Guarded | None, now: Guarded | None) -> bool:
        """Returns whether the file is now as somebody else has committed it, or has gone because of such a commit."""
        checkout = _checkout_holding(path)
        if not checkout:
            return False
        commits = _read(checkout)
        if now:
            is_known = self._is_known(
                checkout, commits, path, now, has_same_mode=bool(before and before.mode == now.mode)
            )
        else:
            was_known = before and self._is_known(checkout, commits, path, before, has_same_mode=True)
            is_known = bool(was_known) and self._is_rightly_absent(checkout, commits, path)
        if is_known and before:
            accepted = list(dict.fromkeys([*commits.accepted, _digest(path, before)]))
            _write(checkout, commits.replacing(accepted=accepted[-_MOST_ACCEPTED:]))
        return is_known

    def _follow(self, checkout: Checkout, paths: Sequence[Path], *, was_in_a_call: bool) -> None:
        commits = _read(checkout)
        tips = sorted(set(self._git.words(checkout.top, "rev-list", "--no-walk", "--all")))
        if tips == commits.tips:
            return
        made = self._made_here(checkout, paths, commits.tips) if was_in_a_call and commits.tips is not None else []
        _write(checkout, commits.replacing(tips=tips, ours=[*commits.ours, *made]))

    def _made_here(self, checkout: Checkout, paths: Sequence[Path], old_tips: Sequence[str]) -> list[str]:
        """Returns the new commits that touch these paths, without those that came by a fetch."""

        def new_from(tips: Iterable[str]) -> set[str]:
            revisions = "".join(f"{each}\n" for each in [*tips, *(f"^{tip}" for tip in old_tips)])
            arguments = ["--ignore-missing", "--full-history", "--stdin", "--", *_pathspecs(checkout, paths)]
            return set(self._git.words(checkout.top, "rev-list", *arguments, given=revisions))

        def logged(refs: str, action: str) -> list[str]:
            return self._git.words(checkout.top, "rev-list", "--walk-reflogs", "-E", f"--grep-reflog=^({action})", refs)

        new = new_from(self._git.words(checkout.top, "rev-list", "--no-walk", "--all"))
        if not new:
            return []
        fetched = new_from(logged("--remotes", "fetch|pull")) - new_from(logged("--remotes", "update by push"))
        fetched -= set(logged("--all", "commit"))
        return sorted(new - fetched)

    def _is_known(
        self, checkout: Checkout, commits: _Commits, path: Path, file: Guarded, *, has_same_mode: bool
    ) -> bool:
        if _digest(path, file) in commits.accepted:
            return True
        names = _pathspecs(checkout, [path])
        touching = self._git.words(checkout.top, "rev-list", "--all", "--full-history", "--", *names)
        others = "".join(f"{commit}\n" for commit in touching if commit not in commits.ours)
        options = ["--stdin", "-r", "-m", "--root", "--raw", "--no-abbrev", "--no-renames"]
        listed = self._git.ask(checkout.top, "diff-tree", *options, "--", *names, given=others) or ""
        versions = re.findall(r"(?m)^:\d+ (\d+) \w+ (\w+) ", listed)
        return any(
            could_be_blob(file.content, blob) and _fits(file, int(mode, 8), has_same_mode) for mode, blob in versions
        )

    def _is_rightly_absent(self, checkout: Checkout, commits: _Commits, path: Path) -> bool:
        names = _pathspecs(checkout, [path])
        is_in_head = self._git.ask(checkout.top, "ls-tree", "HEAD", "--", *names) != ""
        last = self._git.words(checkout.top, "rev-list", "-n1", "HEAD", "--", *names)
        return not is_in_head and set(last).isdisjoint(commits.ours)


def _fits(file: Guarded, committed_mode: int, has_same_mode: bool) -> bool:
    """git runs a hook only if it is executable, so making one so is a change."""
    if stat.S_IFMT(file.mode) != stat.S_IFMT(committed_mode):
        return False
    return has_same_mode or stat.S_ISLNK(file.mode) or bool(committed_mode & 0o100) or not file.mode & 0o100


def _checkout_holding(path: Path) -> Checkout | None:
    top = top_above(path.parent)
    return as_git_finds_it(top) if top and ".git" not in path.relative_to(top).parts else None


def _pathspecs(checkout: Checkout, paths: Sequence[Path]) -> list[str]:
    return [f":(literal){path.relative_to(checkout.top).as_posix()}" for path in paths]


def _stamp_of_refs(checkout: Checkout) -> object:
    """git renames each ref into place, which changes the stamp of its folder."""
    places = [folder for folder, _, _ in os.walk(checkout.common / "refs")]
    places += [f"{checkout.own}/HEAD", f"{checkout.common}/packed-refs", f"{checkout.common}/reftable"]
    return list(map(stamp_at, places))


def _digest(path: Path, file: Guarded) -> str:
    return blob_id(b"%b\0%o\0%b" % (os.fsencode(path.name), file.mode, file.content))


def _file_of(checkout: Checkout) -> Path:
    return folders.git_guard() / "commits" / f"{folders.project_key(checkout.common)}.json"


def _read(checkout: Checkout) -> _Commits:
    with contextlib.suppress(FileNotFoundError, ValueError):
        return _Commits.model_validate_json(_file_of(checkout).read_bytes())
    return _Commits()


def _write(checkout: Checkout, commits: _Commits) -> None:
    write_atomically(_file_of(checkout), commits.model_dump_json().encode())
