"""What crosses the link about where a thread works: its folders, its sandbox and its secrets."""

from typing import Any

from dsh_acp_commands.dsh.values import Record


class Project(Record):
    """Where a thread works. Its folders are real paths, the main one first."""

    cwd: str
    folders: list[str]
    other_folders: list[str]
    """All but the main one, as the editor spells them."""
    briefing: str
    uses_buffers: bool
    servers: list[dict[str, Any]]


class Sandbox(Record):
    """What workspace-write allows beyond the project's folders."""

    writable: list[str]
    of_project: list[str] = []
    """git's folders, where they lie outside the project's own."""
    shared: list[str] = []
    """Folders of git's in which new names may be made, where the system can keep what is there closed."""
    cache: str | None = None
    """The one that plan mode can write too."""
    environment: dict[str, str]
    read_only: list[str]
    """These stay so even if they lie in the temporary folder."""
    closed: list[str] = []
    """These stay read-only inside a writable folder, where the system can see to that."""
    stand_ins: dict[str, str] = {}
    """Files that bubblewrap shows in place of others."""
    masked: list[str] = []
    """Secret files and folders, which no sandboxed command can read where the system can see to that."""


class Withheld(Record):
    text: str
    after: str | None
    """If this is given, the text is secret only as the value of that name."""
    readable_in: list[str] = []
    """The committed files that hold it. The file tools show those as they are."""
    placeholder: str
    advice: str
    """What the model is told when it has met the placeholder."""


class OfferedSkill(Record):
    """One that dsh does not find by itself."""

    name: str
    description: str
    content: str
    folder: str


class Surroundings(Record):
    """All of a thread's place that can change while it is open."""

    sandbox: Sandbox
    variables: list[str] = []
    """The names of those that dsh would remove, and that commands get all the same."""
    briefing: str
    imports: str
    """The files that the project's instructions bring in. The model gets them once, and again when they change."""
    skills: list[OfferedSkill]
    check: str | None = None
