"""Moves the snapshots that 0.2.0 kept for one thread into its project's store, when that thread is next used."""

import contextlib
import json
from pathlib import Path

from dsh_acp_commands.changes.record import Author, Change, Entry, Off, Operation
from dsh_acp_commands.changes.store.database import Store, version_in
from dsh_acp_commands.disk import folders
from dsh_acp_commands.disk.atomic import write_atomically


def folder_of(thread: str) -> Path:
    return folders.snapshots() / thread


def ledgers() -> list[Path]:
    return list(folders.snapshots().glob("*/ledger.jsonl"))


def operation_key(first_prompt: int | str) -> str:
    return f"undo {first_prompt}"


def migrate(thread: str, root: Path, store: Store) -> None:
    """Copies them. That can be repeated, so a crash before the old folder is removed loses nothing."""
    folder = folder_of(thread)
    if not (folder / "ledger.jsonl").exists():
        return
    for old in filter(Path.is_file, [*folder.glob("git/objects/??/*"), *folder.glob("git/objects/pack/*")]):
        if not (new := store.folder / old.relative_to(folder)).exists():
            write_atomically(new, old.read_bytes())
    for entry in _entries(folder / "ledger.jsonl", root):
        store.add(thread, entry._replace(id=f"{thread} {entry.id}"))


def _entries(ledger: Path, root: Path) -> list[Entry]:
    by_id = {}
    header, *lines = ledger.read_bytes().split(b"\n")
    if header.strip() != b'{"version": 1}':
        raise Off(f"{ledger.parent} is damaged. Delete that folder")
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
