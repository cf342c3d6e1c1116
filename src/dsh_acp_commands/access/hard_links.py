"""Gives a package's file a copy of its own before a command can write it in place. Blocking.

uv and pnpm link each file to one store, so such a write would change every project on the machine.
"""

import contextlib
import glob
import itertools
import os
import re
import shutil
import stat
from collections.abc import Sequence
from pathlib import Path

from dsh_acp_commands.access.command_line import all_commands
from dsh_acp_commands.access.explaining import only_reads
from dsh_acp_commands.disk.paths import real

_DEPENDENCIES = re.compile(r"node_modules|site-packages|\bv?env\b")
_MOST_FILES = 500


def may_name_one(line: str, folder: str) -> bool:
    return bool(_DEPENDENCIES.search(f"{line} {folder}"))


def part_those_named(line: str, folder: str, project: Sequence[str]) -> None:
    if only_reads(line):
        return
    commands = list(all_commands(line, powershell=False))
    bases = [Path(folder), *(Path(folder, each[-1]) for each in commands if each[0] == "cd")]
    # A path may also stand in a redirection, or inside a script in quotes.
    words = {*re.findall(r"[\w@+*?./\\:~-]+", line), *(word for each in commands for word in each[1:])}
    programs = {each[0] for each in commands}
    patterns = (str(Path(glob.escape(str(base)), word)) for base in bases for word in words if "\0" not in word)
    named = itertools.chain.from_iterable(glob.iglob(each) for each in patterns)  # noqa: PTH207
    for path in (Path(real(each)) for each in itertools.islice(named, _MOST_FILES)):
        inside = [path.relative_to(root) for root in project if path.is_relative_to(root)]
        is_only_run = path.name in programs and path.parent.name in ("bin", "Scripts")
        if inside and _DEPENDENCIES.search(str(inside[0].parent)) and not is_only_run:
            with contextlib.suppress(OSError):
                _part(path)


def _part(path: Path) -> None:
    facts = path.lstat()
    if not stat.S_ISREG(facts.st_mode) or facts.st_nlink == 1:
        return
    of_folder = path.parent.stat()
    copy = path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        shutil.copy2(path, copy)
        copy.replace(path)
    finally:
        copy.unlink(missing_ok=True)
    # A goal's report goes by these times, and nothing has changed yet.
    os.utime(path.parent, ns=(of_folder.st_atime_ns, of_folder.st_mtime_ns))
