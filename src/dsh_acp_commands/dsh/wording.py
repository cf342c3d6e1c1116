"""The few facts that dsh gives only in English. The tests meet each pattern in the real dsh."""

import re
from typing import NamedTuple

from dsh_acp_commands.dsh.values import Failure

_IN_BACKGROUND = "in the background; /jobs shows it"
# What dsh adds to a command's output for the model, and what the user is shown in its place.
_SHELL_NOTES = {
    r"\[sandbox: escalation available.*\]": "",
    r"\[sandbox: (.*)\]": r"[sandbox: \1]",
    r"\[timed out after \d+ms\]": "[timed out]",
    r"\[still running after \d+ms; .*\]\nThe command keeps running.*": (
        f"[still running after its timeout, {_IN_BACKGROUND}]"
    ),
    r"started background job \S+": f"[running {_IN_BACKGROUND}]",
    r"\[stopped: .*\]|Error: tool call aborted": "[stopped]",
}
_NO_SANDBOX = re.compile(
    r"no sandbox backend is usable on this host|^windows-acl-run: |\[sandbox: .*runner.* failed|SetNamedSecurityInfo",
    re.MULTILINE,
)
_PRESETS = {
    "preset read-only": "The agent can now read, but not write.",
    "preset workspace-write": "The agent can now write in the project, and asks for anything more.",
    "preset danger-full-access": "The agent now has no sandbox.",
}
_COMPACTED = re.compile(r"Compacted (\d+) history items \(~(\d+) tokens\)\.")
# A goal that starts has a first line of its own.
_GOAL_REPLIES = {
    "Goal created": "",
    "Goal resumed": "",
    "Goal paused": "The goal is paused.",
    "Goal updated": "The goal has its new objective.",
}
_NO_GOAL = "No goal is currently set"
_JOB_DETAIL = re.compile(r"exit code: (-?\d+)|signal: (\w+)")
_PERSISTENT_STATUS = re.compile(
    r"^\[(?:(?:Command finished with exit code|shell exited: code) (-?\d+)|shell killed by signal: (\w+)"
    r"|Command timed out or OOM|shell exited)\]$",
    re.MULTILINE,
)


_CONTENT_FILTER = re.compile(
    r"stop reason:? (refusal|sensitive)|content[_ ]?(filter|policy|management policy|exists risk)|model refused"
    r"|\b(PROHIBITED_CONTENT|data_inspection_failed)\b|stopped with:? SAFETY|violat\w+ .{0,40}usage policy",
    re.IGNORECASE,
)
_ASKS_TO_WAIT = re.compile(r"(?:retry|try again) (?:in|after) (\d+(?:\.\d+)?) ?s", re.IGNORECASE)


class Ending(NamedTuple):
    """With neither, the command did not run to its end."""

    code: int | None = None
    signal: str | None = None


def tells_of_a_broken_sandbox(output: str) -> bool:
    return len(output) < 2000 and _NO_SANDBOX.search(output) is not None


def status_of(failure: Failure) -> int:
    """Some of dsh's adapters give the HTTP status only in their text. Returns 0 if there is none."""
    found = re.search(r"^4\d\d\b|\b(40[0247]|422)\b", failure.message[:400])
    return failure.status or int(found[0] if found else 0)


def is_content_filter(failure: Failure) -> bool:
    return _CONTENT_FILTER.search(failure.message) is not None


def is_window_exceeded(failure: Failure) -> bool:
    return failure.code == "CONTEXT_WINDOW_EXCEEDED" or "model_context_window_exceeded" in failure.message


def is_limit_for_a_minute(failure: Failure) -> bool:
    """dsh takes every failure that speaks of a quota for an empty balance."""
    text = failure.message
    is_brief = re.search(r"(?i)per[ _-]?(minute|second)|\b[RT]PM\b", text) or _ASKS_TO_WAIT.search(text)
    is_lasting = re.search(r"(?i)per[ _-]?(day|month)|daily|insufficient|limit: 0\b", text)
    return "QUOTA" in failure.code and bool(is_brief) and not is_lasting


def seconds_asked_for(failure: Failure) -> float:
    found = _ASKS_TO_WAIT.search(failure.message)
    return float(found[1]) if found else 0


def sandbox_cause(fault: str) -> str:
    """Without dsh's advice for every system at once."""
    return fault.partition("Runner failure: ")[2] or fault.partition("; refusing")[0]


def connection_cause(fault: str) -> str:
    """Without Node's advice, which is for its own command line."""
    return fault.partition("; if the root CA")[0]


def split_notes(output: str) -> tuple[str, list[str]]:
    """A command's own output, and dsh's notes at its end."""
    for pattern, shown in _SHELL_NOTES.items():
        if found := re.search(rf"(?:^|\n)(?:{pattern})\n*\Z", output[-2000:]):
            body, notes = split_notes(output[: -len(found[0])])
            note = found.expand(shown)
            return body, [*notes, note] if note and note not in notes else notes
    return output, []


def job_ending(detail: str | None) -> Ending:
    found = _JOB_DETAIL.match(detail or "")
    return _ending(*found.groups()) if found else Ending()


def persistent_ending(output: str) -> Ending | None:
    """dsh's own mark comes after any that the command printed."""
    found = _PERSISTENT_STATUS.findall(output)
    return _ending(*found[-1]) if found else None


def _ending(code: str | None, signal: str | None) -> Ending:
    return Ending(int(code) if code else None, signal or None)


def plain_reply(command: str, text: str) -> str:
    """A reply of dsh's, without the terms of its inner workings."""
    if command == "compact" and (found := _COMPACTED.fullmatch(text)):
        return f"Compacted {found[1]} messages, about {int(found[2]):,} tokens, into a summary."
    if command == "permission" and text in _PRESETS:
        return f"The permission is now {text.split()[1]}. {_PRESETS[text]}"
    if command == "goal" and text.startswith(_NO_GOAL):
        return f"{_NO_GOAL}. To start one, type /goal and your objective."
    return _GOAL_REPLIES.get(text.partition("\n")[0], text) if command == "goal" else text
