"""The parts of ACP's requests that we read. Other fields are ignored."""

from typing import Annotated, Any, Literal

from pydantic import Field

from dsh_acp_commands.dsh.values import Record

OWN_META = "dsh-acp-commands"
"""Our key in any `_meta`."""


class EditorFailed(Exception):
    """Of a request of ours. The message completes a sentence that begins "The editor"."""


def starts_with_slash(text: str) -> bool:
    """A Chinese input method types the full-width one."""
    return text.lstrip().startswith(("/", "／"))


class Text(Record):
    type: Literal["text"]
    text: str
    annotations: Any = None

    @property
    def is_for_the_model(self) -> bool:
        return isinstance(self.annotations, dict) and self.annotations.get("audience") == ["assistant"]

    def for_the_model(self) -> "Text":
        return self.replacing(annotations={"audience": ["assistant"]})


class Media(Record):
    type: Literal["image", "audio"]
    mime_type: str
    data: str


class ResourceLink(Record):
    type: Literal["resource_link"]
    uri: str
    name: str


class ResourceContents(Record):
    uri: str
    mime_type: str | None = None
    text: str | None = None
    blob: str = ""


class Resource(Record):
    type: Literal["resource"]
    resource: ResourceContents


ContentBlock = Annotated[Text | Media | ResourceLink | Resource, Field(discriminator="type")]


class NameValue(Record):
    name: str
    value: str


class StdioServer(Record):
    command: str
    args: list[str] = []
    env: list[NameValue] = []


class HttpServer(Record):
    url: str
    headers: list[NameValue] = []


class Initialize(Record):
    """Needs nothing but the version: a version 2 request has other fields, and must still be answered."""

    protocol_version: int
    client_capabilities: Any = None
    client_info: Any = None


class Authenticate(Record):
    method_id: str


class OpenSession(Record):
    cwd: str
    mcp_servers: list[Any] | None = None
    """Read one by one, so that a malformed server does not fail the session."""
    additional_directories: list[str] | None = None


class ListSessions(Record):
    cwd: str | None = None
    cursor: str | None = None


class AboutSession(Record):
    session_id: str


class Marked(AboutSession):
    meta: Any = Field(None, alias="_meta")

    def is_marked(self, mark: Literal["last", "message", "closing"]) -> bool:
        """`run` marks its last prompt, one that is no command, and a Stop that comes of its terminal's closing."""
        own = self.meta.get(OWN_META) if isinstance(self.meta, dict) else None
        return isinstance(own, dict) and own.get(mark) is True


class SendPrompt(Marked):
    prompt: list[ContentBlock]


class Steer(SendPrompt):
    @property
    def needs_running_turn(self) -> bool:
        match self.meta:
            case {"steering": {"idleBehavior": "promptRequired"}}:
                return True
        return False


class SetTitle(AboutSession):
    title: str


class SetMode(AboutSession):
    mode_id: str


class SetOption(AboutSession):
    config_id: str
    value: str | bool


class NotInEditor(EditorFailed):
    """The editor knows no such path."""
