"""What a command declares, and what it is handed."""

from collections.abc import AsyncIterator, Awaitable, Callable
from enum import Enum, StrEnum, auto
from typing import TYPE_CHECKING, NamedTuple, Protocol

from dsh_acp_commands.access.store import AccessFile
from dsh_acp_commands.dsh.calls import BudgetCalls, JobCalls, LogCalls, McpCalls, MeterCalls
from dsh_acp_commands.dsh.events import Event
from dsh_acp_commands.dsh.launch import Launch
from dsh_acp_commands.dsh.providers import Survey, Wallet
from dsh_acp_commands.dsh.values import Catalogue, McpStatus, ThreadState
from dsh_acp_commands.protocol.updates import Button, MenuItem
from dsh_acp_commands.view.prompt import Prompt

if TYPE_CHECKING:
    from dsh_acp_commands.undo.actions import Actions


def at_once(argument: str) -> bool:
    return False


def in_its_turn(argument: str) -> bool:
    return True


class Group(StrEnum):
    """The headings of /help, in order."""

    WORK = "Work"
    CHANGES = "Changes"
    SETTINGS = "Model and permissions"
    THREAD = "This thread"
    OTHER = "More"
    SKILLS = "Skills"
    FILES = "Command files"
    PROMPTS = "MCP prompts"


class Elsewhere(Enum):
    """What a command does, with a given argument, while another process works in the thread."""

    ASKS = auto()
    """It asks whether to take the thread over."""
    SHOWS = auto()
    """It says what that process is at."""
    STOPS = auto()
    """It stops a goal that runs by itself, with no question."""
    WATCHES = auto()
    """It follows a goal that runs by itself."""


class Command(NamedTuple):
    name: str
    run: Callable[["Context"], Awaitable[str | None]]
    """Returns its reply in Markdown, or nothing if the model or dsh replies. A refusal is a `Refused`."""
    description: str = ""
    hint: str | None = None
    waits: Callable[[str], bool] = at_once
    """Whether, with this argument, it waits until the prompts before it are answered."""
    beats_skills: bool = False
    """For a command of the first release, and one that guards the user. Any other yields to a skill of its name."""
    group: Group = Group.OTHER
    details: str = ""
    """What `/help NAME` adds to the description, in Markdown."""
    if_held_elsewhere: Callable[[str], Elsewhere] = lambda _: Elsewhere.ASKS
    is_setting: bool = False
    """Another command may follow it on the next line of a message."""


class MenuEntry(NamedTuple):
    """A line of the menu."""

    item: MenuItem
    command: Command | None
    """None for a skill, which is a message to the model."""
    in_dsh: bool = False
    takes_attachments: bool = False


class Context(Protocol):
    """What a command may see and do. It cannot open, close, stop or configure its thread but through these."""

    argument: str
    prompt: Prompt
    leads_to_a_goal: bool
    """A later line of the same message starts one."""
    thread_id: str
    folder: str
    """The project's main one. The agent may have moved to `state.cwd`."""
    jobs: JobCalls
    meter: MeterCalls
    log: LogCalls
    mcp: McpCalls
    budgets: BudgetCalls
    access: AccessFile
    launch: Launch

    @property
    def state(self) -> ThreadState: ...

    @property
    def catalogue(self) -> Catalogue: ...

    @property
    def menu(self) -> list[MenuEntry]: ...

    @property
    def undo(self) -> "Actions": ...

    def history(self) -> AsyncIterator[Event]: ...

    async def dsh_version(self) -> str: ...

    async def unsaved(self) -> str:
        """Names the files that the thread has touched and that have unsaved text, in Markdown."""

    async def providers(self) -> Survey: ...

    async def holds_secrets(self) -> bool:
        """Whether the thread's log has a value that was withheld from the model."""

    async def balance(self) -> list[Wallet]: ...

    async def servers(self) -> list[McpStatus]:
        """Once they have had their time to connect."""

    async def without_secrets(self, text: str) -> str: ...

    def say(self, markdown: str) -> None:
        """Words that a reopened thread does not show."""

    async def run_check(self, command: str) -> str:
        """Returns the result, in Markdown. It is a `Refused` if the check cannot run at all."""

    async def confirm(self, title: str, markdown: str, yes: Button, no: Button) -> bool: ...

    async def send(self, prompt: Prompt) -> None:
        """Sets the model to work. The editor's prompt stays open until that has ended."""

    async def choose(self, option_id: str, value: str) -> None:
        """As the picker of this id does."""

    async def go_away(self, objective: str | None) -> str | None:
        """Has a process of its own work on this goal, or else on the unfinished one. Returns why it cannot."""

    async def compact(self, instruction: str) -> None:
        """Runs dsh's /compact, with this instruction for its summary."""

    async def run_in_dsh(self, argument: str, *, may_start_turn: bool = True) -> None:
        """Runs dsh's command of this name."""


async def pass_on(context: Context) -> None:
    await context.run_in_dsh(context.argument)
