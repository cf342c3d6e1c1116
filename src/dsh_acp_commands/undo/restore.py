"""Carries a plan out, in an order that loses nothing wherever it is cut short.

Spellings and moves come first, then writes, then removals. Only a write that has to wait for something of another kind
to leave its place comes last. Each step looks at its path once more, so a save made since the plan is never
overwritten.
"""

import stat
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

from dsh_acp_commands.changes.record import Change, Outcome, Version
from dsh_acp_commands.undo.plan import Plan, Step, Tree


class WritableTree(Tree, Protocol):
    def put(self, path: Path, version: Version) -> None: ...
    def rename(self, path: Path, new: Path) -> None: ...

    def remove(self, path: Path) -> bool:
        """False for a folder that is not empty."""


def as_changes(steps: Sequence[Step]) -> list[Change]:
    """Taking these back reverses the steps, however many of them have happened."""
    changes = []
    for step in steps:
        if step.comes_from:
            changes += [
                Change(step.comes_from, step.wanted, None),
                Change(step.path, step.now, step.wanted, step.comes_from),
            ]
        elif step.spelled:
            changes += [Change(step.spelled, step.now, None), Change(step.path, None, step.wanted)]
        else:
            changes.append(Change(step.path, step.now, step.wanted))
    # A path that a move leaves can get another file in the same operation.
    vacated = {str(change.path): change.before for change in changes if change.after is None}
    refilled = {str(change.path) for change in changes if change.after and str(change.path) in vacated}
    return [
        change._replace(before=vacated[str(change.path)]) if str(change.path) in refilled else change
        for change in changes
        if change.after or str(change.path) not in refilled
    ]


def carry_out(plan: Plan, tree: WritableTree, check_wanted: Callable[[], None]) -> dict[Path, Outcome]:
    """Returns what became of each path. A folder is named only where nothing in it tells the story."""
    outcomes, held = dict(plan.outcomes), set[Path]()
    steps = sorted(plan.steps, key=lambda step: step.path.parts)
    in_the_way = {step.path for step in steps if step.now and step.wanted and _kind(step.now) != _kind(step.wanted)}

    def waits(step: Step) -> bool:
        return bool(in_the_way) and not in_the_way.isdisjoint([step.path, *step.path.parents])

    def attempt(step: Step, action: Callable[[Step, WritableTree], Outcome | None]) -> None:
        check_wanted()
        if step.path in held:
            return
        try:
            if step.needs in held:
                obstacle: Outcome | None = Outcome.SOURCE_NOT_BACK
            else:
                obstacle = action(step, tree) if tree.is_inside(step.path) else Outcome.OUTSIDE
        except OSError:
            obstacle = Outcome.FAILED
        if obstacle:
            outcomes[step.path] = obstacle
            held.add(step.path)

    for step in steps:
        if step.comes_from or (step.spelled and step.wanted):
            attempt(step, _move)
    writes = [step for step in steps if step.wanted and not step.comes_from]
    for step in sorted(writes, key=lambda step: step.needs is not None):
        if not waits(step):
            attempt(step, _write)
    has_failed = Outcome.FAILED in outcomes.values()
    for step in reversed(steps):
        if has_failed and step.wanted is None:
            outcomes[step.path] = Outcome.FAILED  # It may hold what could not be written, under a name we cannot guess.
        elif step.wanted is None or step.path in in_the_way:
            attempt(step, _remove)
    for step in writes:
        if waits(step):
            attempt(step._replace(now=None), _write)
    parents = {parent for path in outcomes for parent in path.parents}
    folders = {step.path for step in steps if all(side is None or side.is_folder for side in (step.now, step.wanted))}
    return {path: outcome for path, outcome in sorted(outcomes.items()) if not (path in folders and path in parents)}


def _kind(version: Version) -> int:
    return stat.S_IFMT(version.mode)


def _move(step: Step, tree: WritableTree) -> Outcome | None:
    old = step.comes_from or step.spelled
    assert old and step.wanted
    if step.comes_from and (tree.at(step.path) != step.now or not tree.holds(old, step.wanted)):
        return Outcome.CHANGED_SINCE
    tree.rename(old, step.path)
    return None


def _write(step: Step, tree: WritableTree) -> Outcome | None:
    assert step.wanted
    now = tree.at(step.path)
    made_on_the_way = now and now.is_folder and step.wanted.is_folder
    if now != step.wanted:
        blocker = next(filter(None, map(tree.at, step.path.parents)), None) if now is None else None
        if (now != step.now and not made_on_the_way) or (blocker and not blocker.is_folder):
            return Outcome.CHANGED_SINCE
        tree.put(step.path, step.wanted)
    return None


def _remove(step: Step, tree: WritableTree) -> Outcome | None:
    now = tree.at(step.path)
    return None if now is None or (now == step.now and tree.remove(step.path)) else Outcome.CHANGED_SINCE
