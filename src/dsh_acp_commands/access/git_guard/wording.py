"""What the git guard asks the user, and what it tells them and the model. No I/O."""

from collections.abc import Sequence
from pathlib import Path

from dsh_acp_commands.access.git_guard import settings
from dsh_acp_commands.access.git_guard.files import Guarded, Kind
from dsh_acp_commands.access.git_guard.note import Case
from dsh_acp_commands.view.for_model import notice
from dsh_acp_commands.view.markdown import code, first_of, headline, short_path

_MOST_NAMED = 20


def question(cases: Sequence[Case], project: Path) -> str:
    if_silent = "goes back" if all(case.goes_back for case in cases) else "stays"
    default = f"With no answer in a minute, it {if_silent}." if len({case.goes_back for case in cases}) == 1 else ""
    return f"{_names(cases, project)} changed {_when(cases)}. Did you change it? {_risks(cases)} {default}".rstrip()


def of_put_back(cases: Sequence[Case], project: Path, way_back: str) -> str:
    said = f"**A change to git's hooks or settings was put back:** {_names(cases, project)}."
    return " ".join(filter(None, [said, _risks(cases), _of_hooks_that_are_off(cases), way_back]))


def by_recover(paths: Sequence[Path], project: Path) -> str:
    lines = [code(f"/recover {short_path(path, project)}") for path in paths]
    return f"{first_of(lines, _MOST_NAMED)} makes the change again." if lines else ""


def by_hand(folder: Path) -> str:
    return f"What was taken out is kept in {code(str(folder))}."


def of_left(cases: Sequence[Case], project: Path) -> str:
    return (
        f"**A change to git's hooks or settings was left in place:** {_names(cases, project)}. It may be yours, "
        f"but it may have come {_when(cases)}. {_risks(cases)} If it is not yours, look at it before you run git."
    )


def of_stuck(cases: Sequence[Case], project: Path) -> str:
    return (
        f"**A change to git's hooks or settings could not be put back:** {_names(cases, project)}. {_risks(cases)} "
        "Look at it before you run git."
    )


def for_the_model(cases: Sequence[Case], project: Path) -> str:
    return notice(
        f"These changes to git's hooks or settings were put back: {_names(cases, project)}. {_risks(cases)}",
        _of_hooks_that_are_off(cases),
        "If the task needs them, ask to run that command with danger-full-access, or tell the user.",
    )


def _names(cases: Sequence[Case], project: Path) -> str:
    names = []
    for path, key, _, _ in (case.alteration for case in cases):
        file = code(short_path(path, project))
        names.append(f"{code(key)} in {file}" if key else file)
    return first_of(list(dict.fromkeys(names)), _MOST_NAMED)


def _when(cases: Sequence[Case]) -> str:
    command = next((case.command for case in cases if case.command), "")
    return f"while the agent's {code(headline(command, 80)) if command else 'command'} ran"


def _risks(cases: Sequence[Case]) -> str:
    return " ".join(dict.fromkeys(map(_risk, cases)))


def _risk(case: Case) -> str:
    _, key, before, after = case.alteration
    file = next((each for each in (after, before) if isinstance(each, Guarded)), None)
    if file and file.kind is Kind.HOOK:
        return "git runs a hook outside the sandbox."
    if file and file.kind is Kind.POINTER:
        return "Such a file sends git to another folder for its hooks and settings."
    if settings.names_a_program(key):
        return "Such a setting can make git run a program outside the sandbox."
    return "We do not know whether that setting can make git run a program."


def _of_hooks_that_are_off(cases: Sequence[Case]) -> str:
    for _, key, before, after in (case.alteration for case in cases):
        if key == "core.hookspath" and not before and isinstance(after, list):
            line = code(f"git config core.hooksPath {headline(after[-1], 200)}")
            return (
                "So the project's hooks are off, and commits skip them. "
                f"To turn them on, run {line} outside the sandbox."
            )
    return ""
