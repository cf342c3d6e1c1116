"""What the user has set for one project. No I/O."""

from typing import Literal

from dsh_acp_commands.dsh.values import Record

Kind = Literal["allow", "ask", "deny"]


class Rule(Record):
    kind: Kind
    words: list[str]
    level: str | None = None
    """An `allow` rule that came from an approval grants no more access than that did."""


class Access(Record):
    version: Literal[2] = 2
    project: str = ""
    """For whoever reads the file. Its name is what counts."""
    rules: list[Rule] = []
    folders: list[str] = []
    removed_defaults: list[str] = []
    shown: list[str] = []
    """Secret files that the model may read. One inside the project is named from its main folder."""
    hidden: list[str] = []
    check: str | None = None
    linter: str | None = None

    def with_rule(self, rule: Rule) -> "Access":
        """It takes the place of any other rule for the same words."""
        return self.replacing(rules=[*(each for each in self.rules if each.words != rule.words), rule])
