"""All that a client can be shown or asked. v1.py turns these into JSON.

Named tuples, because a class of that kind costs a fifth of a dataclass at start-up.
"""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal, NamedTuple

Kind = Literal["read", "edit", "delete", "move", "search", "execute", "think", "fetch", "switch_mode", "other"]
Progress = Literal["pending", "in_progress", "completed"]
Status = Progress | Literal["failed"]
StopReason = Literal["end_turn", "max_tokens", "cancelled"]


class Text(NamedTuple):
    text: str


class Image(NamedTuple):
    mime_type: str
    data: str


class File(NamedTuple):
    uri: str
    text: str


class FileLink(NamedTuple):
    uri: str
    name: str


Block = Text | Image | File | FileLink


class Message(NamedTuple):
    """One piece of the message with this id."""

    voice: Literal["user", "agent", "thought"]
    block: Block
    id: str


class Diff(NamedTuple):
    path: str
    old: str | None
    new: str


class Terminal(NamedTuple):
    id: str


CardContent = Text | Image | Diff | Terminal


class Location(NamedTuple):
    path: str
    line: int | None = None


class Heading(NamedTuple):
    """What a card is about. The title is plain text."""

    title: str
    kind: Kind | None = None
    locations: Sequence[Location] = ()
    raw_input: object = None


class Exit(NamedTuple):
    code: int | None = None
    signal: str | None = None


class Card(NamedTuple):
    id: str
    heading: Heading
    status: Status
    content: Sequence[CardContent] | None = None
    terminal_folder: str | None = None


class CardChange(NamedTuple):
    """None leaves a part as it is."""

    id: str
    heading: Heading | None = None
    status: Status | None = None
    content: Sequence[CardContent] | None = None
    terminal_output: str | None = None
    terminal_exit: Exit | None = None


class PlanEntry(NamedTuple):
    text: str
    status: Progress


class Plan(NamedTuple):
    entries: Sequence[PlanEntry]


class Compaction(NamedTuple):
    id: str
    status: Literal["in_progress", "completed", "failed", "cancelled"]
    summary: str | None = None
    error: str | None = None


class Title(NamedTuple):
    text: str


class ContextUse(NamedTuple):
    used: int
    size: int
    dollars: float | None = None


class Choice(NamedTuple):
    value: str
    name: str
    description: str | None = None


class ChoiceGroup(NamedTuple):
    id: str
    name: str
    choices: Sequence[Choice]


class Picker(NamedTuple):
    id: str
    name: str
    current: str
    entries: Sequence[Choice] | Sequence[ChoiceGroup]
    category: Literal["mode", "model", "thought_level"] | None = None

    @property
    def choices(self) -> list[Choice]:
        return [
            choice
            for entry in self.entries
            for choice in (entry.choices if isinstance(entry, ChoiceGroup) else [entry])
        ]


class Pickers(NamedTuple):
    pickers: Sequence[Picker]


class Mode(NamedTuple):
    id: str


class MenuItem(NamedTuple):
    name: str
    description: str
    hint: str | None = None


class Menu(NamedTuple):
    items: Sequence[MenuItem]


Update = Message | Card | CardChange | Plan | Compaction | Title | ContextUse | Pickers | Mode | Menu


class Button(NamedTuple):
    id: str
    name: str
    kind: Literal["allow_once", "allow_always", "reject_once"]


class FormField(NamedTuple):
    """Free text, unless it has choices."""

    name: str
    title: str
    description: str | None = None
    choices: Sequence[Choice] = ()
    several: bool = False


class Form(NamedTuple):
    message: str
    fields: Sequence[FormField]


class ListedThread(NamedTuple):
    id: str
    cwd: str
    title: str
    updated_ms: float
    other_folders: Sequence[str]
    outcome: str | None = None
    is_report_due: bool = False

    @property
    def updated_at(self) -> str:
        return datetime.fromtimestamp(self.updated_ms / 1000, UTC).isoformat(timespec="milliseconds")


class SignIn(NamedTuple):
    """A way to sign in by running `command` in a terminal. Its last word is the subcommand."""

    id: str
    name: str
    description: str
    command: Sequence[str]
    env: dict[str, str]
    typed: bool
