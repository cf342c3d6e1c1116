"""What dsh tells of its providers: their settings, their keys and the account."""

from typing import Any

from dsh_acp_commands.dsh.values import Record, Route


class ProviderFacts(Record):
    id: str
    name: str
    is_on: bool
    is_built_in: bool
    is_signed_in: bool
    address: str | None = None
    key_names: list[str] = []
    """Any of these is sent to it."""
    vendor_key_names: list[str] = []
    key_sources: dict[str, str] = {}
    api: str | None = None
    setting_names: list[str] = []
    """All that the user's configuration sets for it, as `name` and `compat.name`."""
    models: list[dict[str, Any]] = []
    """As the user's configuration lists them."""

    @property
    def model_ids(self) -> list[str]:
        return [each["id"] for each in self.models]


class Survey(Record):
    """The providers, and the models that the user's files name as defaults."""

    providers: list[ProviderFacts]
    row_routes: dict[str, Route] = {}
    """By the id of a bridge's row."""
    row_files: dict[str, str] = {}
    """The user's patch file that sets each row's model."""
    dsh_default: Route | None = None
    web_default: Route | None = None

    def find(self, name: str) -> ProviderFacts | None:
        return next((each for each in self.providers if each.id == name), None)


class PatchFile(Record):
    path: str
    sets_providers: bool


class ProviderSources(Record):
    """Where dsh takes its providers from. A later file hides an earlier one's, and a --patch file hides both."""

    files: list[PatchFile]
    is_set_by_flag: bool
    config_at_start: dict[str, Any]


class HttpAnswer(Record):
    status: int
    body: str


class SignInAttempt(Record):
    phase: str
    authorize_url: str = ""


class Wallet(Record):
    currency: str
    balance: str
