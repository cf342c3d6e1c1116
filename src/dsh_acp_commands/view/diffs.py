"""Two texts as a unified diff, in a time that grows with their size."""

import itertools
from collections.abc import Iterable

_LINES_THAT_PART = 6
# On lines that repeat, difflib's time grows with the cube of their number.
_MOST_LINES_MATCHED = 400


def lines_in_common(one: Iterable[str], other: Iterable[str]) -> int:
    """At the start."""
    return sum(itertools.takewhile(bool, map(str.__eq__, one, other)))


def unified(old: str, new: str) -> str:
    """Where a long stretch differs, all of it is shown as replaced."""
    was, now = old.splitlines(), new.splitlines()
    start = lines_in_common(was, now)
    end = lines_in_common(reversed(was[start:]), reversed(now[start:]))
    lines = []
    for was_from, was_to, now_from, now_to in _stretches(was[start : len(was) - end], now[start : len(now) - end]):
        gone, come = was[start + was_from : start + was_to], now[start + now_from : start + now_to]
        lines += [f"@@ line {start + now_from + 1} @@", *_marked(gone, come)]
    return "\n".join(lines)


def _stretches(was: list[str], now: list[str]) -> list[tuple[int, int, int, int]]:
    """Parts the texts at each long run of lines that both have."""
    places = {line: index for index, line in enumerate(_runs(now))}
    found, was_from, now_from, index = [], 0, 0, 0
    runs = list(_runs(was))
    while index < len(runs):
        other = places.get(runs[index], -1)
        if other < now_from:
            index += 1
            continue
        found.append((was_from, index, now_from, other))
        length = lines_in_common((was[at] for at in range(index, len(was))), (now[at] for at in range(other, len(now))))
        was_from = index = index + length
        now_from = other + length
    found.append((was_from, len(was), now_from, len(now)))
    return [each for each in found if each[0] < each[1] or each[2] < each[3]]


def _runs(lines: list[str]) -> "zip[tuple[str, ...]]":
    return zip(*(lines[offset:] for offset in range(_LINES_THAT_PART)), strict=False)


def _marked(gone: list[str], come: list[str]) -> list[str]:
    if len(gone) + len(come) > _MOST_LINES_MATCHED:
        return [f"-{line}" for line in gone] + [f"+{line}" for line in come]
    import difflib  # Not for start-up to import.

    return list(difflib.unified_diff(gone, come, n=_MOST_LINES_MATCHED, lineterm=""))[3:]
