"""What `install` remembers for `uninstall`. A stored format: docs/formats.md describes it."""

import contextlib
import dataclasses
import hashlib
import json
import os.path
from pathlib import Path

from dsh_acp_commands.disk.atomic import write_atomically
from dsh_acp_commands.editors.entry import Earlier
from dsh_acp_commands.editors.files import SettingsError
from dsh_acp_commands.editors.places import records_folder

VERSION = 1


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


@dataclasses.dataclass
class InstallRecord:
    settings: str
    earlier: Earlier | None
    created_section: bool
    created_paths: list[str]
    """The settings file and the folders above it that did not exist, innermost first."""
    installed_sha256: str = ""
    undo_start: int = 0
    undo_end: int = 0
    undo_text: str = ""

    def remember(self, installed: str, original: str) -> None:
        """Keeps only the stretch that differs, since the rest of the file may hold the user's secrets."""
        start = len(os.path.commonprefix([installed, original]))  # noqa: RUF071
        tail = len(os.path.commonprefix([installed[start:][::-1], original[start:][::-1]]))  # noqa: RUF071
        self.installed_sha256 = _digest(installed)
        self.undo_start, self.undo_end = start, len(installed) - tail
        self.undo_text = original[start : len(original) - tail]

    def original_of(self, text: str) -> str | None:
        """None if the file has been edited since."""
        if _digest(text) != self.installed_sha256:
            return None
        return text[: self.undo_start] + self.undo_text + text[self.undo_end :]

    def save(self) -> None:
        document = {"version": VERSION} | dataclasses.asdict(self)
        write_atomically(_path_for(self.settings), json.dumps(document, indent=2).encode())

    def delete(self) -> None:
        _path_for(self.settings).unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            records_folder().rmdir()
            records_folder().parent.rmdir()


def load(settings: Path) -> InstallRecord | None:
    path = _path_for(str(settings))
    return _read(path) if path.exists() else None


def recorded_settings() -> list[Path]:
    return [Path(_read(path).settings) for path in sorted(records_folder().glob("*.json"))]


def _path_for(settings: str) -> Path:
    return records_folder() / f"{_digest(settings)[:16]}.json"


def _read(path: Path) -> InstallRecord:
    try:
        document = json.loads(path.read_bytes())
        if document.pop("version") != VERSION:
            raise SettingsError(f"{path} is from a newer dsh-acp-commands. Upgrade, then try again.")
        return InstallRecord(**document)
    except (ValueError, TypeError, KeyError, AttributeError):
        raise SettingsError(f"The install record {path} is damaged. Delete it, then try again.") from None
