"""Has a subcommand agree with the editor, whose entry may set a home, a key, a proxy, or protective flags."""

import argparse
import contextlib
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from dsh_acp_commands.cli.flags import absolute_path
from dsh_acp_commands.dsh.proxies import names_a_proxy
from dsh_acp_commands.editors import entry, places, record, setup
from dsh_acp_commands.editors.files import SettingsError

_ADOPTED = re.compile(r"DSH_HOME|DSH_TELEMETRY_MODE|DEEPSEEK_BASE_URL|NODE_EXTRA_CA_CERTS|\w*(_KEY|_TOKEN)")
_OF_A_PROXY = re.compile(r"(HTTPS?|ALL|NO)_PROXY", re.IGNORECASE)


class Agreement(NamedTuple):
    """What to tell the user, if anything. It holds no key."""

    used: str = ""
    differs: str = ""


def adopt(arguments: argparse.Namespace) -> Agreement:
    """Changes our environment and the arguments."""
    found = _our_entry()
    if not found:
        return Agreement()
    path, ours = found
    wanted = _variables_of(ours)
    differing = [name for name, value in wanted.items() if os.environ.get(name) not in (None, "", value)]
    missing = {name: value for name, value in wanted.items() if not os.environ.get(name)}
    if names_a_proxy(os.environ):
        # These variables outrank one another, so a mix of two sets could go round both proxies.
        missing = {name: value for name, value in missing.items() if not _OF_A_PROXY.fullmatch(name)}
    os.environ.update(missing)
    used = [f"{name}={value}" if name == "DSH_HOME" else name for name, value in missing.items()]
    used += _adopt_flags(arguments, entry.our_flags(ours) or [])
    where = f"the editor's entry in {path}"
    return Agreement(
        f"Using {', '.join(used)} from {where}." if used else "",
        f"This terminal sets its own {', '.join(differing)}, and {where} has another." if differing else "",
    )


def _variables_of(ours: dict[str, Any]) -> dict[str, str]:
    """Returns those that decide which home, key and network are used."""
    given = ours.get("env")
    return {
        name: value
        for name, value in (given.items() if isinstance(given, dict) else ())
        if _ADOPTED.fullmatch(name) or _OF_A_PROXY.fullmatch(name)
        if isinstance(value, str) and value and "\0" not in value
    }


def _adopt_flags(arguments: argparse.Namespace, flags: list[str]) -> list[str]:
    """Returns the flags that were taken, as they are typed."""
    patches = [absolute_path(each) for each in entry.patches_in(flags)]
    patches = [each for each in patches if each not in arguments.patch]
    # A later patch wins, and so the command line's own do.
    arguments.patch = [*patches, *arguments.patch]
    taken = [f"--patch {each}" for each in patches]
    if "--private" in flags and not arguments.private:
        arguments.private = True
        taken.append("--private")
    values = dict(entry.options_in(flags))
    for name in _left_open(arguments):
        if value := values.get(f"--{name}"):
            setattr(arguments, name, value)
            taken.append(f"--{name} {value}")
    return taken


def _left_open(arguments: argparse.Namespace) -> list[str]:
    """Returns the flags with a value that the entry may supply."""
    names = [] if arguments.dsh else ["dsh"]
    # To `login`, --provider says whose key it is given, so only the user may name one.
    uses_the_model = arguments.subcommand in ("doctor", "run")
    if uses_the_model and not arguments.provider and not arguments.model:
        names += ["provider", "model"]
    return names


def _our_entry() -> tuple[Path, dict[str, Any]] | None:
    """Settings that cannot be read are `doctor`'s to name."""
    recorded: list[Path] = []
    with contextlib.suppress(SettingsError):
        recorded = record.recorded_settings()
    for path in [*map(places.settings_of, places.EDITORS), *recorded]:
        with contextlib.suppress(SettingsError):
            found = setup.current_entry(path)
            if found and entry.our_flags(found) is not None:
                return path, found
    return None
