"""The providers that dsh can use, and their keys in dsh's own credential store."""

from dsh_acp_commands.dsh.records import ModelFacts, Record, Route

DEEPSEEK = "deepseek-official"
ACCOUNT = "deepseek-account"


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
    model_ids: list[str] = []
    """Those that the user's configuration lists."""


class Survey(Record):
    providers: list[ProviderFacts]
    route: Route
    """That of a new thread."""
    model: ModelFacts

    def find(self, name: str) -> ProviderFacts | None:
        return next((each for each in self.providers if each.id == name), None)


class Wallet(Record):
    currency: str
    balance: str
