"""Whether a model can be used, and how to sign in if not. Plain text, but for commands in backticks."""

import shlex
from collections.abc import Iterable
from typing import Literal, NamedTuple

from dsh_acp_commands.dsh.providers import ACCOUNT, DEEPSEEK, Survey
from dsh_acp_commands.dsh.records import Catalogue, Route


class Verdict(NamedTuple):
    status: Literal["unknown", "signed-out", "doubtful"]
    problem: str
    fix: str

    @property
    def text(self) -> str:
        return f"{self.problem}. {self.fix}"


class Unusable(Exception):
    def __init__(self, verdict: Verdict) -> None:
        super().__init__(verdict.text)
        self.verdict = verdict


def login_command(provider: str | None, *more: str) -> str:
    words = ["login", "--account"] if provider == ACCOUNT else ["login"]
    if provider and provider not in (ACCOUNT, DEEPSEEK):
        words = ["--provider", provider, "login"]
    return f"`{shlex.join(['dsh-acp-commands', *words, *more])}`"


def nearest(name: str, known: Iterable[str]) -> str:
    import difflib  # Not for start-up to import.

    known = list(known)
    close = dict.fromkeys(
        [*difflib.get_close_matches(name.lower(), known), *(each for each in known if name.lower() in each.lower())]
    )
    return ", ".join(list(close or known)[: 5 if close else 12]) + ("…" if not close and len(known) > 12 else "")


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
        return signed_out(provider.id)
    models = [model.id for each in catalogue.providers if each.id == provider.id for model in each.models]
    if models and route.model not in models:
        lets_through = provider.id in (DEEPSEEK, ACCOUNT) or not (provider.model_ids or provider.vendor_key_names)
        problem = f"{provider.id} lists no model {route.model}"
        return Verdict(
            "doubtful" if lets_through else "unknown", problem, f"Use one such as {nearest(route.model, models)}."
        )
    return None


def signed_out(provider: str | None) -> Verdict:
    name = "DeepSeek" if provider in (None, DEEPSEEK) else provider
    problem = (
        "You are not signed in to a DeepSeek account" if provider == ACCOUNT else f"There is no API key for {name}"
    )
    return Verdict("signed-out", problem, f"Run {login_command(provider)}.")
