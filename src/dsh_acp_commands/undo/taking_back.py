"""Takes changes back on the disk, once the intent and all that is about to go are in the store. Blocking."""

import time
import uuid
from collections.abc import Mapping
from pathlib import Path

from dsh_acp_commands.changes.journal import Journal
from dsh_acp_commands.changes.record import Author, Entry, Operation, Outcome
from dsh_acp_commands.changes.store.tree import DiskTree, version_at
from dsh_acp_commands.undo import restore
from dsh_acp_commands.undo.choosing import Selection, attempts_at
from dsh_acp_commands.undo.plan import Plan, plan


def foresee(journal: Journal, selection: Selection) -> Plan:
    with journal.tree(DiskTree) as tree:
        return plan(selection.batches, tree, (), selection.staying)


def take_back(journal: Journal, selection: Selection, unsaved: set[Path], operation: Operation) -> dict[Path, Outcome]:
    """Plans afresh, because the user may have saved while the editor was asked."""
    with journal.store.picture_locked(journal.check_wanted), journal.tree(DiskTree) as tree:
        planned = plan(selection.batches, tree, unsaved, selection.staying)
        planned = planned._replace(outcomes=_all_outcomes(selection, planned, tree))
        stored = _with_all_stored(journal, planned, operation)
        return restore.carry_out(stored, tree, journal.check_wanted)


def conclude(journal: Journal, operation: Operation, outcomes: Mapping[Path, Outcome], *, was_told: bool) -> None:
    """Replaces what the attempts at an operation planned with what came of them."""
    with journal.store.ledger_locked(lambda: None):
        for each in attempts_at(journal.own_entries(), operation.key):
            journal.store.revise(each._replace(outcomes=outcomes, is_news=each.is_news and not was_told))


def forget(journal: Journal, operation: Operation) -> None:
    with journal.store.ledger_locked(journal.check_wanted):
        journal.store.drop_entries(each.id for each in attempts_at(journal.own_entries(), operation.key))


def _all_outcomes(selection: Selection, planned: Plan, tree: DiskTree) -> dict[Path, Outcome]:
    """Adds the paths that the plan does not touch."""
    left = {
        path: outcome
        for path, outcome in selection.left.items()
        if outcome is not Outcome.NEW_AND_IGNORED or tree.at(path)
    }
    outcomes = left | planned.outcomes
    # A file is not back while some of the changes to it stay.
    in_part = {each.path for each in selection.staying} & {step.path for step in planned.steps}
    return outcomes | {path: Outcome.PARTLY for path in in_part if outcomes[path] is Outcome.MERGED}


def _with_all_stored(journal: Journal, planned: Plan, operation: Operation) -> Plan:
    """Stores the intent, and all that it would overwrite or remove. Returns the plan without what has just changed."""
    outcomes = dict(planned.outcomes)
    going = dict(planned.displaced)
    just_changed = set()
    with journal.git.storing() as store:
        for step in planned.steps:
            journal.check_wanted()
            if not step.now or step.now.is_folder or step.now == step.wanted:
                continue
            if version_at(step.path, store) == step.now:
                going[step.path] = step.now
            else:
                just_changed.add(step.path)
                outcomes[step.path] = Outcome.CHANGED_SINCE
    steps = [step for step in planned.steps if step.path not in just_changed]
    outcomes |= {step.path: Outcome.SOURCE_NOT_BACK for step in steps if step.needs in just_changed}
    steps = [step for step in steps if step.needs not in just_changed]
    journal.keep(going, operation.name)
    entry = Entry(uuid.uuid4().hex, -1, time.time_ns(), Author.REWIND, restore.as_changes(steps), operation=operation)
    journal.add(entry._replace(outcomes=outcomes, is_news=True))
    return Plan(steps, outcomes, {})
