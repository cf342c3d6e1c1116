"""/access: shows and changes a project's rules and folders. Blocking."""

import os
import re
import shlex
import sys
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import cast

from dsh_acp_commands.access import rule_slips
from dsh_acp_commands.access.dangers import DANGERS
from dsh_acp_commands.access.folders import guarded, objection
from dsh_acp_commands.access.rules import Access, Kind, Rule
from dsh_acp_commands.access.secrets import hidden, variables
from dsh_acp_commands.access.store import AccessFile
from dsh_acp_commands.disk.paths import real
from dsh_acp_commands.dsh import tools
from dsh_acp_commands.dsh.launch import Launch
from dsh_acp_commands.dsh.providers import Survey
from dsh_acp_commands.view.markdown import code, first_of, inline, short_path
from dsh_acp_commands.view.replies import Refused

_MEANINGS = {
    "allow": "run outside the sandbox without asking, whatever their arguments",
    "ask": "ask first",
    "deny": "are refused",
}


def listing(access: Access) -> str:
    lines = "\n".join(f"{number}. {text}" for number, (text, _) in enumerate(_items(access), 1))
    return lines or "This project has no rules, and no other folder is open."


def add_rule(file: AccessFile, kind: str, command: str) -> str:
    try:
        words = shlex.split(re.sub(r"(\s+[*…]|:\*)$", "", command.strip("`")), posix=sys.platform != "win32")
    except ValueError:
        return Refused("A quote is not closed, so nothing was changed.")
    if len(words) == 1 and not Path(words[0].strip("'\"")).is_absolute():
        words = words[0].strip("'\"").split()  # The whole command may have been put in quotes.
    if not words or "\n" in command or any(re.search(r"[;&|<>$`]", word) for word in words):
        return Refused(
            "A rule holds the first words of one command, as in `/access ask git push`. Nothing was changed."
        )
    rule = Rule(kind=cast(Kind, kind), words=words)
    if never_matches := rule_slips.objection_to(rule):
        return Refused(f"{never_matches} Nothing was changed.")
    access = file.change(lambda access: access.with_rule(rule))
    said = f"In this project, commands that start with {code(shlex.join(words))} now {_MEANINGS[kind]}."
    if kind == "allow":
        said += (
            " So does all that they start. If they run the project's files, as tests and hooks do, the model can run "
            "anything that way."
        )
    return f"{said}\n\n{listing(access)}"


def set_secrecy(file: AccessFile, typed: Path, *, is_hidden: bool) -> str:
    path = Path(real(typed))
    name = short_path(path, file.project)
    if not path.exists():
        return Refused(f"There is no file {code(name)}, so nothing was changed.")
    if file.project.is_relative_to(path):
        return Refused(
            f"{code(str(path))} is, or holds, the project. Name a file or a folder in it. Nothing was changed."
        )

    def edit(access: Access) -> Access:
        hidden, shown = ([each for each in names if each != name] for names in (access.hidden, access.shown))
        (hidden if is_hidden else shown).append(name)
        return access.replacing(hidden=hidden, shown=shown)

    said = (
        f"{code(name)} is now secret. The model cannot open it, and its lines are withheld from what commands print. "
        "What the model has already read stays in its thread."
        if is_hidden
        else f"The model can now read {code(name)}, secrets included. What it reads is sent to its provider."
    )
    access = file.change(edit)
    return f"{said}{_of_the_limit(access, file.project) if is_hidden else ''}\n\n{listing(access)}"


def _of_the_limit(access: Access, project: Path) -> str:
    cut = hidden.read(hidden.files_in(project / name for name in access.hidden)).cut
    if not cut:
        return ""
    names = first_of([code(short_path(path, project)) for path in cut], 5)
    return (
        f"\n\n**Some lines are not withheld** from what a command prints: the later ones of {names}. The limit is "
        f"{hidden.MOST_VALUES:,} lines and {hidden.MOST_BYTES >> 20} MiB in {hidden.MOST_FILES:,} files, for all that "
        "is hidden. Move data that must stay secret out of the project, and hide it there."
    )


def let_through(file: AccessFile, typed: str, found: Survey) -> str:
    name = typed.strip("`").removeprefix("$")
    name = name.upper() if sys.platform == "win32" else name
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        return Refused("Give one variable's name and no value, as in `/access env GH_TOKEN`. Nothing was changed.")
    if variables.is_a_providers_key(name, found) or name.upper().startswith("DSH_"):
        return Refused(
            f"{code(name)} is a provider's key or a setting of dsh's, so no command gets it. Nothing was changed."
        )
    access = file.change(lambda access: access.replacing(variables=list(dict.fromkeys([*access.variables, name]))))
    said = f"This project's commands now get {code(name)}, and can send it anywhere. The model does not see its value."
    if name not in os.environ:
        said += " **The editor has no such variable now.** Add it to the `env` of our entry, and restart the editor."
    return f"{said}\n\n{listing(access)}"


def open_folder(file: AccessFile, typed: Path, launch: Launch) -> str:
    try:
        folder = typed.resolve()
        if not (why := objection(folder, guarded(launch))):
            folder.mkdir(parents=True, exist_ok=True)  # A tool that has never run has no folder yet.
    except (OSError, ValueError, RuntimeError) as error:
        why = f"it cannot be used as a folder ({getattr(error, 'strerror', error)})"
    if why:
        return Refused(
            f"{code(str(typed))} was not opened: {inline(why)}. Name the folder that the tool itself writes."
        )
    access = file.change(lambda access: access.replacing(folders=list(dict.fromkeys([*access.folders, str(folder)]))))
    return (
        f"This project's sandbox can now write in {code(str(folder))}. "
        "What a command leaves there can later run outside it, "
        f"and `/undo` does not reach it.\n\n{listing(access)}"
    )


def remove(file: AccessFile, typed: str) -> str:
    access, number = file.read(), unicodedata.normalize("NFKC", typed)
    items = _items(access)
    if not (re.fullmatch(r"[1-9]\d{0,5}", number) and int(number) <= len(items)):
        return Refused(f"There is no number {code(typed)}, so nothing was changed.\n\n{listing(access)}")
    text, without = items[int(number) - 1]
    return f"Removed: {text}\n\n{listing(file.change(without))}"


def _items(access: Access) -> list[tuple[str, Callable[[Access], Access]]]:
    """Each line of the list, with the edit that takes it away."""

    def without(field: str, item: object) -> Callable[[Access], Access]:
        return lambda now: now.replacing(**{field: [each for each in getattr(now, field) if each != item]})

    def without_default(name: str) -> Callable[[Access], Access]:
        return lambda now: now.replacing(removed_defaults=[*now.removed_defaults, name])

    return [
        *((_line(rule), without("rules", rule)) for rule in access.rules),
        *((f"**Write** in {code(folder)}", without("folders", folder)) for folder in access.folders),
        *((f"**Show** the model {code(name)}", without("shown", name)) for name in access.shown),
        *((f"**Hide** {code(name)} from the model", without("hidden", name)) for name in access.hidden),
        *((f"**Give** commands {code(name)}", without("variables", name)) for name in access.variables),
        *((_agreed_line(each), without("agreed", each)) for each in access.agreed),
        *(
            (f"**Ask** before a command {each.what} (a default)", without_default(each.id))
            for each in DANGERS
            if each.id not in access.removed_defaults
        ),
    ]


def _agreed_line(agreed: str) -> str:
    kind, _, subject = agreed.partition(" ")
    what = next((each.what for each in DANGERS if each.id == kind), kind)
    return f"**Never ask** before a command {what}, for {code(subject)}"


def _line(rule: Rule) -> str:
    what = {"allow": "**Allow**", "ask": "**Ask** before", "deny": "**Deny**"}[rule.kind]
    where = "with write access" if rule.level == tools.WORKSPACE_WRITE else "outside the sandbox"
    return f"{what} {code(shlex.join(rule.words) + ' …')}" + f" {where}" * (rule.kind == "allow")
