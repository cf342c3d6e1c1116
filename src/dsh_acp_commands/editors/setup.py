"""Puts our entry into an editor's settings, and takes it out again. Each returns what to tell the user."""

import contextlib
import dataclasses
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dsh_acp_commands.editors import entry, record
from dsh_acp_commands.editors.files import SettingsError, SettingsFile
from dsh_acp_commands.editors.jsonc import BadJsonc
from dsh_acp_commands.editors.record import InstallRecord


@contextlib.contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except BadJsonc as error:
        raise SettingsError(f"{path}, {error}. The file was left as it is; correct it and try again.") from None
    except UnicodeError:
        raise SettingsError(f"{path} is damaged UTF-16. It was left as it is; save it as UTF-8.") from None
    except OSError as error:
        raise SettingsError(f"Cannot use {error.filename or path}: {error.strerror}. Check its permissions.") from None


def current_entry(path: Path) -> dict[str, Any] | None:
    with _explained(path):
        return entry.read(SettingsFile(path).text)


def install(path: Path, editor: str, command: list[str], *, dry_run: bool) -> str:
    fields = ({"type": "custom"} if editor == "zed" else {}) | {"command": command[0], "args": command[1:]}
    with _explained(path):
        file = SettingsFile(path)
        installed = entry.add(file.text, fields)
        if installed == file.text:
            return f'"{entry.NAME}" is already up to date in {path}.'
        if dry_run:
            return f'Would set "{entry.NAME}" in {path} to:\n{json.dumps(fields, indent=2, ensure_ascii=False)}'
        before = record.load(file.path)
        if entry.our_flags(entry.read(file.text)) is not None and before:
            kept, original = dataclasses.replace(before), _without_entry(file.text, before)
        else:
            created = [str(place) for place in (file.path, *file.path.parents) if not place.exists()]
            earlier = entry.earlier_members(file.text, fields)
            kept = InstallRecord(str(file.path), earlier, not entry.has_section(file.text), created)
            original = file.text
        kept.remember(installed, original)
        kept.save()  # First: a change that cannot be undone is worse than none.
        try:
            file.write(installed)
        except (OSError, SettingsError):
            if before:
                before.save()
            else:
                kept.delete()
            raise
    return f'Set "{entry.NAME}" in {path}.'


def uninstall(path: Path, *, dry_run: bool) -> str:
    with _explained(path):
        file = SettingsFile(path)
        kept, current = record.load(file.path), entry.read(file.text)
        if entry.our_flags(current) is None:
            if kept and not dry_run:
                kept.delete()
            why = "runs another program, and was left as it is" if current else "is not there"
            return f'Nothing to undo in {path}: "{entry.NAME}" {why}.'
        restores = kept is not None and kept.earlier is not None
        if dry_run:
            return f'Would {"restore the earlier" if restores else "remove"} "{entry.NAME}" in {path}.'
        original = _without_entry(file.text, kept)
        if kept and kept.created_paths and not original:
            file.path.unlink()
            with contextlib.suppress(OSError):  # The editor has put other things there since.
                for folder in kept.created_paths[1:]:
                    Path(folder).rmdir()
        else:
            file.write(original)
        if kept:
            kept.delete()
    return f'{"Restored the earlier" if restores else "Removed"} "{entry.NAME}" in {path}.'


def _without_entry(text: str, kept: InstallRecord | None) -> str:
    if kept is None:
        return entry.take_out(text, None, with_section=False)
    original = kept.original_of(text)
    return entry.take_out(text, kept.earlier, with_section=kept.created_section) if original is None else original
