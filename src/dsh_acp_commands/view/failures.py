"""Why a request to a model failed, and what to do about it. Plain text, but for commands in backticks."""

import re
import shlex

from dsh_acp_commands.dsh.values import ACCOUNT, DEEPSEEK, Failure, ModelFacts, Usage
from dsh_acp_commands.view.markdown import headline

# dsh's own prompt and tools, and what it holds back.
SMALLEST_WINDOW = 11_000
_NEARLY_FULL = 6000

_ENLARGE = (
    "Give the server a window of 16,384 tokens or more, then run `login --base-url` again, "
    "or set the model's contextWindow."
)


def explain(failure: Failure) -> tuple[str, str]:
    """What happened, which is the server's text in part, and the next step."""
    provider, code = failure.provider, failure.code
    if code in ("MISSING_CREDENTIAL", "ACCOUNT_SIGN_IN_REQUIRED"):
        problem, fix = signed_out(ACCOUNT if code.startswith("ACCOUNT") else provider)
        return f"{problem}.", fix
    place = f"{provider} at {failure.address}" if failure.address else provider
    said = headline(failure.message, 400).rstrip(".")
    # Some of dsh's adapters give the status only in their text.
    status = failure.status or int(found[0] if (found := re.search(r"\b40[247]\b", said)) else 0)
    if failure.needs_sign_in:
        return f"{place} refused the key: {said}.", f"Run {login_command(provider)} with another."
    if code == "TRANSPORT":
        return (
            f"{place} cannot be reached: {said}.",
            "Check that the server is running, and any proxy. Then send the message again.",
        )
    if code == "CONTEXT_WINDOW_EXCEEDED":
        return (
            f"The thread does not fit the context window of {place}: {said}.",
            f"Run `/compact`, or start a new thread. For a local model: {_ENLARGE}",
        )
    if "QUOTA" in code or status == 402:
        return f"{place} reports no balance: {said}.", "Top up with that provider, or pick another model."
    if status == 404:
        return (
            f"{place} has no such model or path: {said}.",
            "Check the model's id and the base URL. `dsh-acp-commands doctor` shows both.",
        )
    if status == 407:
        return f"A proxy refused the request to {place}: {said}.", "Check HTTPS_PROXY and NO_PROXY."
    if code in ("", "UNKNOWN") or not provider:
        return f"{said}.", "The thread is kept: send a message to go on."
    return (
        f"The request to {place} failed: {said}.",
        "The thread is kept: send a message to go on. If it fails again, check that provider.",
    )


def login_command(provider: str | None, *more: str) -> str:
    words = ["login", "--account"] if provider == ACCOUNT else ["login"]
    if provider and provider not in (ACCOUNT, DEEPSEEK):
        words = ["--provider", provider, "login"]
    return f"`{shlex.join(['dsh-acp-commands', *words, *more])}`"


def signed_out(provider: str | None) -> tuple[str, str]:
    name = "DeepSeek" if provider in (None, DEEPSEEK) else provider
    problem = (
        "You are not signed in to a DeepSeek account" if provider == ACCOUNT else f"There is no API key for {name}"
    )
    return problem, f"Run {login_command(provider)}."


def of_the_window(model: ModelFacts, usage: Usage | None = None) -> str | None:
    """Why replies are cut short, if the context window is the cause."""
    size = model.context_window
    if size and size <= SMALLEST_WINDOW:
        return (
            f"This model's context window of {size:,} tokens leaves no room to answer: "
            f"dsh itself needs about {SMALLEST_WINDOW:,}. {_ENLARGE}"
        )
    if size and usage and size - usage.used < _NEARLY_FULL:
        return f"The context window of {size:,} tokens is nearly full. Run `/compact`, or start a new thread."
    return None
