"""The plan and its execution against an oracle, on trees in memory that do and do not tell case apart."""

import stat
from pathlib import PurePosixPath

from hypothesis import given
from hypothesis import strategies as st

from dsh_acp_commands.changes.record import Change, Version
from dsh_acp_commands.undo.plan import plan
from dsh_acp_commands.undo.restore import as_changes, carry_out

NAMES = st.sampled_from([PurePosixPath("/p", name) for name in ("a", "A", "b", "B", "c")])
ACTS = st.tuples(st.sampled_from(["write", "write large", "remove", "move"]), NAMES, NAMES)
PROMPTS = st.lists(st.lists(ACTS, min_size=1, max_size=3), min_size=1, max_size=3)


class Tree:
    def __init__(self, is_blind):
        self._key, self._places, self._made = (lambda path: str(path).lower()) if is_blind else str, {}, 0

    def listing(self):
        return dict(self._places.values())

    def at(self, path):
        return self._places.get(self._key(path), (None, None))[1]

    def holds(self, path, version):
        return self.at(path) == version

    def is_inside(self, _):
        return True

    def is_one_place(self, one, other):
        return self._key(one) == self._key(other) and self.at(one) is not None

    def merge(self, path, now, base, other):
        return now.blob, True

    def put(self, path, version):
        assert version.is_stored, "there is no copy to write"
        self._write(path, version)

    def rename(self, path, new):
        self._places[self._key(new)] = new, self._places.pop(self._key(path))[1]

    def remove(self, path):
        return bool(self._places.pop(self._key(path)))

    def act(self, acts, *, who):
        """Returns the changes as a scan would find them."""
        before = self.listing()
        for what, path, other in acts:
            self._made += 1
            if what.startswith("write"):
                self._write(path, Version(stat.S_IFREG, f"{'?' * (what != 'write')}{who}{self._made}"))
            elif self.at(path):
                self.remove(path) if what == "remove" else self.rename(path, other)
        after, sources = self.listing(), {version: path for path, version in before.items()}
        differing = (path for path in sorted({*before, *after}) if before.get(path) != after.get(path))
        return [Change(path, before.get(path), after.get(path), sources.get(after.get(path))) for path in differing]

    def _write(self, path, version):
        self._places[self._key(path)] = self._places.get(self._key(path), (path,))[0], version


def take_back(batches, tree):
    planned = plan(batches, tree)
    return planned, carry_out(planned, tree, lambda: None)


def only_small(acts):
    return [(what.removesuffix(" large"), *paths) for what, *paths in acts]


@given(st.booleans(), st.lists(ACTS, max_size=4), PROMPTS)
def test_undisturbed_it_restores_the_tree_and_redo_reverses_that(is_blind, start, prompts):
    (tree := Tree(is_blind)).act(only_small(start), who="user")
    before = tree.listing()
    batches = [tree.act(only_small(acts), who="agent") for acts in prompts]
    after = tree.listing()
    planned, outcomes = take_back(batches, tree)
    assert tree.listing() == before and all(outcome.is_back for outcome in outcomes.values())
    take_back([as_changes(planned.steps)], tree)
    assert tree.listing() == after


@given(st.booleans(), st.lists(ACTS, max_size=4), PROMPTS, st.lists(ACTS, max_size=3))
def test_whatever_happened_it_removes_only_what_the_agent_wrote_and_we_have_a_copy_of(is_blind, start, prompts, later):
    (tree := Tree(is_blind)).act(start, who="user")
    batches = [tree.act(acts, who="agent") for acts in prompts]
    tree.act(later, who="user")
    there = set(tree.listing().values())
    take_back(batches, tree)
    assert all(version.blob.startswith("agent") for version in there - set(tree.listing().values()))
