"""Reads the snapshots that 0.2.0 kept for each thread.

They stay as they are, so a window of 0.2.0 can go on with them.
"""

import contextlib
import json
from pathlib import Path

from dsh_acp_commands.disk import folders
from dsh_acp_commands.undo.record import Author, Change, Entry, Off, Operation
from dsh_acp_commands.undo.store import version_in


def folder_of(thread: str) -> Path:
    return folders.snapshots() / thread


def ledgers() -> list[Path]:
    return list(folders.snapshots().glob("*/ledger.jsonl"))


def operation_key(first_prompt: int | str) -> str:
    return f"undo {first_prompt}"


def entries(thread: str, root: Path) -> list[Entry]:
    ledger, by_id = folder_of(thread) / "ledger.jsonl", {}
    if not ledger.exists():
        return []
    header, *lines = ledger.read_bytes().split(b"\n")
    if header.strip() != b'{"version": 1}':
        raise Off(f"{ledger.parent} is damaged. Delete that folder")
    ledger.touch()  # Its time is that of the last use.
    for line in lines:
        with contextlib.suppress(ValueError, TypeError, KeyError):  # A crash can cut a line short.
            fields = json.loads(line)
            changes = [
                Change(root / fields["root"] / name, version_in(before), version_in(after))
                for name, (before, after) in fields["changes"].items()
            ]
            entry = Entry(fields["id"], fields["place"], fields["time_ns"], changes=changes, missed=fields["missed"])
            if fields["place"] < 0:
                entry = entry._replace(
                    author=Author.REWIND, operation=Operation(operation_key(entry.id.split()[1]), "undo")
                )
            if fields["unless_still"]:
                entry = entry._replace(on_disk=(version_in(fields["unless_still"][0]),), is_confirmed=False)
            by_id[entry.id] = entry
    with contextlib.suppress(OSError, ValueError):  # A crash left a command open.
        by_id["window"] = Entry("window", int((ledger.parent / "window").read_bytes()), 0, missed=True)
    return list(by_id.values())
