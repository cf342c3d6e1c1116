"""Which command lines an `allow` rule lets out of the sandbox, and which rule a button may offer. No I/O."""

import re
from typing import NamedTuple

from dsh_acp_commands.access.command_line import plain_commands, program_of
from dsh_acp_commands.access.rules import Access, Rule

# None of these runs a file of the project's. A list of those that do could never be complete.
_OFFERED = re.compile(
    r"git (fetch|push|ls-remote)|gh (pr (view|list|status|checks|diff)|(issue|run|release) (view|list))"
    r"|docker (ps|images|logs)|ls|mkdir|touch"
)
_NAMES_A_PROGRAM = re.compile(
    r"-+[\w-]*(exec|command|program|shell|editor|pager|browser|rsh|wrapper|helper|plugin|config|template|pack)[\w-]*(=.*)?"
    r"|.*(Proxy|Local)Command.*",
    re.IGNORECASE | re.DOTALL,
)
# git takes any abbreviation that is not ambiguous.
_GIT_OPTIONS = ("--upload-pack", "--receive-pack", "--exec", "--git-dir", "--work-tree", "--open-files-in-pager")
_SHORT_OPTIONS = {
    "git": "cC",
    "git clone": "uc",
    "git ls-remote": "u",
    "git rebase": "x",
    "git difftool": "x",
    "git grep": "O",
    "rsync": "e",
    "scp": "SF",
    "ssh": "F",
    "tar": "IF",
}


class Coverage(NamedTuple):
    access: Access
    level: str
    powershell: bool
    git_runs_project_files: bool = False

    def covers(self, line: str) -> bool:
        return self._uncovered(line) == []

    def rule_to_offer(self, line: str) -> Rule | None:
        """Returns the one rule that would cover this line, if it is on the short list."""
        prefixes = {self._prefix(command) for command in self._uncovered(line) or []}
        prefix = prefixes.pop() if len(prefixes) == 1 else None
        return Rule(kind="allow", words=list(prefix), level=self.level) if prefix else None

    def _uncovered(self, line: str) -> list[list[str]] | None:
        """Returns None if no rule could cover the line."""
        commands = plain_commands(line, powershell=self.powershell)
        rules = [rule for rule in self.access.rules if rule.kind == "allow" and rule.level in (None, self.level)]
        return commands and [each for each in commands if not any(self._allows(rule, each) for rule in rules)]

    def _allows(self, rule: Rule, command: list[str]) -> bool:
        # A rule that the user typed has no level, and is theirs.
        is_outgrown = rule.level is not None and command[0] == "git" and self.git_runs_project_files
        length = len(rule.words)
        return (
            bool(length)
            and command[:length] == rule.words
            and not is_outgrown
            and not _names_a_program(command, length)
        )

    def _prefix(self, command: list[str]) -> tuple[str, ...] | None:
        starts = (command[:length] for length in (1, 2, 3) if " " not in "".join(command[:length]))
        words = next((words for words in starts if _OFFERED.fullmatch(" ".join(words))), [])
        return tuple(words) if self._allows(Rule(kind="allow", words=words, level=self.level), command) else None


def _names_a_program(command: list[str], start: int) -> bool:
    """Judges the words from `start` on, which the rule does not spell out."""
    program = program_of(command[0])
    letters = _SHORT_OPTIONS.get(" ".join([program, *command[1:2]])) or ""
    if program != "git" or command[1:2] == [] or command[1].startswith("-"):
        letters += _SHORT_OPTIONS.get(program, "")
    for word in command[start:]:
        option = word.partition("=")[0]
        if program == "git" and (
            "::" in word or (len(option) > 2 and any(each.startswith(option) for each in _GIT_OPTIONS))
        ):
            return True
        # A pattern can match a file that the model has named like an option.
        if _NAMES_A_PROGRAM.fullmatch(word) or re.match(r"(-.*)?[*?]", word):
            return True
        if letters and re.match(rf"-[A-Za-z]*[{letters}]", word):
            return True
    return False
