"""uninstall"""

import argparse

from dsh_acp_commands.cli import editors_entry
from dsh_acp_commands.cli.flags import Failed
from dsh_acp_commands.cli.install import settings_path
from dsh_acp_commands.disk import folders
from dsh_acp_commands.editors import record, setup
from dsh_acp_commands.editors.files import SettingsError


def run(arguments: argparse.Namespace) -> int:
    editors_entry.adopt(arguments)  # The entry may name the home in which the threads stay.
    try:
        recorded = record.recorded_settings() if arguments.all else []
        for path in recorded or [settings_path(arguments)]:
            print(setup.uninstall(path, dry_run=arguments.dry_run))
    except SettingsError as error:
        raise Failed(str(error)) from None
    if not arguments.dry_run:
        print(f"These stay on the disk: your threads and keys in {folders.dsh_home()},")
        print(f"snapshots and each project's rules in {folders.state()}, and caches in {folders.cache()}.")
    return 0
