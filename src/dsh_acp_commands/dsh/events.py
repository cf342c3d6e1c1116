"""The feed of one thread. plugin/events.mjs makes the durable events; the others exist only live."""

from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from dsh_acp_commands.dsh.records import ErrorText, Failure, Goal, Record, Usage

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


class TurnStarted(Record):
    type: Literal["turn-started"]


class TurnEnded(Record):
    type: Literal["turn-ended"]
    reason: str
    error: Failure | None = None


class UserMessage(Record):
    type: Literal["user-message"]
    blocks: list[Block]
    by_command: bool = False


class AttachedFiles(Record):
    type: Literal["attached-files"]
    blocks: list[Block]


class Delta(Record):
    type: Literal["delta"]
    turn: int
    step: int
    kind: Literal["text", "reasoning"]
    text: str


class CallAnnounced(Record):
    type: Literal["call-announced"]
    turn: int
    step: int
    name: str


class Reply(Record):
    """One model call. The tool calls of a failed one never run."""

    type: Literal["reply"]
    turn: int
    step: int
    blocks: list[Block]
    failed: bool = False


class ToolStarted(Record):
    type: Literal["tool-started"]
    call_id: str


class ShellOutput(Record):
    type: Literal["shell-output"]
    call_id: str
    text: str
    cut: bool


class ToolResult(Record):
    type: Literal["tool-result"]
    call_id: str
    blocks: list[Block]
    is_error: bool = False
    view: OptionalView = None


class Todo(Record):
    content: str
    status: str


class Todos(Record):
    type: Literal["todos"]
    todos: list[Todo]


class GoalChanged(Record):
    type: Literal["goal-changed"]
    goal: Goal | None = None


class GoalRound(Record):
    type: Literal["goal-round"]
    round: int


class CommandStarted(Record):
    type: Literal["command-started"]
    id: str
    name: str
    args: str = ""


class CommandDone(Record):
    type: Literal["command-done"]
    id: str
    failed: bool
    text: str = ""


class Feedback(Record):
    type: Literal["feedback"]
    text: str = ""


class CompactionStarted(Record):
    type: Literal["compaction-started"]
    id: str


class CompactionSummary(Record):
    type: Literal["compaction-summary"]
    blocks: list[Block]


class CompactionEnded(Record):
    type: Literal["compaction-ended"]
    error: ErrorText | None = None


class Title(Record):
    type: Literal["title"]
    title: str


class Retry(Record):
    type: Literal["retry"]
    retry: int
    max_retries: int | None = None
    delay_ms: float
    failure: Failure


class SubagentStarted(Record):
    type: Literal["subagent-started"]
    child: str
    label: str = "Subagent"


class SubagentEvent(Record):
    type: Literal["subagent-event"]
    child: str
    event: "Event"


class SubagentEnded(Record):
    type: Literal["subagent-ended"]
    child: str
    reason: str
    blocks: list[Block] = []


class Moved(Record):
    type: Literal["moved"]
    cwd: str


class Changed(Record):
    """The thread's state may differ from what was last read."""

    type: Literal["changed"]


class Approval(Record):
    type: Literal["approval"]
    id: int
    tool_name: str
    call_id: str | None = None
    reason: str = ""


class QuestionOption(Record):
    label: str
    description: str | None = None


class PlanIntent(Record):
    kind: str
    approve: str = ""
    call_id: str | None = None


class Question(Record):
    id: str
    question: str
    header: str | None = None
    detail: str | None = None
    options: list[QuestionOption] = []
    multi_select: bool = False
    intent: PlanIntent | None = None


class Questions(Record):
    type: Literal["questions"]
    id: int
    questions: list[Question]


class AskWithdrawn(Record):
    type: Literal["ask-withdrawn"]
    id: int


class Crashed(Record):
    """dsh has gone, and the thread with it. Made on our side of the link."""

    type: Literal["crashed"] = "crashed"
    cause: str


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
    | Todos
    | GoalChanged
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
    | Changed
    | Approval
    | Questions
    | AskWithdrawn
    | Crashed,
    Field(discriminator="type"),
]
SubagentEvent.model_rebuild()
