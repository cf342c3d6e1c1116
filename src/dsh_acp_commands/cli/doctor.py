"""doctor: checks the real dsh, with no model request and no thread."""

import argparse
import json
import os
import platform
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from rich.text import Text

from dsh_acp_commands import __version__, invocation
from dsh_acp_commands.access import platform_notes
from dsh_acp_commands.changes.record import Off, SnapshotFailed
from dsh_acp_commands.changes.store.git import Git
from dsh_acp_commands.cli.console import Console
from dsh_acp_commands.cli.flags import Failed
from dsh_acp_commands.cli.with_dsh import with_dsh
from dsh_acp_commands.disk import folders
from dsh_acp_commands.disk.paths import real
from dsh_acp_commands.dsh.launch import TESTED_VERSION, locate
from dsh_acp_commands.dsh.providers import ProviderFacts
from dsh_acp_commands.dsh.proxies import proxy_trouble
from dsh_acp_commands.dsh.supervisor import Supervisor, lacks
from dsh_acp_commands.dsh.values import ACCOUNT, Hello
from dsh_acp_commands.dsh.wording import sandbox_cause
from dsh_acp_commands.editors import entry, places, record, setup
from dsh_acp_commands.editors.files import SettingsError
from dsh_acp_commands.signin.credentials import survey
from dsh_acp_commands.signin.default_model import default_route, source_of
from dsh_acp_commands.signin.readiness import judge
from dsh_acp_commands.view.failures import of_the_window

_COMMANDS = ("compact", "feedback", "goal", "permission", "plan")
_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}
_TURN_ON = "Remove the row that disables it from your cordis.patch.yml, or drop --dsh to use the bundled dsh."


class Check(NamedTuple):
    name: str
    status: Literal["ok", "warning", "failed"]
    detail: str
    fix: str | None = None


def run(arguments: argparse.Namespace) -> int:
    checks = [Check("program", "ok", f"dsh-acp-commands {__version__} on Python {platform.python_version()}")]
    if arguments.agreement.used:
        checks.append(Check("entry", "ok", arguments.agreement.used))
    if arguments.agreement.differs:
        checks.append(Check("entry", "warning", arguments.agreement.differs, "Unset it to check what the editor gets."))
    try:
        checks += with_dsh(arguments, _dsh_checks)
    except Failed as error:
        fix = f"Correct what is named above. Without --dsh, the bundled dsh {TESTED_VERSION} is used."
        checks.append(Check("dsh", "failed", str(error), fix))
    checks += [_git_check(), *_editor_checks()]
    healthy = all(check.status != "failed" for check in checks)
    if arguments.json:
        print(json.dumps({"ok": healthy, "checks": [check._asdict() for check in checks]}, indent=2))
    else:
        console = Console()
        for check in checks:
            status = (f"{check.status:8}", _COLOURS[check.status])
            console.print(Text.assemble(status, (f"{check.name:10}", "bold"), check.detail))
            if check.fix:
                console.print(Text(f"{'':18}Fix: {check.fix}"))
    return 0 if healthy else 1


async def _dsh_checks(supervisor: Supervisor) -> list[Check]:
    hello = await supervisor.hello()
    if lacking := await supervisor.calls.audit():
        raise Failed(lacks(f"dsh {hello.version}", ", ".join(lacking)))
    taps = hello.taps | await supervisor.calls.late_taps()
    checks = [_version_check(hello, locate(supervisor.launch.executable)), _services_check(hello), _taps_check(taps)]
    names = await supervisor.calls.command_names()
    if missing := [f"/{name}" for name in _COMMANDS if name not in names]:
        checks.append(Check("commands", "failed", f"dsh has no {', '.join(missing)}", _TURN_ON))
    else:
        checks.append(Check("commands", "ok", ", ".join(f"/{name}" for name in names)))
    if "credentials" not in hello.absent:
        checks += await _model_checks(supervisor)
    return [*checks, await _sandbox_check(supervisor)]


async def _sandbox_check(supervisor: Supervisor) -> Check:
    """In a folder of its own, because on Windows the sandbox changes a folder's permissions for good."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        fault = await supervisor.calls.sandbox_fault(folder=real(folder))
    if fault:
        # Not a failure: everything else works, and the model can ask to run a command unconfined.
        return Check("sandbox", "warning", f"commands fail: {sandbox_cause(fault)}", platform_notes.CURE)
    if await supervisor.calls.sandbox_runner() == "landlock" and (early := platform_notes.of_an_early_landlock()):
        return Check("sandbox", "warning", early, platform_notes.CURE_OF_AN_EARLY_LANDLOCK)
    return Check("sandbox", "ok", "a command ran in it")


def _git_check() -> Check:
    try:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            return Check("git", "ok", Git(Path(folder, "git"), folders.started_in()).run("--version").decode().strip())
    except (Off, SnapshotFailed, OSError) as problem:
        return Check("git", "warning", f"/undo is off: {problem}", "Install git, and restart the editor.")


def _version_check(hello: Hello, executable: str) -> Check:
    detail = f"{hello.version} boots with our plugin ({executable})"
    if hello.version == TESTED_VERSION:
        return Check("dsh", "ok", detail)
    return Check("dsh", "warning", f"untested version: {detail}", f"If it misbehaves, use dsh {TESTED_VERSION}.")


def _services_check(hello: Hello) -> Check:
    if hello.lost:
        detail = f"dsh lacks {', '.join([*hello.lost, *hello.absent])}. Only the feature that uses each is off"
        return Check("services", "warning", detail, f"Use dsh {TESTED_VERSION}, which you get by dropping --dsh.")
    if hello.absent:
        return Check("services", "warning", f"off, with their features: {', '.join(hello.absent)}", _TURN_ON)
    return Check("services", "ok", ", ".join(hello.services))


def _taps_check(taps: dict[str, str | None]) -> Check:
    if off := [f"{name} ({fault})" for name, fault in taps.items() if fault]:
        fix = f"Use dsh {TESTED_VERSION}, and take out any plugin of yours that replaces what is named."
        return Check("taps", "warning", f"off, with their features: {', '.join(off)}", fix)
    return Check("taps", "ok", ", ".join(taps))


async def _model_checks(supervisor: Supervisor) -> list[Check]:
    found = await survey(supervisor)
    route = default_route(supervisor.model_flags, found, supervisor.catalogue)
    verdict, provider = judge(route, found, supervisor.catalogue), found.find(route.provider)
    address = f" at {provider.address}" if provider and provider.address else ""
    source = source_of(route, supervisor.model_flags, found)
    model = Check("model", "ok", f"{route.provider}/{route.model}{address}. {source}")
    network = []
    if trouble := proxy_trouble(os.environ):
        problem, _, fix = trouble.partition(". ")
        network.append(Check("proxy", "warning", problem, fix))
    if verdict and verdict.status == "signed-out":
        return [model, Check("key", "failed", verdict.problem, verdict.fix), *network]
    if verdict:
        model = Check(
            "model", "failed" if verdict.status == "unknown" else "warning", f"{verdict.problem}. {source}", verdict.fix
        )
    elif trouble := of_the_window(await supervisor.calls.model_facts(route=route)):
        model = Check("model", "warning", model.detail, trouble)
    return [model, Check("key", "ok", _key_source(provider)), *network] if provider else [model]


def _key_source(provider: ProviderFacts) -> str:
    name, source = next(iter(provider.key_sources.items()), ("", None))
    if source == "file":
        hidden = f", and hides {name} in the environment" if os.environ.get(name) else ""
        return f"is in dsh's credential store{hidden}"
    if source:
        return f"comes from {name} in the environment or a .env file"
    return "a DeepSeek account is signed in" if provider.id == ACCOUNT else "your provider has its own sign-in"


def _editor_checks() -> list[Check]:
    try:
        found = list(_entry_checks())
    except SettingsError as error:
        return [Check("editor", "failed", str(error), f"Then run {invocation.command('install')}.")]
    # Not a failure: other editors are set up by hand.
    absent = Check("editor", "warning", "no entry in Zed or JetBrains", f"Run {invocation.command('install')}.")
    return found or [absent]


def _entry_checks() -> Iterator[Check]:
    usual = [places.settings_of(editor).resolve() for editor in places.EDITORS]
    for path in dict.fromkeys([*usual, *record.recorded_settings()]):
        if (found := setup.current_entry(path)) is None:
            continue
        program, where = entry.command_line(found)[0], f'"{entry.NAME}" in {path}'
        if not shutil.which(program):
            yield Check(
                "editor", "failed", f"{where} runs {program}, which is missing", f"Run {invocation.command('install')}."
            )
        elif entry.our_flags(found) is None:
            yield Check("editor", "warning", f"{where} runs another program", f"Run {invocation.command('install')}.")
        else:
            yield Check("editor", "ok", where)
