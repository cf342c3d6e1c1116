"""The values that the plugin reports: a thread's state, and the parts that events share."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo
from pydantic.alias_generators import to_camel


def _scrub(text: str, info: ValidationInfo) -> str:
    return info.context(text) if info.context else text


# A provider or a server can quote the secret that it refused. The link passes its scrubber as the context.
ErrorText = Annotated[str, AfterValidator(_scrub)]


class Record(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True)

    def replacing(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class Failure(Record):
    message: ErrorText = "unknown error"
    code: str = ""

    @property
    def is_about_the_key(self) -> bool:
        return self.code in ("MISSING_CREDENTIAL", "INVALID_CREDENTIAL", "AUTH")


class Goal(Record):
    objective: str
    phase: str
    rounds_started: int = 0
    max_goal_rounds: int = 0
    blocked_reason: Failure | None = None


class Route(Record):
    provider: str
    model: str
    reasoning_effort: str | None = None


class Choice(Record):
    id: str
    name: str
    description: str | None = None


class Provider(Choice):
    models: list[Choice]


class Reasoning(Record):
    efforts: list[Choice]
    default_effort: str | None = None


class Preset(Record):
    value: str
    name: str
    description: str | None = None
    sandbox: str


class CommandInput(Record):
    hint: str
    attachments: bool = False


class Command(Record):
    name: str
    description: str
    input: CommandInput | None = None


class McpStatus(Record):
    name: str
    state: Literal["connecting", "connected", "failed"]
    error: ErrorText | None = None
    tools: list[str] = []


class Usage(Record):
    type: Literal["usage"] = "usage"
    used: int
    size: int


class ThreadState(Record):
    """`planning` and `preset` are None where the user's profile has switched that feature off."""

    cwd: str
    route: Route
    providers: list[Provider] = []
    context_window: int | None = None
    modalities: list[str] | None = None
    reasoning: Reasoning | None = None
    planning: bool | None = None
    preset: str | None = None
    presets: list[Preset] = []
    goal: Goal | None = None
    title: str | None = None
    usage: Usage | None = None
    uploads_feedback: bool = False
    feedback_url: str | None = None
    commands: list[Command] = []
    skills: list[Command] = []
    servers: list[McpStatus] = []


class Change(Record):
    """What to set in a thread. None leaves a setting as it is."""

    planning: bool | None = None
    preset: str | None = None
    route: Route | None = None


class StoredThread(Record):
    id: str
    cwd: str
    title: str | None = None
    updated_ms: float


class KeyStatus(Record):
    name: str
    source: str | None = None
    needed: bool


class Hello(Record):
    version: str
    absent: list[str]
    outdated: list[str]
