"""install"""

import argparse
from pathlib import Path

from dsh_acp_commands.cli.flags import Failed, own_command
from dsh_acp_commands.editors import entry, setup
from dsh_acp_commands.editors.files import SettingsError
from dsh_acp_commands.editors.places import settings_of
from dsh_acp_commands.view.failures import login_command


def settings_path(arguments: argparse.Namespace) -> Path:
    return Path(arguments.settings).expanduser() if arguments.settings else settings_of(arguments.editor)


def run(arguments: argparse.Namespace) -> int:
    path, command = settings_path(arguments), own_command(arguments)
    try:
        if arguments.keep_flags:
            command += entry.our_flags(setup.current_entry(path)) or []
        print(setup.install(path, arguments.editor, command, dry_run=arguments.dry_run))
    except SettingsError as error:
        raise Failed(str(error)) from None
    if not arguments.dry_run:
        login = login_command(arguments.provider)
        print(f'Next: run {login} unless you are signed in, then start a "{entry.NAME}" thread in the agent panel.')
    return 0
