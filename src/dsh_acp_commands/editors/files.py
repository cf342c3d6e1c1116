"""Reads and writes a file that belongs to the user."""

import codecs
import os
from pathlib import Path

from dsh_acp_commands.disk.atomic import write_atomically

MAX_SETTINGS_BYTES = 4 * 1024 * 1024
# Windows PowerShell saves UTF-16. These codecs keep the mark as a character, so that it is written back.
_UTF16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class SettingsError(Exception):
    """Nothing was changed. The message names the cause and the next step."""


class SettingsFile:
    def __init__(self, path: Path) -> None:
        self.path = Path(os.path.realpath(path))  # Writing to the target keeps a symlink a symlink.
        self.exists = self.path.exists()
        if self.exists and (not self.path.is_file() or self.path.stat().st_size > MAX_SETTINGS_BYTES):
            raise SettingsError(f"{path} is not a file of at most 4 MiB. Name the editor's settings with --settings.")
        data = self.path.read_bytes() if self.exists else b""
        self._encoding = _UTF16.get(data[:2], "utf-8")
        # Bytes that are not UTF-8, as in a comment saved as GBK, pass through unchanged.
        self.text = data.decode(self._encoding, "surrogateescape")

    def write(self, text: str) -> None:
        if self.exists and not os.access(self.path, os.W_OK):
            raise SettingsError(f"{self.path} is read-only. Make it writable, or add the entry by hand.")
        write_atomically(self.path, text.encode(self._encoding, "surrogateescape"))
