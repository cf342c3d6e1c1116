"""The feed of one thread. plugin/log/events.mjs makes the durable events; the others exist only live."""

from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from dsh_acp_commands.dsh import asks
from dsh_acp_commands.dsh.goal_values import GoalRun
from dsh_acp_commands.dsh.report_values import GoalReport
from dsh_acp_commands.dsh.values import Catalogue, ErrorText, Failure, Goal, Job, Record, ThreadState, Todo, Usage

# The ids of the commands that we log in a thread. Their replies are Markdown; dsh's are plain text.
OWN_COMMAND_PREFIX = "acp-"


class Location(Record):
    path: str
    line: int | None = None


class Diff(Record):
    path: str
    old_text: str | None = None
    new_text: str


class Content(Record):
    type: str
    text: str = ""
    attachment: dict[str, Any] | None = None
    data: str | None = None
    path: str | None = None


class View(Record):
    """What a tool's `presentCall` or `presentResult` returned."""

    card: str = "generic"
    title: str | None = None
    kind: str | None = None
    locations: list[Location] = []
    diffs: list[Diff] = []
    content: list[Content] | None = None
    output: str | None = None
    exit_code: int | None = None
    signal: str | None = None


def _or_nothing(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError:  # Any plugin's tool can return any shape. Its card is then a plain one.
        return None


OptionalView = Annotated[View | None, WrapValidator(_or_nothing)]


class Block(Content):
    """Text, reasoning, an image or a tool call."""

    id: str | None = None
    name: str | None = None
    input: Any = None
    view: OptionalView = None


class Happening(Record):
    seq: int = -1
    """Its place in the thread's log, if it has one."""
    time_ms: float = 0


class TurnStarted(Happening):
    type: Literal["turn-started"]


class TurnEnded(Happening):
    type: Literal["turn-ended"]
    reason: str
    error: Failure | None = None
    last_words: str = ""
    """What had streamed of a reply that a kill cut off."""


class UserMessage(Happening):
    type: Literal["user-message"]
    blocks: list[Block]
    by_command: bool = False


class AttachedFiles(Happening):
    type: Literal["attached-files"]
    blocks: list[Block]


class Delta(Happening):
    type: Literal["delta"]
    turn: int
    step: int
    kind: Literal["text", "reasoning"]
    text: str


class CallAnnounced(Happening):
    type: Literal["call-announced"]
    turn: int
    step: int
    name: str


class Reply(Happening):
    """One model call. The tool calls of a failed one never run."""

    type: Literal["reply"]
    turn: int
    step: int
    blocks: list[Block]
    failed: bool = False
    tokens: int = 0
    """Those of the request and of the reply."""
    output_tokens: int = 0


class ToolStarted(Happening):
    type: Literal["tool-started"]
    call_id: str


class ShellOutput(Happening):
    type: Literal["shell-output"]
    call_id: str
    text: str
    cut: bool


class ToolResult(Happening):
    type: Literal["tool-result"]
    call_id: str
    blocks: list[Block]
    is_error: bool = False
    view: OptionalView = None
    job: Job | None = None
    """That of a command, as it stood when the call returned."""
    overwrote: bool = False
    awaits_user: bool = False
    """The call put a question that the user will answer in a message."""
    line: int | None = None
    """The first that an edit changed."""


class JobEnded(Happening):
    """Of a job that outlived its call."""

    type: Literal["job-ended"]
    job: Job


class NestedCall(Happening):
    """One that a program of the model's makes. It starts at once."""

    type: Literal["nested-call"]
    call: Block


class StepBlocked(Happening):
    type: Literal["step-blocked"]
    had_prompt: bool


class ModelSilent(Happening):
    type: Literal["model-silent"]
    seconds: float


class Undelivered(Happening):
    """In place of an event that could not cross the link."""

    type: Literal["undelivered"]
    reason: ErrorText


class PlanModeChanged(Happening):
    type: Literal["plan-mode-changed"]
    active: bool


class Todos(Happening):
    type: Literal["todos"]
    todos: list[Todo]


class GoalChanged(Happening):
    type: Literal["goal-changed"]
    goal: Goal | None = None
    operation: str = ""
    report: GoalReport | None = None
    """For an ending that has no report of its own, as one from before there were any."""


class GoalRunStarted(Happening):
    type: Literal["goal-run-started"]


class GoalReported(Happening):
    type: Literal["goal-reported"]
    report: GoalReport


class TimeSpent(Happening):
    """Sent every second while a goal runs past its budget of time."""

    type: Literal["time-spent"]
    run: GoalRun


class InstructionsCut(Happening):
    type: Literal["instructions-cut"]
    what: str


class Noted(Happening):
    type: Literal["noted"]
    text: str


class MessageUnheard(Happening):
    """The work ended before the model got this message of the user's."""

    type: Literal["message-unheard"]
    text: str


class GoalRound(Happening):
    type: Literal["goal-round"]
    round: int


class CommandStarted(Happening):
    type: Literal["command-started"]
    id: str
    name: str
    args: str = ""
    is_unshown: bool = False
    """It only carries out another command, which the user typed."""


class CommandDone(Happening):
    type: Literal["command-done"]
    id: str
    failed: bool
    text: str = ""


class Feedback(Happening):
    type: Literal["feedback"]
    text: str = ""


class CompactionStarted(Happening):
    type: Literal["compaction-started"]
    id: str


class CompactionSummary(Happening):
    type: Literal["compaction-summary"]
    blocks: list[Block]


class CompactionEnded(Happening):
    type: Literal["compaction-ended"]
    error: ErrorText | None = None
    was_stopped: bool = False


class Title(Happening):
    type: Literal["title"]
    title: str


class Retry(Happening):
    type: Literal["retry"]
    retry: int
    max_retries: int | None = None
    delay_ms: float
    failure: Failure


class SubagentStarted(Happening):
    type: Literal["subagent-started"]
    child: str
    label: str = "Subagent"


class SubagentEvent(Happening):
    type: Literal["subagent-event"]
    child: str
    event: "Event"


class SubagentEnded(Happening):
    type: Literal["subagent-ended"]
    child: str
    reason: str
    blocks: list[Block] = []


class Moved(Happening):
    type: Literal["moved"]
    cwd: str


class Undone(Happening):
    type: Literal["undone"]
    prompts: list[int]
    """Each by the place of its first turn."""


class Redone(Happening):
    type: Literal["redone"]
    prompts: list[int]
    messages: list[int]
    """Where the model now finds each."""


Event = Annotated[
    TurnStarted
    | TurnEnded
    | UserMessage
    | AttachedFiles
    | Delta
    | CallAnnounced
    | Reply
    | ToolStarted
    | ShellOutput
    | ToolResult
    | JobEnded
    | NestedCall
    | StepBlocked
    | ModelSilent
    | Undelivered
    | Todos
    | PlanModeChanged
    | GoalChanged
    | GoalReported
    | GoalRunStarted
    | TimeSpent
    | InstructionsCut
    | Noted
    | MessageUnheard
    | GoalRound
    | CommandStarted
    | CommandDone
    | Feedback
    | CompactionStarted
    | CompactionSummary
    | CompactionEnded
    | Title
    | Retry
    | SubagentStarted
    | SubagentEvent
    | SubagentEnded
    | Moved
    | Usage
    | ThreadState
    | Catalogue
    | Undone
    | Redone
    | asks.StepStarting
    | asks.ReplyFlawed
    | asks.RequestFailed
    | asks.GoalEnding
    | asks.CallProposed
    | asks.CallStarting
    | asks.CallEnded
    | asks.ResultReady
    | asks.FileWanted
    | asks.FileChanging
    | asks.Approval
    | asks.Questions
    | asks.AskWithdrawn,
    Field(discriminator="type"),
]


class Crashed(NamedTuple):
    """dsh has gone, and the thread with it. Made on our side of the link."""

    cause: str


def images_in(event: object) -> list[Block]:
    blocks = event.blocks if isinstance(event, UserMessage | Reply | ToolResult) else []
    return [block for block in blocks if block.type == "image"]
