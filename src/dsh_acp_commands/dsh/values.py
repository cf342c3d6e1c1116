"""The values that cross the link: the catalogue, a thread's state, and the parts that events share."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo
from pydantic.alias_generators import to_camel

DEEPSEEK = "deepseek-official"
ACCOUNT = "deepseek-account"


def _scrub(text: str, info: ValidationInfo) -> str:
    return info.context(text) if info.context else text


# A provider or a server can quote the secret that it refused. The link passes its scrubber as the context.
ErrorText = Annotated[str, AfterValidator(_scrub)]


class Record(BaseModel):
    # Building every validator now would take longer than opening a thread from memory does.
    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, defer_build=True
    )

    def replacing(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class Failure(Record):
    message: ErrorText = "unknown error"
    code: str = ""
    status: int | None = None
    provider: str | None = None
    address: str | None = None
    cause: ErrorText | None = None
    """Why no connection was made, which dsh's own message leaves out. It is known only live."""

    @property
    def needs_sign_in(self) -> bool:
        return self.code in ("MISSING_CREDENTIAL", "INVALID_CREDENTIAL", "AUTH", "ACCOUNT_SIGN_IN_REQUIRED")


class Goal(Record):
    objective: str
    phase: str
    activation: str | None = None
    """`armed` while dsh drives it. The log does not hold this, so only a thread's live state has it."""
    rounds_started: int = 0
    max_goal_rounds: int = 0
    blocked_reason: Failure | None = None


class Todo(Record):
    content: str
    status: str


class LoadedSkill(Record):
    name: str
    text: str


class Summarised(Record):
    """What a summary has just taken from the model. The latest skill comes first."""

    skills: list[LoadedSkill]
    todos: list[Todo]


class Restoration(Record):
    """What /undo or /redo sets besides the conversation. None leaves a part as it is."""

    todos: list[Todo] | None = None
    planning: bool | None = None
    clears_goal: bool = False
    goal: Goal | None = None


class Route(Record):
    provider: str
    model: str
    reasoning_effort: str | None = None

    @property
    def is_deepseek(self) -> bool:
        return self.provider in (DEEPSEEK, ACCOUNT)


class Named(Record):
    id: str
    name: str
    description: str | None = None


class Reasoning(Record):
    efforts: list[Named]
    default_effort: str | None = None


class ModelFacts(Record):
    context_window: int | None = None
    max_tokens: int | None = None
    modalities: list[str] = []
    reasoning: Reasoning | None = None


class Model(Named):
    facts: ModelFacts = Field(default_factory=ModelFacts)


class Provider(Named):
    models: list[Model]
    is_signed_in: bool = True


class Preset(Record):
    value: str
    name: str
    description: str | None = None
    sandbox: str


class CommandInput(Record):
    hint: str
    attachments: bool = False


class DshCommand(Record):
    name: str
    description: str
    input: CommandInput | None = None


class PromptArgument(Record):
    name: str
    description: str | None = None
    required: bool = False


class McpPrompt(Record):
    name: str
    description: str | None = None
    arguments: list[PromptArgument] = []


class PromptContent(Record):
    """Text, an image, or a resource that has one of the two or is only linked."""

    text: str | None = None
    data: str | None = None
    mime_type: str = ""
    uri: str | None = None
    resource: "PromptContent | None" = None


class PromptMessage(Record):
    role: str
    content: PromptContent


class McpStatus(Record):
    name: str
    label: str
    """As the user spells it."""
    state: Literal["connecting", "connected", "failed"]
    error: ErrorText | None = None
    wants_sign_in: bool = False
    tools: list[str] = []
    prompts: list[McpPrompt] = []


class Job(Record):
    id: str
    status: str
    label: str = ""
    detail: str | None = None

    @property
    def is_running(self) -> bool:
        return self.status in ("running", "stopping")


class Usage(Record):
    type: Literal["usage"] = "usage"
    used: int
    size: int
    dollars: float | None = None
    """What the thread has cost so far."""


class ImageLimits(Record):
    max_image_bytes: int
    max_images_per_message: int
    max_message_image_bytes: int
    max_image_pixels: int
    max_image_dimension: int


class Catalogue(Record):
    """What this installation of dsh offers to every thread."""

    type: Literal["catalogue"] = "catalogue"
    providers: list[Provider] = []
    presets: list[Preset] = []
    image_limits: ImageLimits | None = None
    uploads_feedback: bool = True
    feedback_url: str | None = None

    def is_ready_for(self, route: Route) -> bool:
        """Whether its provider is signed in, and lists its model."""
        ready = (each for each in self.providers if each.id == route.provider and each.is_signed_in)
        return any(model.id == route.model for provider in ready for model in provider.models)


class Origin(Record):
    """The project's repositories before the thread's first call that could change them."""

    commits: dict[str, str] = {}
    """The HEAD of each, by its folder."""
    remotes: list[str] = []
    """Where they could push to, as `host/path`."""


class ThreadState(Record):
    """`planning` and `preset` are None where the user's profile has switched that feature off."""

    type: Literal["state"] = "state"
    cwd: str
    earlier_folders: list[str] = []
    """The project's folder before it was renamed, if the thread has just moved."""
    route: Route
    model: ModelFacts
    planning: bool | None = None
    preset: str | None = None
    level: str | None = None
    """The sandbox that the preset gives."""
    goal: Goal | None = None
    is_report_due: bool = False
    """A goal's run has begun, and has no report yet."""
    origin: Origin | None = None
    title: str | None = None
    commands: list[DshCommand] = []
    skills: list[DshCommand] = []
    skipped_skills: dict[str, str] = {}
    """Each file, with dsh's reason."""
    servers: list[McpStatus] = []

    @property
    def effort(self) -> str | None:
        return self.route.reasoning_effort or (self.model.reasoning.default_effort if self.model.reasoning else None)


class TextPart(Record):
    type: Literal["text"] = "text"
    text: str


class ImagePart(Record):
    type: Literal["image"] = "image"
    media_type: str
    data: str


class FilePart(Record):
    """dsh stores it, and tells the model where."""

    type: Literal["file"] = "file"
    name: str
    data: str


Part = TextPart | ImagePart | FilePart


class Settings(Record):
    """What to set in a thread. None leaves a setting as it is."""

    planning: bool | None = None
    preset: str | None = None
    route: Route | None = None


class Occupation(Record):
    """Why a thread cannot be closed now: a background job, or else its agent's work."""

    job: str | None = None
    work: str | None = None
    """What the agent is at, for another window to show."""
    is_waiting: bool = False
    is_away: bool = False


class StoredThread(Record):
    id: str
    cwd: str
    other_folders: list[str] = []
    title: str | None = None
    updated_ms: float
    outcome: str | None = None
    """That of its last report."""
    is_report_due: bool = False


class Tokens(Record):
    uncached_input_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    system_tokens: int = 0
    tools_tokens: int = 0
    message_tokens: int = 0


class Detours(Record):
    """What the proxy variables ask for that dsh cannot do by itself."""

    stand_in: str
    """The address that dsh has been given in place of each SOCKS proxy."""
    socks: dict[str, str]
    """By the scheme of the requests that it serves."""
    direct_ranges: list[str]


class Hello(Record):
    version: str
    pid: int
    absent: list[str]
    """Optional services that the profile has switched off."""
    lost: list[str]
    """Members of services that this dsh lacks. Each costs one feature."""
    lacking: list[str]
    """What the plugin cannot work without."""
    services: list[str] = []
    taps: dict[str, ErrorText | None] = {}
    """Each tap, with the reason if it is off."""
    packages: list[str] = []
    """Those that the profile runs."""
    compaction_headroom: int | None = None
    """The tokens that dsh keeps free. None if the user has set the figure, or we cannot change it."""


class Activity(Record):
    """What a thread has that its log does not hold."""

    occupation: Occupation | None = None
    tools_called: list[str]
    files_read: dict[str, str]
    """The version in which the model last saw each file. It can edit no other."""
