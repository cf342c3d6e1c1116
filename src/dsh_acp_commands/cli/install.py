"""install"""

import argparse
import re
import sys
from pathlib import Path

from dsh_acp_commands.cli.flags import Failed, own_command
from dsh_acp_commands.editors import carrying, entry, setup
from dsh_acp_commands.editors.files import SettingsError
from dsh_acp_commands.editors.places import settings_of
from dsh_acp_commands.view.failures import login_command


def settings_path(arguments: argparse.Namespace) -> Path:
    return Path(arguments.settings).expanduser() if arguments.settings else settings_of(arguments.editor)


def run(arguments: argparse.Namespace) -> int:
    path, command = settings_path(arguments), own_command(arguments)
    if passing := _passing_place(Path(command[0]), Path(sys.prefix)):
        raise Failed(
            f"This copy lies in {passing}, which can be emptied at any time, so nothing was changed. Install a lasting "
            "one with `uv tool install` or `pipx install`, or unpack the archive, and run its `install`."
        )
    try:
        if arguments.keep_flags:
            command += entry.our_flags(setup.current_entry(path)) or []
        carried = carrying.from_the_old_entry(path, command[1:])
        print(setup.install(path, arguments.editor, [*command, *carried.flags], dry_run=arguments.dry_run))
    except SettingsError as error:
        raise Failed(str(error)) from None
    if carried.flags:
        print(f"Kept from the earlier entry: {' '.join(carried.flags)}")
    if carried.dropped:
        print(f"Dropped from the earlier entry: {', '.join(carried.dropped)}")
    if not arguments.dry_run:
        login = login_command(arguments.provider)
        print(f'Next: run {login} unless you are signed in, then start a "{entry.NAME}" thread in the agent panel.')
    return 0


def _passing_place(program: Path, environment: Path) -> Path | None:
    """The cache of uvx or `pipx run`, or where Windows unpacks a program that is started inside a ZIP file."""

    def is_passing(folder: Path) -> bool:
        is_named_so = re.fullmatch(
            r"(archive|environments|builds)-v\d+|Temp\d*_.*\.zip|[-0-9a-f]{36}_.*\.zip.*", folder.name
        )
        # uv also marks each environment as a cache, for the sake of backups.
        return bool(is_named_so) or (folder in environment.parents and (folder / "CACHEDIR.TAG").is_file())

    return next(filter(is_passing, program.parents), None)
