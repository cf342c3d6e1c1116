"""Why a request to a model failed, and what to do about it. Plain text, but for commands in backticks."""

import re

from dsh_acp_commands import invocation
from dsh_acp_commands.dsh import wording
from dsh_acp_commands.dsh.values import ACCOUNT, DEEPSEEK, Failure, ModelFacts, Usage
from dsh_acp_commands.view.markdown import headline

# dsh's own prompt and tools, and what it holds back.
SMALLEST_WINDOW = 11_000
_NEARLY_FULL = 6000
# Below any server's window, a count says only that the server leaves out what it had cached.
_FEWEST_COUNTED = 2000

_ENLARGE = (
    "Give the server a window of 32,768 tokens or more, then sign in to it again, so that the new size is read. "
    "For Ollama, signing in again with `--model NAME` does that for you. "
    "In LM Studio, load the model with that context length."
)
# What OpenAI takes and other servers refuse, each with the setting that leaves it out.
_REFUSED_FIELDS = {
    r"\bstore\b": "supportsStore: false",
    r"max_completion_tokens": "maxTokensField: max_tokens",
    r"\bdeveloper\b": "supportsDeveloperRole: false",
    r"stream_options|include_usage": "supportsUsageInStreaming: false",
    r"reasoning_effort": "supportsReasoningEffort: false",
    r"\bstrict\b": "supportsStrictMode: false",
}


def explain(failure: Failure) -> tuple[str, str]:
    """What happened, which is the server's text in part, and the next step."""
    provider, code = failure.provider, failure.code
    if code in ("MISSING_CREDENTIAL", "ACCOUNT_SIGN_IN_REQUIRED"):
        problem, fix = signed_out(ACCOUNT if code.startswith("ACCOUNT") else provider)
        return f"{problem}.", fix
    if code in ("UNUSABLE_REPLY", "BROKEN_CALL"):
        return f"The model cannot go on: {failure.message}.", "Send a message to try again, or pick another model."
    place = f"{provider} at {failure.address}" if failure.address else provider
    said = headline(failure.message, 400).rstrip(".")
    status = wording.status_of(failure)
    if wording.is_content_filter(failure):
        return (
            f"The content filter of {place} refused the request: {said}.",
            "It will refuse the same history again. "
            "`/undo` takes the prompt back, so that you can word it another way. "
            "Or pick another model.",
        )
    if wording.is_limit_for_a_minute(failure):
        return f"{place} has reached its limit for a minute: {said}.", "Wait a minute, then send the message again."
    if failure.needs_sign_in:
        return f"{place} refused the key: {said}.", f"Run {login_command(provider)} with another."
    if code == "TRANSPORT":
        cause = headline(wording.connection_cause(failure.cause or said), 400).rstrip(".")
        return f"{place} cannot be reached: {cause}.", f"{of_the_connection(cause)} Then send the message again."
    if code == "TIMEOUT" and provider not in (None, DEEPSEEK, ACCOUNT):
        return (
            f"{place} did not answer in time: {said}.",
            "For a slow server, set `streamIdleTimeoutMs: 3600000` and `timeoutMs: 3600000` on that provider in "
            "your `cordis.patch.yml`, and open the thread again.",
        )
    if wording.is_window_exceeded(failure):
        return (
            f"The thread does not fit the context window of {place}: {said}.",
            f"Run `/compact`, or start a new thread. For a local model: {_ENLARGE}",
        )
    if "QUOTA" in code or status == 402:
        return f"{place} reports no balance: {said}.", "Top up with that provider, or pick another model."
    if status == 404:
        return (
            f"{place} has no such model or path: {said}.",
            f"Check the model's id and the base URL. {invocation.command('doctor')} shows both.",
        )
    settings = [setting for field, setting in _REFUSED_FIELDS.items() if re.search(field, failure.message)]
    if settings and status in (400, 422):
        return (
            f"{place} refused a part of the request: {said}.",
            f"Add `compat: {{{', '.join(settings)}}}` to that provider in your `cordis.patch.yml`, or to the `compat` "
            "that it has, and open the thread again.",
        )
    if status == 407:
        return f"A proxy refused the request to {place}: {said}.", "Check HTTPS_PROXY and NO_PROXY."
    if code == "INVALID_REQUEST" or status in (400, 422):
        return (
            f"{place} refused the request: {said}.",
            "The thread is kept. If every message is refused, something in its history is the cause, and `/undo` "
            "takes back the prompt that brought it.",
        )
    if code in ("", "UNKNOWN") or not provider:
        return f"{said}.", "The thread is kept: send a message to go on."
    return (
        f"The request to {place} failed: {said}.",
        "The thread is kept: send a message to go on. If it fails again, check that provider.",
    )


def of_the_connection(cause: str) -> str:
    """The next step, where no connection was made."""
    if re.search(r"expired|not yet valid|altnames", cause):
        return "Check the address and this machine's clock, or ask whoever runs the server to renew its certificate."
    if "certificate" in cause:
        return (
            "Add the certificate of its authority to the system's store, or name that file in `NODE_EXTRA_CA_CERTS`, "
            "and restart the editor."
        )
    return "Check the address, that the server is running, and any proxy."


def of_a_cut_request(counted: int, estimated: int) -> str | None:
    """Ollama drops what does not fit its window, and answers as if nothing had happened.

    dsh's estimate can be a third too high. So a smaller gap counts only where the server's figure is a power of two.
    """
    is_round = any(abs(counted - 2**power) <= 8 for power in range(11, 19))
    if counted < _FEWEST_COUNTED or counted > estimated * (0.85 if is_round else 0.5):
        return None
    return (
        f"**The server seems to cut each request.** It counted {counted:,} tokens of about {estimated:,}, "
        f"so the model may not see your message. {_ENLARGE}"
    )


def login_command(provider: str | None, *more: str) -> str:
    words = ["login", "--account"] if provider == ACCOUNT else ["login"]
    if provider and provider not in (ACCOUNT, DEEPSEEK):
        words = ["--provider", provider, "login"]
    return invocation.command(*words, *more)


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
