"""What the plugin asks the Python side. These travel in the feed, behind the events that they are about."""

from typing import Literal

from dsh_acp_commands.dsh import tools
from dsh_acp_commands.dsh.goal_values import GoalRun
from dsh_acp_commands.dsh.values import Failure, Job, Record, Summarised


class Ask(Record):
    """The plugin waits for the answer with this id."""

    id: int


class StepStarting(Ask):
    """The model is about to be asked. Not sent in a thread that has called no tool and has no goal."""

    type: Literal["step-starting"]
    agent: str
    """The thread's id, or a subagent's."""
    run: GoalRun | None = None
    """The goal's run that this agent works for."""
    has_users_message: bool = False
    starts_round: bool = False
    is_goal_paused: bool = False
    blocks_from_round: int | None = None
    """The first round in which dsh lets the model report that it is blocked."""
    has_work_to_await: bool = False
    """Whether a job or a subagent runs."""
    jobs_of_the_goal: list[Job] = []
    """Those that still run."""
    summarised: Summarised | None = None


class StepAnswer(Record):
    notices: list[str] = []
    stops: bool = False
    """The agent takes no further step in this turn."""


class Trouble(Ask):
    """A request to the model has not given a reply that can be used as it is."""

    agent: str
    step: int
    """It counts this agent's steps. A new try of the same request has the same number."""
    run: GoalRun | None = None


class ReplyFlawed(Trouble):
    type: Literal["reply-flawed"]
    flaw: Literal["broken-arguments", "call-as-text", "thought-alone", "output-limit", "loop"]
    tool: str | None = None
    """The one whose call was broken or cut."""


class RequestFailed(Trouble):
    """dsh has given up."""

    type: Literal["request-failed"]
    failure: Failure
    retry_after_seconds: float | None = None
    has_own_policy: bool
    """Whether the user has set how this provider's requests are repeated."""


class Recovery(Record):
    tries_again: bool = False
    notice: str | None = None
    """What the model hears with its next request."""


class CallProposed(Ask):
    """The model has asked for it, and nothing has run yet."""

    type: Literal["call-proposed"]
    call: int
    agent: str
    call_id: str
    name: str
    command: str | None = None
    path: str | None = None
    """The real path of the file or folder that it names."""
    placeholders: list[str] = []
    """Those of withheld secrets that its arguments hold."""
    composed_url: str | None = None
    """The address to fetch, if it has a query that neither the user nor a result has given."""
    provider: str | None = None
    is_planning: bool = False
    can_be_read_only: bool = False
    """Whether the plugin can give this one call a sandbox that only reads."""
    runner: str | None = None
    """For a command, the kind of sandbox: `bwrap`, `landlock` or `seatbelt`."""
    folder: str
    """The real path of the folder that it would run in."""
    level: str | None = None
    """The sandbox that it has."""
    wanted_level: str | None = None
    justification: str | None = None
    may_escalate: bool = False
    """Whether dsh lets this agent ask the user for wider access."""
    goal_action: str | None = None

    @property
    def needs_no_more_access(self) -> bool:
        """Whether it asks for access, or gives a reason for that, but wants no more than it has."""
        asks = self.wanted_level is not None or self.justification is not None
        return asks and self.level_if_allowed == self.level and self.wanted_level in (None, "", *tools.LEVELS)

    @property
    def level_if_allowed(self) -> str | None:
        known = [each for each in (self.level, self.wanted_level) if each in tools.LEVELS]
        return max(known, key=tools.LEVELS.index) if self.level in known else self.level


class GoalEnding(Ask):
    """The model has completed its goal, and all the thread's work has since ended."""

    type: Literal["goal-ending"]


Decision = Literal["allowed-once", "rejected", "cancelled"]


class Ruling(Record):
    denial: str | None = None
    escalation: Decision | None = None
    """The answer to the call's request for wider access."""
    is_under_rule: bool = False
    """A rule lets it out of the sandbox, so its PATH must not lead into the project."""
    only_reads: bool = False
    lifts_sandbox: bool = False
    """The user lets it run with none, though the model did not ask for that."""
    needs_no_more_access: bool = False
    """Its request for access is for what it already has, and is dropped."""
    may_write_files: bool = False
    """Either we know how it does, or the user has been asked."""
    quotes_nothing: bool = False
    """Its result holds no text of a file or a program, so no new secrets need be looked for."""


class ResultReady(Ask):
    """The model is about to read a call's result, so the list of secrets must be up to date."""

    type: Literal["result-ready"]
    folder: str
    command: str | None = None
    path: str | None = None
    output: str | None = None
    """The end of what a command has printed in the sandbox."""
    level: str | None = None


class ResultAnswer(Record):
    note: str | None = None
    """How the sandbox is the cause of what it printed, for the model and for the card."""


class CallStarting(Ask):
    type: Literal["call-starting"]
    call: int
    place: int
    agent: str
    name: str
    command: str | None = None
    level: str | None = None
    """The sandbox that it runs in."""
    is_ours: bool = False
    """It is the project's check or linter, and no call of the model's."""
    is_the_users: bool = False
    """It runs because the user typed a command, so what it changes is theirs."""


class Start(Record):
    awaits_end: bool
    refusal: str | None = None
    """Why the call must not run after all, for the model."""


class CallEnded(Ask):
    type: Literal["call-ended"]
    call: int
    was_stopped: bool
    goes_on: bool
    """As a background job. Another of these follows when that ends."""


class FileWanted(Ask):
    type: Literal["file-wanted"]
    path: str


class Edit(Record):
    old_string: str
    new_string: str
    replace_all: bool = False


class Expected(Record):
    """What the model last read. No version means that it takes the file to be new."""

    version: str | None = None


class FileChanging(Ask):
    """The sandbox has allowed it. Has either the whole content or an edit."""

    type: Literal["file-changing"]
    call: int
    place: int
    agent: str
    path: str
    expected: Expected | None = None
    content: str = ""
    edit: Edit | None = None


class FileOutcome(Record):
    operation: Literal["create", "update"]
    before: str | None
    after: str
    line: int | None


class FileAnswer(Record):
    """An empty one leaves the call to dsh."""

    text: str | None = None
    """For a read, what the model gets. For a change, what dsh is to put on the disk."""
    version: str | None = None
    outcome: FileOutcome | None = None
    in_place: bool = False
    error: str | None = None
    code: str | None = None


class Approval(Ask):
    """A hook or a plugin of the user's wants them asked."""

    type: Literal["approval"]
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


class Answer(Record):
    id: str
    selected: list[str]
    custom: str | None = None


class Replies(Record):
    """With neither, the turn ends, so that the user can answer in a message."""

    answers: list[Answer] | None = None
    instead: str | None = None
    """What the model is told in place of an answer. It then goes on."""


class Questions(Ask):
    type: Literal["questions"]
    questions: list[Question]


class AskWithdrawn(Record):
    type: Literal["ask-withdrawn"]
    id: int


ANSWERS: dict[type[Ask], object] = {
    StepStarting: StepAnswer,
    ReplyFlawed: Recovery,
    RequestFailed: Recovery,
    CallProposed: Ruling,
    CallStarting: Start,
    CallEnded: None,
    GoalEnding: None,
    ResultReady: ResultAnswer,
    FileWanted: FileAnswer,
    FileChanging: FileAnswer,
    Approval: Decision,
    Questions: Replies,
}
"""What answers each. The plugin must also cope with no answer, which is what a failure on our side gives."""
