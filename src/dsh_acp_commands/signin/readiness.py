"""Whether a model can be used, and how to sign in if not. Plain text, but for commands in backticks."""

from typing import Literal, NamedTuple

from dsh_acp_commands.dsh.providers import Survey
from dsh_acp_commands.dsh.values import Catalogue, Route
from dsh_acp_commands.view.failures import login_command, signed_out
from dsh_acp_commands.view.options import nearest


class Verdict(NamedTuple):
    status: Literal["unknown", "signed-out", "doubtful"]
    problem: str
    fix: str

    @property
    def text(self) -> str:
        return f"{self.problem}. {self.fix}"


class ModelUnusable(Exception):
    def __init__(self, verdict: Verdict) -> None:
        super().__init__(verdict.text)
        self.verdict = verdict


def unknown_provider(name: str, found: Survey) -> Verdict:
    known = nearest(name, (each.id for each in found.providers))
    return Verdict(
        "unknown",
        f"There is no provider {name}",
        f"Use one such as {known}, or add a server with {login_command(name, '--base-url', 'URL')}.",
    )


def judge(route: Route, found: Survey, catalogue: Catalogue) -> Verdict | None:
    if (provider := found.find(route.provider)) is None:
        return unknown_provider(route.provider, found)
    if not provider.is_signed_in or not provider.is_on:
        return Verdict("signed-out", *signed_out(provider.id))
    models = [model.id for each in catalogue.providers if each.id == provider.id for model in each.models]
    if models and route.model not in models:
        lets_through = route.is_deepseek or not (provider.model_ids or provider.vendor_key_names)
        problem = f"{provider.id} lists no model {route.model}"
        return Verdict(
            "doubtful" if lets_through else "unknown", problem, f"Use one such as {nearest(route.model, models)}."
        )
    return None
