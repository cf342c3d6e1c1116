"""Decides what each path should become when some changes are taken back. A pure function of the record and the tree.

1. Spellings that are one place on this disk become one path.
2. What was moved, and has no copy in the store, is moved back.
3. Each other path's changes are reversed, last first. Where the file has changed since, they are merged out of it.
4. Whatever may be the only copy of something that cannot come back is held back.
"""

import collections
import stat
from collections.abc import Container, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from dsh_acp_commands.changes.history import Merger, by_path, runs_in, without
from dsh_acp_commands.changes.record import EMPTY_BLOB, Change, Outcome, Version

_ARCHIVES = {".7z", ".br", ".bz2", ".enc", ".gpg", ".gz", ".lz4", ".rar", ".tar", ".tgz", ".xz", ".zip", ".zst"}


class Tree(Merger, Protocol):
    def at(self, path: Path) -> Version | None: ...

    def holds(self, path: Path, version: Version) -> bool:
        """Also for a version that is known only by its mark."""

    def is_inside(self, path: Path) -> bool:
        """Whether it lies in the project, with no link on the way to it."""

    def is_one_place(self, one: Path, other: Path) -> bool:
        """For two spellings that differ only in case."""


class Step(NamedTuple):
    path: Path
    now: Version | None
    wanted: Version | None
    comes_from: Path | None = None
    """For a move."""
    spelled: Path | None = None
    """The name that the same place now has, where only its case differs."""
    needs: Path | None = None
    """It must not happen if that path cannot be written."""


class Plan(NamedTuple):
    steps: list[Step]
    outcomes: dict[Path, Outcome]
    """For every path that is not already as it was."""
    displaced: dict[Path, Version]
    """What a file that stays has taken the place of."""


def plan(
    batches: Sequence[Sequence[Change]], tree: Tree, unsaved: Container[Path] = (), staying: Sequence[Change] = ()
) -> Plan:
    """A batch is what one call changed, in the order in which they happened. `staying` is not being taken back."""
    batches, spellings = _in_one_spelling(batches, tree)
    batches, moves = _with_moves_taken_out(batches, tree, unsaved)
    steps, displaced = {}, {}
    outcomes = {move.path: Outcome.MOVED_BACK for move in moves}
    vacated = {move.comes_from for move in moves}
    histories = by_path(change for batch in _with_arrivals_followed(batches) for change in batch)
    for path, history in histories.items():
        now = None if path in vacated else tree.at(path)
        wanted, outcome = _reverse(path, history, now, tree)
        respelled = spellings.get(path) if now else None
        if wanted != now or (respelled and history[0].before):
            if held_by := _obstacle(path, now, wanted, histories, tree, unsaved):
                outcome = held_by
            else:
                steps[path] = Step(
                    path, now, wanted, None, respelled, next((c.source for c in history if c.source), None)
                )
                outcome = outcome or Outcome.RESTORED
        if outcome:
            outcomes[path] = outcome
    lost = [each for each in staying if each.before and not tree.holds(each.path, each.before)]
    _hold_back_only_copies([*batches, lost], {each.path for each in lost}, histories, steps, outcomes)
    for path, history in histories.items():
        stays = outcomes.get(path) in (Outcome.ARRIVED, Outcome.SOURCE_NOT_BACK)
        if stays and (first := history[0].before) and first.is_stored_file:
            displaced[path] = first
    return Plan([*moves, *steps.values()], outcomes, displaced)


def _reverse(
    path: Path, history: list[Change], now: Version | None, tree: Tree
) -> tuple[Version | None, Outcome | None]:
    if history[0].before == history[-1].after and len(runs_in(history)) == 1:
        return now, None
    if (
        (first := history[0].before)
        and not first.is_stored
        and not stat.S_ISDIR(first.mode)
        and tree.holds(path, first)
    ):
        return now, None  # An earlier attempt has moved it back.
    known = [change for change in history if not any(side and side.is_unwatched for side in change.sides)]
    if not known:
        return now, Outcome.UNWATCHED if now or history[0].before else None
    # Nothing at or before such a change can be reversed.
    barriers = [
        index for index, each in enumerate(known) if each.arrived or (each.before and not each.before.is_stored)
    ]
    rest = known[barriers[-1] + 1 :] if barriers else known
    wanted, has_conflict = without(rest, now, tree)
    if barriers and wanted is None and not known[barriers[-1]].arrived:
        return None, Outcome.LOST
    if barriers:
        return wanted, Outcome.ARRIVED if known[barriers[-1]].arrived and wanted else Outcome.NOT_STORED
    if has_conflict:
        return wanted, Outcome.CHANGED_SINCE if wanted == now else Outcome.PARTLY
    if wanted == now:
        return now, Outcome.UNWATCHED if len(known) < len(history) else None
    if wanted is None:
        return None, Outcome.REMOVED
    return wanted, Outcome.RESTORED if wanted == known[0].before else Outcome.MERGED


def _obstacle(
    path: Path,
    now: Version | None,
    wanted: Version | None,
    histories: dict[Path, list[Change]],
    tree: Tree,
    unsaved: Container[Path],
) -> Outcome | None:
    # A link that the agent put in a folder's place goes first, so what lies behind it is judged when it is written.
    if not tree.is_inside(path) and not (now is None and path.parent in histories):
        return Outcome.OUTSIDE
    if now and not now.is_stored and now != wanted:
        return Outcome.NOT_STORED
    return Outcome.UNSAVED if path in unsaved else None


def _in_one_spelling(batches: Sequence[Sequence[Change]], tree: Tree) -> tuple[list[list[Change]], dict[Path, Path]]:
    """Returns the changes under each place's first spelling, and its last where the name itself differs."""
    places: dict[str, list[Path]] = collections.defaultdict(list)
    last: dict[Path, Path] = {}

    def first_spelling(path: Path) -> Path:
        alike = places[str(path).casefold()]
        if found := next((each for each in alike if str(each) == str(path) or tree.is_one_place(each, path)), None):
            return found
        alike.append(path)
        return path

    respelled: list[list[Change]] = []
    for batch in batches:
        respelled.append([])
        # Within one call, a name has to go before another spelling of it can come.
        for change in sorted(batch, key=lambda change: change.after is not None):
            path = first_spelling(change.path)
            source = change.source and first_spelling(change.source)
            respelled[-1].append(change._replace(path=path, source=None if source == path else source))
            if change.after:
                last[path] = change.path
    return respelled, {path: spelled for path, spelled in last.items() if path.name != spelled.name}


def _with_moves_taken_out(
    batches: Sequence[Sequence[Change]], tree: Tree, unsaved: Container[Path]
) -> tuple[list[list[Change]], list[Step]]:
    """Follows each thing that only a move can bring back, from its first place to its last."""
    journeys: dict[Path, list[tuple[Change, Change]]] = {}
    for batch in batches:
        left = {change.path: change for change in batch if change.before}
        hops = [(left[change.source], change) for change in batch if change.source in left and change.source]
        journeys |= {come.path: [*journeys.pop(gone.path, []), (gone, come)] for gone, come in hops}
    moves, gone_changes, come_changes = [], set[Change](), set[Change]()
    last_changes = {change.path: change for batch in batches for change in batch}
    for path, hops in journeys.items():
        origin, version = hops[0][0], hops[-1][1].after
        needs_move = any(side and not side.is_stored for gone, come in hops for side in (gone.before, come.after))
        there, last = tree.at(origin.path), last_changes[origin.path]
        # What the agent wrote in the vacant place can make way.
        is_agents = there and there == last.after and there.is_stored_file and not (last.source or last.arrived)
        is_free = (
            (there is None or is_agents)
            and origin.path not in unsaved
            and all(map(tree.is_inside, (origin.path, path)))
        )
        if needs_move and version and is_free and tree.holds(path, version) and path not in unsaved:
            moves.append(Step(origin.path, there, version, comes_from=path))
            gone_changes.update(gone for gone, _ in hops)
            come_changes.update(come for _, come in hops)

    def emptied(change: Change) -> Change:
        rest = change._replace(before=None) if change in gone_changes else change
        return rest._replace(after=None, source=None) if change in come_changes else rest

    filled = {move.path for move in moves}
    return [[emptied(change) for change in batch if change.path not in filled] for batch in batches], moves


def _with_arrivals_followed(batches: Sequence[Sequence[Change]]) -> list[list[Change]]:
    """What was moved in and then moved on has arrived where it now is, and was never anywhere else."""
    followed: list[list[Change]] = [list(batch) for batch in batches]
    arrivals: dict[Path, tuple[int, int]] = {}
    for number, batch in enumerate(followed):
        for index, change in enumerate(batch):
            if change.source and (earlier := arrivals.pop(change.source, None)):
                followed[earlier[0]][earlier[1]] = followed[earlier[0]][earlier[1]]._replace(arrived=False)
                batch[index] = change._replace(source=None, arrived=True)
            if batch[index].arrived:
                arrivals[change.path] = number, index
    return followed


def _hold_back_only_copies(
    batches: Sequence[Sequence[Change]],
    staying: Container[Path],
    histories: dict[Path, list[Change]],
    steps: dict[Path, Step],
    outcomes: dict[Path, Outcome],
) -> None:
    def is_lost(path: Path) -> bool:
        return path in staying or (path in outcomes and not outcomes[path].is_back)

    replaced = [
        (change, change.before, batch)
        for batch in batches
        for change in batch
        if change.before and not change.before.is_folder
    ]
    destinations = {change.source for batch in batches for change in batch}
    while True:
        not_back = [each for each in replaced if is_lost(each[0].path)]
        gone = [
            (change, batch) for change, _, batch in not_back if not change.after and change.path not in destinations
        ]
        # A large file may have been split or converted under any name. Anything may have been packed.
        beside_large = {each.path for change, batch in gone if _is_large(change) for each in batch}
        names = tuple(change.path.name for change, _ in gone)
        # A backup has the original's content or, where we never saw that, a name like it.
        contents = {before.blob for _, before, _ in not_back} - {EMPTY_BLOB}
        unseen = tuple(change.path.name for change, before, _ in not_back if not before.is_stored)
        held = [
            path
            for path, step in steps.items()
            if step.now
            and not step.now.is_folder
            and (
                any(change.source and is_lost(change.source) for change in histories[path])
                or (step.wanted is None and (step.now.blob in contents or path.name.startswith(unseen)))
                or (step.wanted is None and names and (path in beside_large or _may_pack(path, names)))
            )
        ]
        if not held:
            return
        for path in held:
            del steps[path]
            outcomes[path] = Outcome.SOURCE_NOT_BACK


def _is_large(change: Change) -> bool:
    before = change.before
    return bool(before and stat.S_ISREG(before.mode) and not before.is_stored and not before.is_unwatched)


def _may_pack(path: Path, names: tuple[str, ...]) -> bool:
    return path.suffix.lower() in _ARCHIVES or path.name.startswith(names)
