"""What the model is told of an /undo or a /redo. No I/O."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from dsh_acp_commands.changes.record import Outcome
from dsh_acp_commands.undo.timeline import Asked
from dsh_acp_commands.view.for_model import notice, paths_under, quoted
from dsh_acp_commands.view.markdown import clip

_MOST_CHARACTERS = 40_000
# In the worst case a character is a token, and dsh cannot compact within one message.
_SHARE_OF_WINDOW = 0.1


def of_undo(outcomes: Mapping[Path, Outcome], remembered: Sequence[Asked], *, has_gaps: bool) -> str:
    """`remembered` are the prompts that a summary holds, so that the model cannot be made to forget them."""
    return notice(
        "The user took back part of the conversation with /undo, and its changes to files. "
        "Read a file before you rely on it.",
        *(f"Taken back, though you remember it: {quoted(each.title)}" for each in remembered),
        *_of_files(outcomes, "Taken back", "Not taken back, so these may still hold that work"),
        "Some changes had no snapshot, and are still there." if has_gaps else "",
    )


def of_redo(
    prompts: Sequence[Asked], outcomes: Mapping[Path, Outcome], window: int | None, *, has_gaps: bool
) -> list[str]:
    """One message for each prompt."""
    room = min(_MOST_CHARACTERS, int((window or _MOST_CHARACTERS) * _SHARE_OF_WINDOW)) // len(prompts)
    files = _of_files(outcomes, "Changed again", "Could not be changed again")
    files += ["Its changes to files have no snapshot here, and were not made again."] if has_gaps else []
    return [
        notice(
            "The user restored this earlier exchange with /redo. It is done: do not repeat it. "
            "Tools' results are left out.",
            clip("\n".join(clip(part, max(room // 2, 80)) for part in each.story), max(room, 160)),
            *(files if each is prompts[-1] else []),
        )
        for each in prompts
    ]


def _of_files(outcomes: Mapping[Path, Outcome], done: str, left: str) -> list[str]:
    return [
        paths_under(heading, [path for path, outcome in outcomes.items() if outcome.is_back == is_back])
        for heading, is_back in ((done, True), (left, False))
    ]
