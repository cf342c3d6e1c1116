"""Asks git which words the project had committed before the thread began. Blocking."""

from collections.abc import Iterable
from pathlib import Path

from dsh_acp_commands.access.origin import OriginFinder
from dsh_acp_commands.disk.users_git import UsersGit


class CommittedWords:
    def __init__(self, origin: OriginFinder, git: UsersGit) -> None:
        self._origin = origin
        self._git = git
        self._asked: set[str] = set()
        self.files_with: dict[str, list[str]] = {}
        """Each committed word, with the files that hold it. There are none for a word that only stands in a path."""

    def look_up(self, words: Iterable[str]) -> None:
        new = {word for word in words if "\n" not in word and "\r" not in word} - self._asked
        if not new:
            return
        self._asked |= new
        for top, commit in self._origin.find().commits.items():
            self._look_in(Path(top), commit, new)

    def _look_in(self, top: Path, commit: str, words: set[str]) -> None:
        # The words go by standard input, because they may be secrets.
        options = ["-I", "-F", "-o", "-z", "--no-color", "--no-line-number", "--no-column", "--no-recurse-submodules"]
        answer = self._git.ask(top, "grep", *options, "-f", "-", commit, given="\n".join(words)) or ""
        for line in set(answer.split("\n")):
            place, _, match = line.partition("\0")
            for word in words:
                if word in match:  # git prints only the longest of two that overlap.
                    self.files_with.setdefault(word, []).append(str(top / place.partition(":")[2]))
        if others := words - self.files_with.keys():
            paths = self._git.ask(top, "ls-tree", "-r", "-z", "--name-only", commit) or ""
            self.files_with |= {word: [] for word in others if word in paths}
