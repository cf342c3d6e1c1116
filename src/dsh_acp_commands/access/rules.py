"""What the user has set for one project. No I/O."""

from collections.abc import Iterable
from typing import Literal, get_args

from dsh_acp_commands.dsh.values import Record

Kind = Literal["allow", "ask", "deny"]


class Rule(Record):
    kind: Kind
    words: list[str]
    level: str | None = None
    """An `allow` rule that came from an approval grants no more access than that did."""


class Access(Record):
    version: Literal[3] = 3
    project: str = ""
    """For whoever reads the file. Its name is what counts."""
    rules: list[Rule] = []
    folders: list[str] = []
    removed_defaults: list[str] = []
    shown: list[str] = []
    """Secret files that the model may read. One inside the project is named from its main folder."""
    hidden: list[str] = []
    variables: list[str] = []
    """The names of those that this project's commands get, though dsh would remove them."""
    agreed: list[str] = []
    """Each is a default question that the user has answered for good, as `ID SUBJECT`."""
    check: str | None = None
    linter: str | None = None
    merged: list[str] = []
    """The keys of other files that have been taken in: a worktree's, or the project's under an earlier name."""

    def with_those_of(self, other: "Access") -> "Access":
        """Of two rules for the same words the stricter stays, and of two checks our own."""
        by_strictness = sorted([*other.rules, *self.rules], key=lambda rule: get_args(Kind).index(rule.kind))
        lists = {
            name: list(dict.fromkeys([*getattr(self, name), *getattr(other, name)]))
            for name in ("folders", "removed_defaults", "shown", "hidden", "variables", "agreed", "merged")
        }
        return self.replacing(
            rules=list({tuple(rule.words): rule for rule in by_strictness}.values()),
            check=self.check or other.check,
            linter=self.linter or other.linter,
            **lists | {"shown": [name for name in lists["shown"] if name not in lists["hidden"]]},
        )

    def with_rule(self, rule: Rule) -> "Access":
        """It takes the place of any other rule for the same words."""
        return self.replacing(rules=[*(each for each in self.rules if each.words != rule.words), rule])

    def agreeing_to(self, more: Iterable[str]) -> "Access":
        return self.replacing(agreed=list(dict.fromkeys([*self.agreed, *more])))
