"""The serving flags that a session goes by."""

from typing import NamedTuple


class Options(NamedTuple):
    model_flags: dict[str, str]
    own_command: list[str]
    """The command line that serves with the same flags."""
    background_goals: bool
    editor_files: str
    sleep_after: float
    notify: str | None = None
